"""Torch7's binary serialization, as `torch.save` writes it on a 64-bit machine."""

from __future__ import annotations

import os
import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caffelike.config import StrPath
from caffelike.diagnostics import FileError, MissingFileError

_NIL, _NUMBER, _STRING, _TABLE, _OBJECT, _BOOLEAN = range(6)
_FUNCTIONS = (6, 7, 8)
_MAX_DEPTH = 150
_MAX_AXES = 32
_ARRAY_CLASS = re.compile(
    r"torch\.(?:Cuda|(?:Cuda)?(Byte|Char|Short|Int|Long|Half|Float|Double))(Tensor|Storage)"
)
_DTYPES = {
    "Byte": "u1", "Char": "i1", "Short": "<i2", "Int": "<i4", "Long": "<i8",
    "Half": "<f2", "Float": "<f4", "Double": "<f8",
}  # fmt: skip


class TorchObject(dict[Any, Any]):
    """The fields of an object such as a module. `torch_type` names its class."""

    torch_type = ""


def load_t7(path: StrPath) -> Any:
    """Read a file that Torch7's `torch.save` wrote. No code from the file is run.

    Tensors and storages, CUDA ones too, become NumPy arrays; tensors on one storage share memory.
    A table with the keys 1 to n becomes a list and any other a dict. An object such as an `nn`
    module becomes a dict of its fields, with its class in the attribute `torch_type`.
    """
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            content = file.read()
    except FileNotFoundError:
        raise MissingFileError(f"cannot find the Torch file `{name}`") from None
    except OSError as error:
        raise FileError(f"cannot read the Torch file `{name}`: {error.strerror}") from None
    if re.match(rb"[0-8]\r?\n", content):
        raise FileError(
            f"`{name}` is in Torch's text format, which is not supported",
            hint="save it again without 'ascii'",
        )
    return _Reader(name, content).value(depth=0)


class _Reader:
    """Every length is checked against the bytes that are left before anything is allocated."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content, self.position = name, memoryview(content), 0
        self.known: dict[int, Any] = {}  # tables and objects by the number that refers to them
        self.mentioned_again: set[int] = set()
        self.storages: set[int] = set()  # by `id`

    def damaged(self, reason: str) -> FileError:
        return FileError(
            f"`{self.name}` is damaged or no Torch file: before byte {self.position} {reason}"
        )

    def take(self, size: int, what: str) -> memoryview:
        if size < 0:
            raise self.damaged(f"it gives {what} a negative length")
        start, self.position = self.position, self.position + size
        if self.position > len(self.content):
            raise FileError(
                f"the Torch file `{self.name}` is cut short: {what} at byte {start} needs {size} "
                f"bytes, but the file ends after {len(self.content)}",
                hint="download or copy it again",
            )
        return self.content[start : self.position]

    def integer(self, what: str, size: int = 4) -> int:
        return int.from_bytes(self.take(size, what), "little", signed=True)

    def string(self) -> str:
        length = self.integer("a string's length")
        return str(self.take(length, "a string"), "utf-8", "surrogateescape")

    def value(self, depth: int) -> Any:
        kind = self.integer("a value's type")
        if kind == _NIL:
            return None
        if kind == _NUMBER:
            (number,) = struct.unpack("<d", self.take(8, "a number"))
            return int(number) if number.is_integer() and abs(number) <= 2**53 else number
        if kind == _STRING:
            return self.string()
        if kind == _BOOLEAN:
            return self.integer("a boolean") == 1
        if kind in _FUNCTIONS:
            raise FileError(
                f"`{self.name}` holds a Lua function at byte {self.position - 4}, and code is "
                "never loaded from a file",
                hint="save only the tensors and tables",
            )
        if kind not in (_TABLE, _OBJECT):
            raise self.damaged(f"it has a value of the unknown type {kind}")
        if depth > _MAX_DEPTH:
            raise self.damaged(f"it nests more than {_MAX_DEPTH} tables")
        number = self.integer("a reference")
        if number in self.known:
            self.mentioned_again.add(number)
        elif kind == _TABLE:
            self.known[number] = self.table(number, depth + 1)
        else:
            self.known[number] = self.torch_object(number, depth + 1)
        return self.known[number]

    def table(self, number: int, depth: int) -> Any:
        table: dict[Any, Any] = {}
        self.known[number] = table
        count = self.integer("a table's length")
        if count < 0:
            raise self.damaged("it gives a table a negative length")
        for _ in range(count):
            key = self.value(depth)
            if not isinstance(key, str | int | float):
                raise self.damaged("it has a table key that is no number, string or boolean")
            table[key] = self.value(depth)
        positions = range(1, len(table) + 1)
        is_list = all(type(key) is int and key in positions for key in table)
        # A table that contains itself has already been handed out as a dict.
        if is_list and number not in self.mentioned_again:
            return [table[position] for position in positions]
        return table

    def torch_object(self, number: int, depth: int) -> Any:
        name = self.string()
        if re.fullmatch(r"V \d+", name):  # the oldest files have no version
            name = self.string()
        if match := _ARRAY_CLASS.fullmatch(name):
            dtype = np.dtype(_DTYPES[match[1] or "Float"])
            return self.tensor(dtype, depth) if match[2] == "Tensor" else self.storage(dtype)
        self.known[number] = result = TorchObject()
        result.torch_type = name
        fields = self.value(depth)
        if not isinstance(fields, dict | list):
            raise self.damaged(f"it has an object of the class {name[:60]!r} in an unknown form")
        result.update(fields if isinstance(fields, dict) else enumerate(fields, 1))
        return result

    def storage(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        count = self.integer("a storage's length", 8)
        raw = self.take(count * dtype.itemsize, f"a storage of {count} values")
        storage = np.frombuffer(raw, dtype).copy()
        self.storages.add(id(storage))
        return storage

    def tensor(self, dtype: np.dtype[Any], depth: int) -> NDArray[Any]:
        ndim = self.integer("a tensor's number of axes")
        if not 0 <= ndim <= _MAX_AXES:
            raise self.damaged(f"it has a tensor with {ndim} axes")
        shape = tuple(self.integer("a tensor's shape", 8) for _ in range(ndim))
        strides = tuple(self.integer("a tensor's strides", 8) for _ in range(ndim))
        start = self.integer("a tensor's offset", 8) - 1
        storage = self.value(depth)
        if not shape:
            return np.empty(0, dtype)
        if id(storage) not in self.storages or storage.dtype != dtype:
            raise self.damaged(f"it has a tensor of shape {shape} without a storage of its type")
        last = start + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
        if min(start, *shape, *strides) >= 0 and (last < len(storage) or 0 in shape):
            steps = [step * dtype.itemsize for step in strides]
            try:
                return np.ndarray(shape, dtype, storage, start * dtype.itemsize, steps)
            except (ValueError, OverflowError, TypeError):
                pass  # more values than NumPy can count
        raise self.damaged(
            f"it has a tensor of shape {shape}, strides {strides} and offset {start}, which does "
            f"not fit its storage of {len(storage)} values"
        )
