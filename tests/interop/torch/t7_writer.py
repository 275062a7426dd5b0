"""Just enough of Torch7's `torch.save` to make test files."""

import struct
from dataclasses import dataclass

import numpy as np

TYPE_NAMES = {"uint8": "Byte", "int64": "Long", "float32": "Float", "float64": "Double"}


@dataclass
class Storage:
    values: np.ndarray
    prefix: str


@dataclass
class Tensor:
    storage: Storage | None
    shape: tuple
    strides: tuple
    offset: int = 0


@dataclass
class Module:
    name: str
    fields: dict


def tensor(array, prefix=None):
    array = np.ascontiguousarray(array)
    storage = Storage(array.ravel(), prefix or TYPE_NAMES[array.dtype.name])
    return Tensor(storage, array.shape, tuple(step // array.itemsize for step in array.strides))


def dumps(root):
    numbers = {}

    def text(string):
        return struct.pack("<i", len(string.encode())) + string.encode()

    def body(item):
        if isinstance(item, list | dict):
            pairs = item.items() if isinstance(item, dict) else enumerate(item, 1)
            return struct.pack("<i", len(item)) + b"".join(value(k) + value(v) for k, v in pairs)
        if isinstance(item, Module):
            return text("V 1") + text(item.name) + value(item.fields)
        if isinstance(item, Storage):
            content = struct.pack("<q", item.values.size) + item.values.tobytes()
            return text("V 1") + text(f"torch.{item.prefix}Storage") + content
        longs = (*item.shape, *item.strides, item.offset + 1)
        layout = struct.pack(f"<i{len(longs)}q", len(item.shape), *longs)
        prefix = item.storage.prefix if item.storage else "Float"
        return text("V 1") + text(f"torch.{prefix}Tensor") + layout + value(item.storage)

    def value(item):
        if item is None:
            return struct.pack("<i", 0)
        if isinstance(item, bool):
            return struct.pack("<ii", 5, item)
        if isinstance(item, int | float):
            return struct.pack("<id", 1, item)
        if isinstance(item, str):
            return struct.pack("<i", 2) + text(item)
        is_new = id(item) not in numbers
        number = numbers.setdefault(id(item), len(numbers) + 1)
        header = struct.pack("<ii", 3 if isinstance(item, list | dict) else 4, number)
        return header + body(item) if is_new else header

    return value(root)
