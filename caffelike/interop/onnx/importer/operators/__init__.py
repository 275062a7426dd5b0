"""The layers for each of ONNX's operators. Each module here adds its own to `CONVERTERS`."""

import importlib
import pkgutil

from caffelike.interop.onnx.importer.operators.registry import CONVERTERS

for _module in pkgutil.iter_modules(__path__, f"{__name__}."):
    importlib.import_module(_module.name)

__all__ = ["CONVERTERS"]
