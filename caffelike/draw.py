"""pycaffe's `draw` module."""

from caffelike.drawing.render import *  # noqa: F403
from caffelike.drawing.render import __all__ as __all__
