"""pycaffe's `classifier` module."""

from caffelike.compat.classifier import *  # noqa: F403
from caffelike.compat.classifier import __all__ as __all__
