"""pycaffe's `io` module."""

from caffelike.compat.io import *  # noqa: F403
from caffelike.compat.io import __all__ as __all__
from caffelike.process import moved as _moved

_moved.keep_former_modules(__name__, "images", "messages", "resampling", "transformer")
