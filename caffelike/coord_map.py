"""pycaffe's `coord_map` module."""

from caffelike.compat.coord_map import *  # noqa: F403
from caffelike.compat.coord_map import __all__ as __all__
