"""BlobProto to array and back, at the speed of a memory copy."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import ArrayLike, NDArray

from caffelike.diagnostics import DataError
from caffelike.formats import wire
from caffelike.proto import pb

_Blob = pb.BlobProto
_LEGACY_SIZES = (
    _Blob.NUM_FIELD_NUMBER,
    _Blob.CHANNELS_FIELD_NUMBER,
    _Blob.HEIGHT_FIELD_NUMBER,
    _Blob.WIDTH_FIELD_NUMBER,
)
# Where the data and the diff may be, in Caffe's order of preference.
_VALUE_FIELDS = (
    {_Blob.DOUBLE_DATA_FIELD_NUMBER: "<f8", _Blob.DATA_FIELD_NUMBER: "<f4"},
    {_Blob.DOUBLE_DIFF_FIELD_NUMBER: "<f8", _Blob.DIFF_FIELD_NUMBER: "<f4"},
)
# NVIDIA's fork, and OpenCV's shrunken models, keep the data and the diff as a type and raw bytes.
_RAW_FIELDS = ((10, 12), (11, 13))
_RAW_TYPES = {0: "<f8", 1: "<f4", 2: "<f2", 3: "<i4", 4: "<u4", 5: "?"}


def array_from_blob(blob: pb.BlobProto, diff: bool = False) -> NDArray[Any]:
    """A fresh array of the stored type. An old blob has its four axes."""
    try:
        return decode_blob(blob.SerializeToString(), diff).copy()
    except wire.Malformed as error:
        raise DataError(f"cannot read a BlobProto: {error}") from None


def blob_from_array(data: ArrayLike, diff: ArrayLike | None = None) -> pb.BlobProto:
    """The values as float32, with their shape."""
    return _Blob.FromString(b"".join(encode_blob(data, diff)))


def encode_blob(data: ArrayLike, diff: ArrayLike | None = None) -> list[wire.Chunk]:
    """The bytes of a BlobProto in pieces, which point into the arrays where they can."""
    chunks: list[wire.Chunk] = []
    for number, values in ((_Blob.DATA_FIELD_NUMBER, data), (_Blob.DIFF_FIELD_NUMBER, diff)):
        if values is not None and np.size(values):
            flat = np.ascontiguousarray(values, "<f4").reshape(-1)
            chunks += wire.delimited(number, [flat.view(np.uint8).data])
    return [*chunks, _Blob(shape=pb.BlobShape(dim=np.shape(data))).SerializeToString()]


def decode_blob(encoded: wire.Chunk, diff: bool = False) -> NDArray[Any]:
    """A read-only view of a serialized BlobProto's values. Raises `wire.Malformed`."""
    try:
        return _decode(memoryview(encoded), diff)
    except DecodeError:
        raise wire.Malformed("its bytes are damaged") from None


def _decode(encoded: memoryview, diff: bool) -> NDArray[Any]:
    parts: dict[int, list[memoryview]] = defaultdict(list)
    legacy: dict[int, int] = {}
    (type_field, raw_field), raw_type = _RAW_FIELDS[diff], 0
    for number, kind, content in wire.fields(encoded):
        if kind == wire.DELIMITED:
            parts[number].append(content)
        elif kind == wire.VARINT and number in _LEGACY_SIZES:
            legacy[number] = wire.read_varint(content, 0)[0]
        elif kind == wire.VARINT and number == type_field:
            raw_type = wire.read_varint(content, 0)[0]
        elif kind != wire.VARINT and number in _VALUE_FIELDS[diff]:
            # One field for each value. Protobuf packs those far faster than this loop could.
            blob = _Blob.FromString(bytes(encoded))
            blob.DiscardUnknownFields()
            return _decode(memoryview(blob.SerializeToString()), diff)
    if legacy:
        shape = tuple(legacy.get(number, 0) for number in _LEGACY_SIZES)
    else:
        shape = tuple(pb.BlobShape.FromString(b"".join(parts[_Blob.SHAPE_FIELD_NUMBER])).dim)
    values: NDArray[Any] = np.empty(0, np.float32)
    raw_values = {raw_field: _RAW_TYPES[raw_type]} if raw_type in _RAW_TYPES else {}
    for number, dtype in (_VALUE_FIELDS[diff] | raw_values).items():
        pieces = parts[number]
        raw = pieces[0] if len(pieces) == 1 else b"".join(pieces)
        if len(raw):
            values = np.frombuffer(raw, dtype, len(raw) // np.dtype(dtype).itemsize)
            break
    try:
        if min(shape, default=0) >= 0 and values.size == math.prod(shape):
            return values.reshape(shape)
    except ValueError:  # more axes or larger sizes than an array can have
        pass
    raise wire.Malformed(f"its shape is {shape}, but it holds {values.size} values")
