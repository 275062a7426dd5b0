"""OpenCV 4's `cv2.dnn`, as far as it concerns Caffe models. It does not need OpenCV.

Where a script says `cv2.dnn`, write `caffelike.dnn`.
"""

from caffelike.interop.opencv.blobs import (
    CV_8U,
    CV_32F,
    blobFromImage,
    blobFromImages,
    imagesFromBlob,
)
from caffelike.interop.opencv.boxes import NMSBoxes
from caffelike.interop.opencv.net import Layer, Net, readNet, readNetFromCaffe

# For `setPreferableBackend` and `setPreferableTarget`, which accept them and change nothing.
DNN_BACKEND_DEFAULT, DNN_BACKEND_HALIDE, DNN_BACKEND_INFERENCE_ENGINE = 0, 1, 2
DNN_BACKEND_OPENCV, DNN_BACKEND_VKCOM, DNN_BACKEND_CUDA = 3, 4, 5
DNN_TARGET_CPU, DNN_TARGET_OPENCL, DNN_TARGET_OPENCL_FP16, DNN_TARGET_MYRIAD = 0, 1, 2, 3
DNN_TARGET_VULKAN, DNN_TARGET_CUDA, DNN_TARGET_CUDA_FP16 = 4, 6, 7

__all__ = [
    "CV_8U",
    "CV_32F",
    "DNN_BACKEND_CUDA",
    "DNN_BACKEND_DEFAULT",
    "DNN_BACKEND_HALIDE",
    "DNN_BACKEND_INFERENCE_ENGINE",
    "DNN_BACKEND_OPENCV",
    "DNN_BACKEND_VKCOM",
    "DNN_TARGET_CPU",
    "DNN_TARGET_CUDA",
    "DNN_TARGET_CUDA_FP16",
    "DNN_TARGET_MYRIAD",
    "DNN_TARGET_OPENCL",
    "DNN_TARGET_OPENCL_FP16",
    "DNN_TARGET_VULKAN",
    "Layer",
    "NMSBoxes",
    "Net",
    "blobFromImage",
    "blobFromImages",
    "imagesFromBlob",
    "readNet",
    "readNetFromCaffe",
]
