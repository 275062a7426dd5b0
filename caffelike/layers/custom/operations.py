"""What a fast layer's `forward` is traced into: a few kinds of operation on whole arrays."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from caffelike.engines.derivatives import ZERO, gradients
from caffelike.engines.formula import Expr, equal, nodes, number, operand, substitute, where
from caffelike.engines.primitives import PRIMITIVES
from caffelike.engines.tensor import Array, Index, Shape

# A map beyond these sizes is stored, since its readers would run out of registers.
_MOST_INPUTS_TO_INLINE = 6
_MOST_NODES_TO_INLINE = 100
_serials = itertools.count()


@dataclass(frozen=True, eq=False)
class Operation:
    shape: Shape
    inputs: tuple[Operation, ...]
    serial: int = field(default_factory=_serials.__next__, init=False)  # inputs have lower ones
    depends_on_bottom: bool = field(init=False)

    def __post_init__(self) -> None:
        depends = isinstance(self, Bottom) or any(x.depends_on_bottom for x in self.inputs)
        object.__setattr__(self, "depends_on_bottom", depends)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def sloped_inputs(self) -> Sequence[Operation]:
        """The inputs that get a gradient from it."""
        return self.inputs

    @property
    def read_by_backward(self) -> Sequence[Operation]:
        return ()


@dataclass(frozen=True, eq=False)
class Bottom(Operation):
    index: int


@dataclass(frozen=True, eq=False)
class Learned(Operation):
    index: int


@dataclass(frozen=True, eq=False)
class Constant(Operation):
    values: Array


class View(Operation):
    """Elements of its one input, which need no memory of their own."""


class Reshape(View):
    pass


@dataclass(frozen=True, eq=False)
class Slice(View):
    index: tuple[Index, ...]


@dataclass(frozen=True, eq=False)
class Transpose(View):
    axes: Shape


class StopGradient(View):
    @property
    def sloped_inputs(self) -> Sequence[Operation]:
        return ()


@dataclass(frozen=True, eq=False)
class Map(Operation):
    """An expression of the inputs, broadcast to `extent` and summed where `shape` is smaller."""

    expr: Expr
    extent: Shape

    @cached_property
    def slopes(self) -> dict[Operation, Expr]:
        """Each input's gradient, as an expression of the inputs and then this one's gradient."""
        *leaves, upstream = map(operand, range(len(self.inputs) + 1))
        found = zip(self.inputs, gradients(number(self.expr), leaves, upstream), strict=True)
        return {x: _zero_with(upstream, slope) for x, slope in found if slope is not ZERO}

    @property
    def sloped_inputs(self) -> Sequence[Operation]:
        return list(self.slopes)

    @property
    def read_by_backward(self) -> Sequence[Operation]:
        used = nodes(self.slopes.values())
        return [x for position, x in enumerate(self.inputs) if operand(position) in used]


def _zero_with(upstream: Expr, gradient: Expr) -> Expr:
    """A later `where` sends 0 to what it left out, and 0 times an infinite slope would be NaN."""
    reads_values = any(node.op == "operand" and node is not upstream for node in nodes([gradient]))
    return where(equal(upstream, 0), 0, gradient) if reads_values else gradient


class Largest(Operation):
    """The maximum of its input along the axes where `shape` has size 1."""

    @property
    def read_by_backward(self) -> Sequence[Operation]:
        return (self, *self.inputs)


class Product(Operation):
    """Of two matrices, or of two stacks of them with equal leading axes."""

    @property
    def read_by_backward(self) -> Sequence[Operation]:
        return self.inputs


@dataclass(frozen=True, eq=False)
class Concatenation(Operation):
    axis: int

    def parts(self) -> list[tuple[Operation, int, int]]:
        """Each input with its start and its length."""
        lengths = [x.shape[self.axis] for x in self.inputs]
        return list(zip(self.inputs, itertools.accumulate([0, *lengths]), lengths, strict=False))


def mapped(
    function: Callable[..., Expr], terms: Sequence[Operation], extent: Shape | None = None
) -> Map:
    """`function` of the terms, value by value. Terms that are maps themselves melt into it."""
    extent = np.broadcast_shapes(*(term.shape for term in terms)) if extent is None else extent
    leaves: dict[Operation, Expr] = {}

    def leaf(x: Operation) -> Expr:
        return leaves.setdefault(x, operand(len(leaves)))

    def expression(term: Operation) -> Expr:
        if isinstance(term, Map) and _is_worth_inlining(term, extent):
            return substitute(term.expr, {operand(i): leaf(x) for i, x in enumerate(term.inputs)})
        return leaf(term)

    expr = function(*map(expression, terms))
    return Map(extent, tuple(leaves), expr, extent)


def _is_worth_inlining(term: Map, extent: Shape) -> bool:
    program = [node for node in nodes([term.expr]) if node.args]
    is_repeated = term.inputs and term.count < math.prod(extent)
    return (
        term.shape == term.extent
        and len(term.inputs) <= _MOST_INPUTS_TO_INLINE
        and len(program) <= _MOST_NODES_TO_INLINE
        and not (is_repeated and any(PRIMITIVES[node.op].is_expensive for node in program))
    )


def copied(x: Operation, shape: Shape | None = None) -> Map:
    """A new operation with the same values, broadcast to `shape`."""
    return mapped(lambda value: value, [x], shape)


def ancestors(roots: Iterable[Operation], by_gradient: bool = False) -> list[Operation]:
    """The roots and all that they are made from, or that their gradient reaches; inputs first."""
    seen, waiting = set(), list(roots)
    while waiting:
        if (x := waiting.pop()) not in seen:
            seen.add(x)
            waiting += x.sloped_inputs if by_gradient else x.inputs
    return sorted(seen, key=lambda x: x.serial)


def are_alike(first: Sequence[Operation], second: Sequence[Operation]) -> bool:
    """Whether two traces hold the same operations, with the same constants."""

    def described(roots: Sequence[Operation]) -> Iterator[object]:
        places = {x: place for place, x in enumerate(ancestors(roots))}
        for x in places:
            own = [getattr(x, each.name) for each in fields(x)[len(fields(Operation)) :]]
            details = x.values.tobytes() if isinstance(x, Constant) else own
            yield type(x), x.shape, [places[source] for source in x.inputs], details

    return list(described(first)) == list(described(second))
