"""OpenCV's `cv2.dnn`, for Caffe models."""

from caffelike.interop.opencv import *  # noqa: F403
from caffelike.interop.opencv import __all__ as __all__
