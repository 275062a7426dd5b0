"""OpenCV's `cv2.dnn`, for Caffe models."""

from caffelike.interop.opencv import *  # noqa: F403
from caffelike.interop.opencv import __all__ as __all__
from caffelike.process import moved as _moved

_moved.keep_former_modules(__name__, "blobs", "boxes", "net")
