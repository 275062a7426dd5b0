"""pycaffe's switches between CPU and GPU. They choose the engine of nets made afterwards."""

from caffelike.engines import default_cpu_engine, set_default_engine


def set_mode_cpu() -> None:
    set_default_engine(default_cpu_engine())
