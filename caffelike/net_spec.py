"""pycaffe's `net_spec` module."""

from caffelike.compat.net_spec import *  # noqa: F403
from caffelike.compat.net_spec import __all__ as __all__
