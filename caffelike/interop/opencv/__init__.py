"""OpenCV 4's `cv2.dnn`, as far as it concerns Caffe models. It does not need OpenCV.

Where a script says `cv2.dnn`, write `caffelike.dnn`.
"""

from caffelike.interop.opencv import constants
from caffelike.interop.opencv.blobs import (
    Image2BlobParams,
    blobFromImage,
    blobFromImages,
    blobFromImagesWithParams,
    blobFromImageWithParams,
    imagesFromBlob,
)
from caffelike.interop.opencv.boxes import NMSBoxes, NMSBoxesBatched, NMSBoxesRotated, softNMSBoxes
from caffelike.interop.opencv.constants import *  # noqa: F403
from caffelike.interop.opencv.layer import Layer
from caffelike.interop.opencv.models import (
    ClassificationModel,
    DetectionModel,
    KeypointsModel,
    Model,
    SegmentationModel,
)
from caffelike.interop.opencv.net import Net, getAvailableTargets
from caffelike.interop.opencv.reading import readNet, readNetFromCaffe

__all__ = [
    "ClassificationModel", "DetectionModel", "Image2BlobParams", "KeypointsModel", "Layer", "Model",
    "NMSBoxes", "NMSBoxesBatched", "NMSBoxesRotated", "Net", "SegmentationModel", "blobFromImage",
    "blobFromImageWithParams", "blobFromImages", "blobFromImagesWithParams", "getAvailableTargets",
    "imagesFromBlob", "readNet", "readNetFromCaffe", "softNMSBoxes",
]  # fmt: skip
__all__ += [name for name in vars(constants) if not name.startswith("_")]
