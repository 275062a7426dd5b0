"""Declaring nets in Python.

    n = NetSpec()
    n.data = layers.Input(shape={"dim": [1, 3, 32, 32]})
    n.pool = layers.Pooling(n.data, pool=params.Pooling.MAX, kernel_size=2)
    print(n.to_proto())

Settings are looked up in the schema, so every layer type has the same form.
"""

from __future__ import annotations

import json
import os
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from caffelike.compat.declaring import describe_type
from caffelike.config.binding import is_repeated
from caffelike.config.free_fields import FREE_FIELD, python_as_json
from caffelike.diagnostics import ConfigError, did_you_mean
from caffelike.layers.custom.traced import Traced
from caffelike.layers.registry import layer_types
from caffelike.proto import pb

__all__ = [
    "Function",
    "Layers",
    "NetSpec",
    "Parameters",
    "Top",
    "assign_proto",
    "layers",
    "param_name_dict",
    "params",
    "to_proto",
]
_INTEGERS = (
    FieldDescriptor.CPPTYPE_INT32, FieldDescriptor.CPPTYPE_UINT32,
    FieldDescriptor.CPPTYPE_INT64, FieldDescriptor.CPPTYPE_UINT64,
)  # fmt: skip


class _NoSuchField(ConfigError, AttributeError):
    default_code = "unknown-field"


class _WrongValue(ConfigError, TypeError, ValueError):
    pass


class _NoSuchTop(AttributeError, KeyError):
    """pycaffe raises a KeyError; `hasattr`, `copy` and `pickle` need an AttributeError."""


class Top:
    """The `n`th output of the layer `fn`."""

    def __init__(self, fn: Function, n: int) -> None:
        self.fn, self.n = fn, n

    def to_proto(self) -> pb.NetParameter:
        """The layers that this top needs."""
        return to_proto(self)


class Function:
    """A layer: its type, the tops that it reads and its settings."""

    def __init__(self, type_name: str, inputs: Iterable[Top], params: Mapping[str, Any]) -> None:
        self.type_name, self.inputs, self.params = type_name, tuple(inputs), dict(params)
        for index, item in enumerate(self.inputs):
            if not isinstance(item, Top):
                # Word for word as in pycaffe, because programs match on it.
                raise TypeError(f"{type_name} input {index} is not a Top (type is {type(item)})")
        self.ntop: int = self.params.pop("ntop", 1)
        self.in_place: bool = self.params.pop("in_place", False)
        self.tops = tuple(Top(self, n) for n in range(self.ntop))


class NetSpec:
    """Assign tops to attributes or keys to name them and their layers."""

    tops: OrderedDict[str, Top | Function]

    def __init__(self) -> None:
        vars(self)["tops"] = OrderedDict()

    def __getattr__(self, name: str) -> Any:
        try:
            return vars(self)["tops"][name]
        except KeyError:
            if name in ("update", "vals"):  # SSD's methods, which must not hide tops so named
                return getattr(self, f"_{name}")
            raise _NoSuchTop(name) from None

    def _update(self, name: str, settings: Mapping[str, Any]) -> None:
        item = self.tops[name]
        (item.fn if isinstance(item, Top) else item).params.update(settings)

    def _vals(self) -> list[Top | Function]:
        return list(self.tops.values())

    def __getitem__(self, name: str) -> Any:
        return self.tops[name]

    def __setitem__(self, name: str, top: Top | Function) -> None:
        self.tops[name] = top

    def __delitem__(self, name: str) -> None:
        del self.tops[name]

    __setattr__ = __setitem__
    __delattr__ = __delitem__

    def __contains__(self, name: str) -> bool:
        return name in self.tops

    def __iter__(self) -> Iterator[str]:
        return iter(self.tops)

    def keys(self) -> list[str]:
        """The names of the assigned tops, in order."""
        return list(self.tops)

    def to_proto(self) -> pb.NetParameter:
        """The layers that the assigned tops need."""
        for name, item in self.tops.items():
            if not isinstance(item, Top | Function):
                raise _WrongValue(
                    f"`{name}` must be the top of a layer, not a {type(item).__name__}",
                    hint="unpack the tops of a layer that has several"
                    if item is not None
                    else None,
                )
        return _declare(self.tops.values(), {item: name for name, item in self.tops.items()})


def to_proto(*tops: Top | Function) -> pb.NetParameter:
    """The layers that the tops need, with names such as `Convolution1`."""
    return _declare(tops, {})


def _declare(ends: Iterable[Top | Function], names: dict[Top | Function, str]) -> pb.NetParameter:
    net = pb.NetParameter()
    declared: dict[Function, pb.LayerParameter] = {}
    counts: Counter[str] = Counter()

    def name_of(item: Top | Function, type_name: str) -> str:
        if item not in names:
            counts[type_name] += 1
            names[item] = f"{type_name}{counts[type_name]}"
        return names[item]

    # Depth first, on a stack of our own: nets can be deeper than Python's.
    stack = [end.fn if isinstance(end, Top) else end for end in ends][::-1]
    while stack:
        fn = stack.pop()
        if waiting := [top.fn for top in fn.inputs if top.fn not in declared]:
            stack += [fn, *reversed(waiting)]
        elif fn not in declared:
            bottoms = [declared[top.fn].top[top.n] for top in fn.inputs]
            tops = bottoms if fn.in_place else [name_of(top, fn.type_name) for top in fn.tops]
            if len(tops) < fn.ntop:
                raise ConfigError(f"a {fn.type_name} layer has no bottom to work in place on")
            name = name_of(fn.tops[0] if fn.tops and fn not in names else fn, fn.type_name)
            declared[fn] = net.layer.add(name=name, type=fn.type_name, bottom=bottoms, top=tops)
            for key, value in fn.params.items():
                _assign_setting(declared[fn], fn.type_name, key, value)
    return net


def settings_of(fn: Function) -> pb.LayerParameter:
    """One layer's declaration, with nameless bottoms."""
    layer = pb.LayerParameter(name=fn.type_name, type=fn.type_name, bottom=[""] * len(fn.inputs))
    for key, value in fn.params.items():
        _assign_setting(layer, fn.type_name, key, value)
    return layer


def param_name_dict() -> dict[str, str]:
    """The block for each kind of settings: "InnerProduct" has "inner_product"."""
    return {
        field.message_type.name.removesuffix("Parameter"): field.name.removesuffix("_param")
        for field in pb.LayerParameter.DESCRIPTOR.fields
        if field.name.endswith("_param") and field.message_type
    }


_BLOCKS = {kind: f"{block}_param" for kind, block in param_name_dict().items()}


def _homes(layer: pb.LayerParameter, type_name: str) -> Iterator[Message]:
    """Where a setting may go. The first two are pycaffe's; the rest are what the layer reads."""
    kind, namesake = layer_types().get(type_name), _BLOCKS.get(type_name)
    read = getattr(kind.cls, "blocks", ()) if kind else ()
    if namesake and (namesake in read or not read):  # a fork's layer may have taken the name
        yield getattr(layer, namesake)
    yield layer
    yield from (getattr(layer, block) for block in read)


def _assign_setting(layer: pb.LayerParameter, type_name: str, key: str, value: Any) -> None:
    known: list[str] = []
    is_block = key.endswith("param") and key in layer.DESCRIPTOR.fields_by_name
    for home in [layer] if is_block else _homes(layer, type_name):
        known += home.DESCRIPTOR.fields_by_name
        if key in known:
            assign_proto(home, key, value)
            return
    kind = layer_types().get(type_name)
    if kind and issubclass(kind.cls, Traced):  # which checks its own settings
        given = json.loads(layer.python_param.settings or "{}")
        assign_proto(layer.python_param, "settings", given | {key: value})
        return
    raise _NoSuchField(
        f"`{layer.name}` is a {type_name} layer, which has no setting `{key}`",
        hint=did_you_mean(key, known),
    )


def assign_proto(proto: Any, name: str, val: Any) -> None:
    """Set a field. A dict fills a message, and one value may stand for a list of one."""
    fields = proto.DESCRIPTOR.fields_by_name
    if name not in fields:
        raise _NoSuchField(
            f"{proto.DESCRIPTOR.name} has no field `{name}`", hint=did_you_mean(name, fields)
        )
    field, target = fields[name], getattr(proto, name)
    is_list = isinstance(val, list | tuple | range) or np.ndim(val) > 0
    try:
        if field is FREE_FIELD and isinstance(val, Mapping):
            setattr(proto, name, python_as_json(val))
        elif not is_repeated(field) and field.message_type:
            _fill(target, val)
        elif not is_repeated(field):
            setattr(proto, name, _plain(val, field))
        else:
            for item in val if is_list else [val]:
                if field.message_type:
                    _fill(target.add(), item)
                else:
                    target.append(_plain(item, field))
    except ConfigError:
        raise
    except (TypeError, ValueError) as error:
        raise _WrongValue(
            f"{val!r} is not a value for `{name}` in {proto.DESCRIPTOR.name}: {error}"
        ) from None


def _fill(message: Message, values: Any) -> None:
    if isinstance(values, Message):
        message.MergeFrom(values)
    elif isinstance(values, Mapping):
        for name, value in values.items():
            assign_proto(message, name, value)
    else:
        raise TypeError("it takes a dict")


def _plain(value: Any, field: FieldDescriptor) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and value.is_integer() and field.cpp_type in _INTEGERS:
        return int(value)  # as from `pad = (kernel - 1) / 2`, which Python 2 left an integer
    return os.fspath(value) if isinstance(value, os.PathLike) else value


class Layers:
    """Each attribute declares a layer of that type and returns its top, or its `ntop` tops."""

    def __getattr__(self, type_name: str) -> Callable[..., Any]:
        if type_name.startswith("__"):
            raise AttributeError(type_name)

        def declare(*bottoms: Top, **settings: Any) -> Any:
            fn = Function(type_name, bottoms, settings)
            return fn.tops[0] if fn.ntop == 1 else fn.tops or fn

        declare.__name__ = declare.__qualname__ = type_name
        if kind := layer_types().get(type_name):
            declare.__doc__ = describe_type(kind)
        return declare

    def __dir__(self) -> list[str]:
        return list(layer_types())


class Parameters:
    """The constants of the layers' settings, such as `Pooling.MAX`."""

    def __getattr__(self, name: str) -> Any:
        return getattr(pb, f"{name}Parameter")

    def __dir__(self) -> list[str]:
        return list(_BLOCKS)


layers = Layers()
params = Parameters()
