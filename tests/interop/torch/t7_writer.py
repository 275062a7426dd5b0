"""Just enough of Torch7's `torch.save` to make test files."""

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


@dataclass
class Function:
    upvalues: list
    kind: int = 8


@dataclass
class Pairs:
    """A table, or the `tds` container that `name` gives, with keys of any kind."""

    pairs: list
    name: str = ""


def dumps(root, long="i8", order="<", ascii=False, has_version=True):
    numbers, alive = {}, []

    def run(values, dtype):
        values = np.asarray(values, np.dtype(dtype).newbyteorder(order)).ravel()
        if not ascii or not values.size:
            return values.tobytes()
        words = " ".join(f"{value:.17g}" for value in values.tolist()).encode()
        return (values.tobytes() if values.itemsize == 1 else words) + b"\n"

    def ints(*values):
        return b"".join(run(number, "i4") for number in values)

    def text(string):
        return ints(len(string.encode())) + run(list(string.encode()), "u1")

    def header(name):
        return (text("V 1") if has_version else b"") + text(name)

    def body(item):
        if isinstance(item, list | dict):
            item = Pairs(list(item.items() if isinstance(item, dict) else enumerate(item, 1)))
        if isinstance(item, Pairs):
            count = len(item.pairs)
            start = header(item.name) + run(count, long) if item.name else ints(count)
            skip = item.name == "tds.Vec"
            return start + b"".join(value(part) for pair in item.pairs for part in pair[skip:])
        if isinstance(item, Function):
            return text("\x1bLuaQ\0\n 1") + value(item.upvalues)
        if isinstance(item, Module):
            return header(item.name) + value(item.fields)
        if isinstance(item, Storage):
            content = run(item.values, long if item.prefix == "Long" else item.values.dtype)
            return header(f"torch.{item.prefix}Storage") + run(item.values.size, long) + content
        layout = b"".join(run(part, long) for part in (item.shape, item.strides, item.offset + 1))
        prefix = item.storage.prefix if item.storage else "Float"
        start = header(f"torch.{prefix}Tensor") + ints(len(item.shape))
        return start + layout + value(item.storage)

    def value(item):
        if item is None:
            return ints(0)
        if isinstance(item, bool):
            return ints(5, item)
        if isinstance(item, int | float):
            return ints(1) + run(item, "f8")
        if isinstance(item, str):
            return ints(2) + text(item)
        is_table = isinstance(item, list | dict) or (isinstance(item, Pairs) and not item.name)
        kind = item.kind if isinstance(item, Function) else 3 if is_table else 4
        if kind == 6:
            return ints(kind) + body(item)
        is_new = id(item) not in numbers
        alive.append(item)
        start = ints(kind, numbers.setdefault(id(item), len(numbers) + 1))
        return start + body(item) if is_new else start

    return value(root)
