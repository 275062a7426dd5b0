"""A model's inputs, and which of their axes may change."""

from __future__ import annotations

import itertools
import keyword
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import onnx

from caffelike.diagnostics import FileError, UsageError, did_you_mean, shown
from caffelike.engines.tensor import Shape
from caffelike.interop.onnx.free_axes import BATCH
from caffelike.interop.onnx.importer.graph import NUMBERS, Tensor

_USUAL_PICTURE, _USUAL_LENGTH = (3, 224), 16
_MADE_UP = re.compile(r"(s|unk_)\d+")  # by PyTorch and tf2onnx
_USUAL_NAMES = {(1, 2): "length", (2, 4): "height", (3, 4): "width"}  # by axis and number of axes
_TAKEN_NAMES = ("i", "item", "input", "previous", "prefix", "true", "false", "null", "required")


@dataclass(frozen=True)
class Trial:
    """Another size for an axis. With `is_baked`, the model holds its batch size as a number."""

    size: int
    is_baked: bool = False


@dataclass(eq=False)
class Axis:
    """Axes of inputs that change together. It is free while any of its `trials` is left."""

    name: str
    size: int
    is_guess: bool = False
    trials: list[Trial] = field(default_factory=list)


class Inputs:
    """`batch` is the size to declare for a batch that is baked in."""

    def __init__(self, graph: onnx.GraphProto, given: Mapping[str, Shape]) -> None:
        stored = {tensor.name for tensor in graph.initializer}
        declared = {each.name: each.type for each in graph.input if each.name not in stored}
        for name in given:
            if name not in declared:
                names = ", ".join(map(shown, declared))
                hint = did_you_mean(name, declared) or f"its inputs are {names}"
                raise UsageError(f"the model has no input {shown(name)}", hint=hint)
        self.kinds = {name: _kind(name, declared[name]) for name in declared}
        self.axes: dict[str, Axis] = {}
        self.batch: int | None = None
        labels = {name: _labels(name, declared[name], given.get(name)) for name in declared}
        self.dims: dict[str, list[int | Axis]] = {name: [] for name in declared}
        for name in sorted(declared, key=lambda name: name not in given):
            self.dims[name] = self._bind(name, labels[name], given.get(name))
        if BATCH not in self.axes:
            self._find_baked_batch()

    def _bind(self, name: str, labels: list[int | str], shape: Shape | None) -> list[int | Axis]:
        if shape is not None and len(shape) != len(labels):
            raise _misfit(name, labels, shape)
        dims: list[int | Axis] = []
        for index, label in enumerate(labels):
            size = None if shape is None else shape[index]
            if isinstance(label, str):
                dims.append(self._axis(name, label, size, (index, len(labels))))
                continue
            if shape is not None and size != label:
                if index or len(labels) < 2 or self.batch not in (None, size):
                    raise _misfit(name, labels, shape)
                self.batch = size
            dims.append(label)
        return dims

    def _axis(self, tensor: str, label: str, size: int | None, place: tuple[int, int]) -> Axis:
        if label in self.axes and size not in (None, self.axes[label].size):
            label = _variable(f"{tensor}_{label}")
        if label not in self.axes:
            size, is_guess = size or _usual_size(label, *place), size is None
            trials = [Trial(2 * size)]
            if label == BATCH:  # a model may say that it is free, and still fix it somewhere
                trials.append(Trial(2 * size, is_baked=True))
            elif size > 1:  # it may be as long as a table of positions
                trials.append(Trial(size // 2))
            name = _USUAL_NAMES.get(place, label) if _MADE_UP.fullmatch(label) else label
            taken = {axis.name for axis in self.axes.values()}
            name = next(x for x in (name, label, f"{label}_{len(taken)}") if x not in taken)
            self.axes[label] = Axis(name, size, is_guess, trials)
        return self.axes[label]

    def _find_baked_batch(self) -> None:
        """The first axis of the first input, and of all others that start alike."""
        batched = [dims for dims in self.dims.values() if len(dims) > 1]
        if batched and isinstance(size := batched[0][0], int):
            batch = self.axes[BATCH] = Axis(BATCH, size, trials=[Trial(2 * size, is_baked=True)])
            for dims in batched:
                dims[0] = batch if dims[0] == size else dims[0]

    @property
    def free(self) -> list[Axis]:
        """Trial 1 changes the first of these, trial 2 the second, and so on."""
        return [axis for axis in self.axes.values() if axis.trials]

    @property
    def baked_trial(self) -> int | None:
        return next((n for n, axis in enumerate(self.free, 1) if axis.trials[0].is_baked), None)

    def retreat(self, trials: Sequence[int]) -> Axis:
        """Ask less of one of the axes that those trials change, and last of the batch."""
        axis = min((self.free[n - 1] for n in reversed(trials)), key=lambda x: x.name == BATCH)
        if twin := self._twin_of(axis):
            first, second = sorted((axis, twin), key=self.free.index)
            self.axes = {label: each for label, each in self.axes.items() if each is not second}
            for dims in self.dims.values():
                dims[:] = [first if dim is second else dim for dim in dims]
        else:
            axis.trials.pop(0)
        return axis

    def _twin_of(self, axis: Axis) -> Axis | None:
        """The same axis of another input, which may have to be equal in spite of its name."""
        for ours, theirs in itertools.permutations(self.dims.values(), 2):
            for one, other in zip(ours, theirs, strict=False):
                if one is axis and other is not axis and other in self.free:
                    assert isinstance(other, Axis)
                    if other.size == axis.size and BATCH not in (axis.name, other.name):
                        return other
        return None

    def shape(self, name: str, *changed: Axis) -> Shape:
        """An input's shape, with those axes at their other size."""
        return tuple(
            dim if isinstance(dim, int) else dim.trials[0].size if dim in changed else dim.size
            for dim in self.dims[name]
        )

    def tensors(self) -> list[Tensor]:
        return [
            Tensor(name, kind, [self.shape(name), *(self.shape(name, axis) for axis in self.free)])
            for name, kind in self.kinds.items()
        ]

    def flags(self) -> str:
        """The `--input` flags that would give the sizes that were guessed."""
        return " ".join(
            f"--input {name}={','.join(map(str, self.shape(name)))}"
            for name, dims in self.dims.items()
            if any(isinstance(dim, Axis) and dim.is_guess and dim.name != BATCH for dim in dims)
        )


def _kind(name: str, declared: onnx.TypeProto) -> int:
    if not isinstance(name, str) or declared.tensor_type.elem_type not in NUMBERS:
        raise FileError(
            f"the input {shown(str(name))} is no tensor of ordinary numbers", code="not-importable"
        )
    return declared.tensor_type.elem_type


def _labels(name: str, declared: onnx.TypeProto, given: Shape | None) -> list[int | str]:
    """Each axis's size, or if it is open, the name of its variable."""
    dims = list(declared.tensor_type.shape.dim)
    if not declared.tensor_type.HasField("shape"):
        if given is None:
            hint = f"give it, as in `--input {name}=1,3,224,224`"
            raise UsageError(f"the model does not say the shape of {shown(name)}", hint=hint)
        dims = [onnx.TensorShapeProto.Dimension() for _ in given]
    if given is None and any(dim.HasField("dim_value") and not dim.dim_value for dim in dims):
        hint = f"if its 0 stands for any size, give one with `--input {name}=...`"
        raise UsageError(f"the input {shown(name)} is declared empty", hint=hint)
    words = [str(dim.dim_param) for dim in dims]
    batch = next((index for index, word in enumerate(words) if BATCH in word.lower()), 0)
    labels: list[int | str] = []
    for index, (dim, word) in enumerate(zip(dims, words, strict=True)):
        label = BATCH if index == batch else _variable(word.strip("?") or f"{name}_{index}")
        labels.append(dim.dim_value if dim.dim_value > 0 else label)
    return labels


def _variable(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    is_usable = name[:1].isalpha() and not keyword.iskeyword(name) and name not in _TAKEN_NAMES
    return name if is_usable else f"size_{name}"


def _usual_size(label: str, index: int, ndim: int) -> int:
    if label == BATCH:
        return 1
    channels, side = _USUAL_PICTURE
    return channels if "channel" in label else side if ndim == 4 and index else _USUAL_LENGTH


def _misfit(name: str, labels: list[int | str], shape: Shape) -> UsageError:
    return UsageError(
        f"the input {shown(name)} is ({', '.join(map(str, labels))}), so it cannot be {shape}",
        hint="only the batch and the axes that the model leaves open can be chosen",
    )
