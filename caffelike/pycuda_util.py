"""Help for custom layers that run on the GPU with pycuda."""

from caffelike.compat.pycuda_util import *  # noqa: F403
from caffelike.compat.pycuda_util import __all__ as __all__
