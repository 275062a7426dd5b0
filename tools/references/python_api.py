"""The page of the Python API, from each public module's `__all__` and the docstrings."""

import dataclasses
import enum
import functools
import importlib
import inspect
import re
from collections.abc import Iterable
from typing import Any

import caffelike
from caffelike.deploy.predictor import Prediction
from caffelike.solvers.evaluation import Evaluation
from caffelike.workflow.api import History
from references import anchor_of

INTRODUCTION = """\
Every public name. [Using Python](../guides/python-api.md) shows them at work. pycaffe's other
modules, `classifier`, `detector`, `pycaffe` and `_caffe`, hold the same objects."""
# A name of the package goes under the first title whose pattern matches the module that defines it.
TOPICS = {
    "From data to a model": r"workflow|deploy|solvers",
    "Nets and blobs": r"compat\.(net|classifier|detector)|blobs",
    "Solvers": r"compat\.solvers",
    "Layers of your own": r"layers|model|compat\.solo_layer",
    "Checks and errors": r"validation|diagnostics",
    "Settings and tools": r"",
}
MODULES = (
    "fast", "io", "net_spec", "coord_map", "draw", "dnn", "pycuda_util", "gradient_check_util",
)  # fmt: skip
RESULTS = (History, Evaluation, Prediction)  # public functions return them
INTERNAL = {"CaffelikeError.of", "CaffelikeError.located", "Role.is_scoring"}
HANDED_OUT = {"fast.Array", "dnn.Layer", *(kind.__name__ for kind in RESULTS)}  # users make none
VALUES = {
    "TRAIN": "The phase 0.",
    "TEST": "The phase 1.",
    "layers": "Has a function for each [type](layers.md), which declares a layer for a `NetSpec`.",
    "params": "The constants of the layers' settings, such as `params.Pooling.MAX`.",
    "proto": "`proto.caffe_pb2` has the classes of the [messages](messages.md).",
    "caffe_pb2": "The same as `proto.caffe_pb2`.",
    "PASS_THROUGH_LAYERS": "The types that keep positions. Append those of your own.",
    "caffe_include_dirs": "The folders with Caffe's macros, for `SourceModule`.",
}


def page() -> list[str]:
    named = _members(caffelike) | {kind.__name__: kind for kind in RESULTS}
    sections: dict[str, list[str]] = {}
    for topic, pattern in TOPICS.items():
        chosen = {name: it for name, it in named.items() if re.match(pattern, _home(it))}
        named = {name: it for name, it in named.items() if name not in chosen}
        sections[topic] = _describe_all(chosen, "")
    for name in MODULES:
        module = _module(name)
        summary = inspect.getdoc(module).partition("\n\n")[0]
        sections[f"caffelike.{name}"] = [summary, *_describe_all(_members(module), f"{name}.")]
    index = "\n".join(f"- [{title}](#{anchor_of(title)})" for title in sections)
    paragraphs = ["# The Python API", INTRODUCTION, index]
    for title, section in sections.items():
        paragraphs += [f"## {title}", *section]
    return paragraphs


def gaps() -> Iterable[str]:
    repeated = {"classifier", "detector", "pycaffe", "_caffe", "layers", "proto"}
    for name in set(caffelike._SUBMODULES) - {*MODULES, *repeated}:
        yield f"the module {name} is on no page"
    for module in (caffelike, *map(_module, MODULES)):
        for name, it in _members(module).items():
            is_told = it.__doc__ if _is_code(it) else name in VALUES or isinstance(it, int)
            if not is_told:
                yield f"{module.__name__}.{name} has no description"
    for name, cls in _classes().items():
        untold = [member for member, it in _class_members(cls).items() if not it.__doc__]
        if dataclasses.is_dataclass(cls):  # its docstring tells of its fields
            fields = (it.name for it in dataclasses.fields(cls) if not it.name.startswith("_"))
            untold += [field for field in fields if not re.search(rf"`{field}\b", cls.__doc__)]
        yield from (f"{name}.{member} has no description" for member in untold)


@functools.cache
def _classes() -> dict[str, type]:
    named = {
        f"{module.__name__}.{name}": it
        for module in (caffelike, *map(_module, MODULES))
        for name, it in _members(module).items()
    }
    named |= {kind.__name__: kind for kind in RESULTS}
    return {name: it for name, it in named.items() if inspect.isclass(it)}


def _module(name: str) -> Any:
    return importlib.import_module(f"caffelike.{name}")


def _members(module: Any) -> dict[str, Any]:
    """Without what has a section of its own, or stands in the package's."""
    found = {name: getattr(module, name) for name in module.__all__}
    if module is caffelike:
        return {name: it for name, it in found.items() if name not in MODULES}
    return {name: it for name, it in found.items() if not _is_repeated(name, it)}


def _is_repeated(name: str, it: Any) -> bool:
    return name in caffelike.__all__ and it is getattr(caffelike, name)


def _is_code(it: Any) -> bool:
    return inspect.isclass(it) or inspect.isroutine(it)


def _home(it: Any) -> str:
    return it.__module__.removeprefix("caffelike.") if _is_code(it) else ""


def _describe_all(named: dict[str, Any], prefix: str) -> list[str]:
    paragraphs, constants = [], []
    for name, it in named.items():
        if inspect.isroutine(it):
            paragraphs.append(_item(prefix + name + _signature(it), inspect.getdoc(it)))
        elif name in VALUES:
            paragraphs.append(_item(prefix + name, VALUES[name]))
        elif not _is_code(it):
            constants.append(f"`{name}`")
    if constants:
        paragraphs.append(f"Constants: {', '.join(constants)}.")
    classes = {name: it for name, it in named.items() if inspect.isclass(it)}
    for name in sorted(classes, key=lambda name: len(classes[name].__mro__)):
        paragraphs += _describe_class(prefix + name, classes[name])
    return paragraphs


def _describe_class(name: str, cls: type) -> list[str]:
    paragraphs = [f"### {name}"]
    makes_itself = "__init__" in vars(cls) and name not in HANDED_OUT
    if makes_itself and not issubclass(cls, Exception | enum.Enum):
        paragraphs.append(f"`{name}{_signature(cls)}`")
    paragraphs.append(inspect.getdoc(cls) or "")
    bases = [base.__name__ for base in cls.__mro__[1:] if _is_known(base, cls)]
    if bases:
        paragraphs[-1] += f"\n\nIt derives from `{'` and `'.join(bases)}`."
    if issubclass(cls, enum.Enum):
        paragraphs.append(f"Values: `{'`, `'.join(cls.__members__)}`.")
    for member, it in _class_members(cls).items():
        signature = "" if _is_property(it) else _signature(getattr(cls, member))
        paragraphs.append(_item(member + signature, inspect.getdoc(it)))
    return paragraphs


def _class_members(cls: type) -> dict[str, Any]:
    """Its methods and properties, with those of the bases that have no entry of their own."""
    known = {base for at in cls.__mro__[1:] if at in _classes().values() for base in at.__mro__}
    owners = [it for it in cls.__mro__ if it not in known and "caffelike" in it.__module__]
    return {
        name: it
        for owner in reversed(owners)
        for name, it in vars(owner).items()
        if (not name.startswith("_") or name == "__call__")
        and f"{owner.__name__}.{name}" not in INTERNAL
        and (_is_property(it) or inspect.isroutine(it))
    }


def _is_property(it: Any) -> bool:
    return isinstance(it, property | functools.cached_property)


def _is_known(base: type, cls: type) -> bool:
    """Whether a reader can look it up: a direct base that is public or Python's, or a net."""
    is_public = base.__name__ in caffelike.__all__ or base.__name__ == "Model"
    is_error = base.__module__ == "builtins" and base is not object
    return base is caffelike.Net or (base in cls.__bases__ and (is_public or is_error))


def _signature(it: Any) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(it).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(parameters))


def _item(title: str, text: str | None) -> str:
    return f"- **`{title}`**<br>\n  {' '.join((text or '').split())}"
