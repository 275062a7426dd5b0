"""Mean images: Caffe's .binaryproto, or the .npy that people make of one."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import FileError
from caffelike.diagnostics.file_kinds import Kind, expecting
from caffelike.formats import wire
from caffelike.formats.arrays import ArrayFile
from caffelike.formats.blobs import decode_blob
from caffelike.formats.opened_file import read_whole
from caffelike.proto import pb


def read_mean(path: Path) -> NDArray[np.float32]:
    """The mean, of shape (channels, height, width)."""
    with expecting(path, "a mean file", Kind.BLOB, Kind.NPY):
        content = read_whole(path, "mean file")
        try:
            is_npy = content.startswith(b"\x93NUMPY")
            mean = ArrayFile(path).load() if is_npy else decode_blob(content)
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
