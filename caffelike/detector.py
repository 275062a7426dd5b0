"""pycaffe's `detector` module."""

from caffelike.compat.detector import *  # noqa: F403
from caffelike.compat.detector import __all__ as __all__
