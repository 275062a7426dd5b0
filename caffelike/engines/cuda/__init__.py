"""The GPU engine."""

from caffelike.diagnostics import EngineError
from caffelike.engines.cuda.device import open_device


def CudaEngine(device: int = 0, **options: object) -> None:
    open_device(device)
    raise EngineError("the cuda engine is not built yet")
