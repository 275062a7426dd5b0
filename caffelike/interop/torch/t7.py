"""Torch7's serialization, as `torch.save` writes it."""

from __future__ import annotations

import os
import re
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caffelike.config import StrPath
from caffelike.diagnostics import FileError, shown
from caffelike.diagnostics.file_kinds import Kind, expecting
from caffelike.formats.opened_file import read_whole
from caffelike.interop.torch.t7_stream import BinaryStream, streams_for

_NIL, _NUMBER, _STRING, _TABLE, _OBJECT, _BOOLEAN = range(6)
_OLDEST_FUNCTION, _OLD_FUNCTION, _FUNCTION = 6, 7, 8
_MAX_AXES = 32
_ARRAY_CLASS = re.compile(
    r"torch\.(?:Cuda|(?:Cuda)?(Byte|Char|Short|Int|Long|Half|Float|Double))(Tensor|Storage)"
)
_DTYPES = {
    "Byte": "u1", "Char": "i1", "Short": "i2", "Int": "i4", "Long": "i8",
    "Half": "f2", "Float": "f4", "Double": "f8",
}  # fmt: skip

Reading = Generator[None, Any, Any]
"""Reads one value. It yields for each value within it, and is sent that one."""


class TorchObject(dict[Any, Any]):
    """The fields of an object such as a module. `torch_type` names its class."""

    torch_type = ""


@dataclass(eq=False)
class LuaFunction:
    """Stands for a function, whose code is dropped."""

    upvalues: Any = field(default=None, repr=False)


@dataclass(eq=False)
class Key:
    """Holds a key that a dict cannot take as it is, such as a table."""

    value: Any = field(repr=False)


def load_t7(path: StrPath) -> Any:
    """Read a file that Torch7's `torch.save` wrote. No code from the file is run.

    Tensors and storages, CUDA ones too, become NumPy arrays; tensors on one storage share memory.
    A table with the keys 1 to n becomes a list and any other a dict. An object such as an `nn`
    module becomes a dict of its fields, with its class in the attribute `torch_type`.
    """
    name = os.fspath(path)
    with expecting(name, "a Torch7 file", Kind.TORCH7):
        usual, *others = streams_for(name, read_whole(name, "Torch file"))
        try:
            return _Reader(usual).read()
        except FileError as error:
            for stream in others:
                try:
                    content = _Reader(stream).read()
                except FileError:
                    continue
                if stream.is_at_end:
                    return content
            raise error from None


class _Reader:
    def __init__(self, stream: BinaryStream) -> None:
        self.stream = stream
        self.known: dict[int, Any] = {}  # tables and objects by the number that refers to them
        self.mentioned_again: set[int] = set()
        self.storages: dict[int, NDArray[Any]] = {}  # by `id`

    def read(self) -> Any:
        """The stack is a list, since a graph's nodes nest deeper than calls may."""
        stack, finished = [self.value()], None
        while stack:
            try:
                stack[-1].send(finished)
            except StopIteration as end:
                stack.pop()
                finished = end.value
            else:
                stack.append(self.value())
                finished = None
        return finished

    def string(self) -> str:
        length = self.stream.integer("a string's length")
        raw = self.stream.array(length, np.dtype(np.uint8), "a string")
        return raw.tobytes().decode("utf-8", "surrogateescape")

    def value(self) -> Reading:
        stream = self.stream
        kind = stream.integer("a value's type")
        if kind == _NIL:
            return None
        if kind == _NUMBER:
            number = float(stream.array(1, np.dtype(np.float64), "a number")[0])
            return int(number) if number.is_integer() and abs(number) <= 2**53 else number
        if kind == _STRING:
            return self.string()
        if kind == _BOOLEAN:
            return stream.integer("a boolean") == 1
        if kind == _OLDEST_FUNCTION:
            return (yield from self.function(LuaFunction()))
        if kind not in (_TABLE, _OBJECT, _OLD_FUNCTION, _FUNCTION):
            raise stream.damaged(f"it has a value of the unknown type {kind}")
        reference = stream.integer("a reference")
        if reference in self.known:
            self.mentioned_again.add(reference)
        elif kind == _TABLE:
            self.known[reference] = yield from self.table(reference)
        elif kind == _OBJECT:
            self.known[reference] = yield from self.torch_object(reference)
        else:
            self.known[reference] = function = LuaFunction()
            yield from self.function(function)
        return self.known[reference]

    def function(self, function: LuaFunction) -> Reading:
        self.string()
        function.upvalues = yield
        return function

    def table(self, reference: int) -> Reading:
        table: dict[Any, Any] = {}
        self.known[reference] = table
        yield from self.entries(table, self.length("a table's length"))
        positions = range(1, len(table) + 1)
        is_list = all(type(key) is int and key in positions for key in table)
        # A table that contains itself has already been handed out as a dict.
        if is_list and reference not in self.mentioned_again:
            return [table[position] for position in positions]
        return table

    def length(self, what: str, is_long: bool = False) -> int:
        if (count := self.stream.integer(what, is_long)) < 0:
            raise self.stream.damaged(f"{what} is negative")
        return count

    def entries(self, table: dict[Any, Any], count: int) -> Reading:
        pairs = []
        for _ in range(count):
            pairs.append(((yield), (yield)))
        numbers = {key for key, _ in pairs if type(key) is int}
        for key, value in pairs:
            is_taken = isinstance(key, bool) and key in numbers  # `True` equals 1
            table[key if isinstance(key, str | int | float) and not is_taken else Key(key)] = value

    def torch_object(self, reference: int) -> Reading:
        name = self.string()
        if re.fullmatch(r"V \d+", name):  # the oldest files have no version
            name = self.string()
        if match := _ARRAY_CLASS.fullmatch(name):
            dtype = np.dtype(_DTYPES[match[1] or "Float"])
            return self.storage(dtype) if match[2] == "Storage" else (yield from self.tensor(dtype))
        if name == "tds.Vec":
            self.known[reference] = items = []
            for _ in range(self.length("a vector's length", is_long=True)):
                items.append((yield))
            return items
        self.known[reference] = result = TorchObject()
        result.torch_type = name
        if name == "tds.Hash":
            yield from self.entries(result, self.length("a hash's length", is_long=True))
            return result
        start = self.stream.position
        if self.stream.integer("a value's type") != _TABLE:
            raise FileError(
                f"`{self.stream.name}` holds an object of the class {shown(name)}, which writes "
                "itself in a form of its own",
                hint="in Torch, save only the tensors and tables",
            )
        self.stream.position = start
        fields = yield
        if not isinstance(fields, dict | list):
            raise self.stream.damaged(f"it has an object of the class {shown(name)} without fields")
        result.update(fields if isinstance(fields, dict) else enumerate(fields, 1))
        return result

    def storage(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        count = self.stream.integer("a storage's length", is_long=True)
        storage = self.stream.array(count, dtype, f"a storage of {count} values")
        self.storages[id(storage)] = storage
        return storage

    def tensor(self, dtype: np.dtype[Any]) -> Reading:
        stream = self.stream
        ndim = stream.integer("a tensor's number of axes")
        if not 0 <= ndim <= _MAX_AXES:
            raise stream.damaged(f"it has a tensor with {ndim} axes")
        shape = tuple(stream.integer("a tensor's shape", is_long=True) for _ in range(ndim))
        strides = tuple(stream.integer("a tensor's strides", is_long=True) for _ in range(ndim))
        start = stream.integer("a tensor's offset", is_long=True) - 1
        storage = yield
        if not shape:
            return np.empty(0, dtype)
        if storage is None and 0 in shape:
            storage = np.empty(0, dtype)
        elif id(storage) not in self.storages or storage.dtype != dtype:
            raise stream.damaged(f"it has a tensor of shape {shape} without a storage of its type")
        last = start + sum((size - 1) * step for size, step in zip(shape, strides, strict=True))
        try:
            if 0 in shape:
                return np.empty(shape, dtype)
            if min(start, *shape, *strides) >= 0 and last < len(storage):
                steps = [step * dtype.itemsize for step in strides]
                return np.ndarray(shape, dtype, storage, start * dtype.itemsize, steps)
        except (ValueError, OverflowError, TypeError):
            pass  # more values than NumPy can count
        raise stream.damaged(
            f"it has a tensor of shape {shape}, strides {strides} and offset {start}, which does "
            f"not fit its storage of {len(storage)} values"
        )
