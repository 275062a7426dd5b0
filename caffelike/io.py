"""pycaffe's `io` module."""

from caffelike.compat.io import *  # noqa: F403
from caffelike.compat.io import __all__ as __all__
