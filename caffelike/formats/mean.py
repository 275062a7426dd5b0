"""Mean images: Caffe's .binaryproto, or the .npy that people make of one."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import FileError
from caffelike.formats import wire
from caffelike.formats.arrays import ArrayFile
from caffelike.formats.blobs import decode_blob
from caffelike.proto import pb


def read_mean(path: Path) -> NDArray[np.float32]:
    """The mean, of shape (channels, height, width)."""
    try:
        content = path.read_bytes()
        mean = ArrayFile(path).load() if content.startswith(b"\x93NUMPY") else decode_blob(content)
    except OSError as error:
        raise FileError(f"cannot read the mean file `{path}`: {error.strerror}") from None
    except wire.Malformed as error:
        reason = error if content else "it is empty"
        raise FileError(f"cannot read the mean file `{path}`: {reason}") from None
    shape = (1, *mean.shape)[-3:]
    if mean.ndim < 2 or not 0 < mean.size == np.prod(shape):
        raise FileError(
            f"the mean file `{path}` has the shape {mean.shape}, not (channels, height, width)"
        )
    return mean.astype(np.float32).reshape(shape)


def mean_bytes(mean: NDArray[np.floating]) -> bytes:
    """A .binaryproto with the four old size fields, which scripts read as well as Caffe."""
    channels, height, width = mean.shape
    blob = pb.BlobProto(num=1, channels=channels, height=height, width=width)
    blob.data.extend(mean.ravel().tolist())
    return blob.SerializeToString()
