"""Recording traced operations as engine calls: forward, and in reverse for their gradients."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence

from caffelike.blobs.value import Value
from caffelike.engines.calls import Combine, Operand, Result, Sweep
from caffelike.engines.formula import Expr, equal, formula, identity, nodes, number, operand, where
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.custom.operations import (
    Bottom,
    Concatenation,
    Constant,
    Largest,
    Learned,
    Map,
    Operation,
    Product,
    Slice,
    Transpose,
    View,
    ancestors,
)


@formula
def is_largest(x: Expr, largest: Expr) -> Expr:
    return equal(x, largest)


@formula
def largest_gradient(x: Expr, largest: Expr, ties: Expr, dy: Expr) -> Expr:
    return where(equal(x, largest), dy / ties, 0)


class _Pass:
    """`results` are a map for each top, which no other operation reads."""

    def __init__(self, layer: Builtin, results: Sequence[Map], bottom: Blobs, top: Blobs) -> None:
        self.layer, self.ops, self.bottom = layer, layer.ops, bottom
        self.tops: dict[Operation, Value] = dict(zip(results, top, strict=True))
        self.order = ancestors(results)
        self.sloped = ancestors(results, by_gradient=True)
        self.tensors: dict[Operation, Tensor] = {}

    def blob(self, x: Bottom | Learned) -> Value:
        return (self.bottom if isinstance(x, Bottom) else self.layer.blobs)[x.index]

    def saved(self, x: Operation, like: Shape | Tensor) -> Tensor:
        return self.layer.saved(str(self.order.index(x)), like)

    def read(self, x: Operation) -> Tensor:
        if x not in self.tensors:
            self.tensors[x] = self._found(x)
        return self.tensors[x]

    def _found(self, x: Operation) -> Tensor:
        match x:
            case Bottom() | Learned():
                return self.blob(x).read()
            case Constant():
                return self.ops.constant(x.values)
            case Slice():
                return self.read(x.inputs[0])[x.index]
            case Transpose():
                return self.read(x.inputs[0]).transpose(*x.axes)
            case View():
                return self.ops.reshaped(self.read(x.inputs[0]), x.shape)
        return self.saved(x, x.shape)

    def operands(self, x: Map, expr: Expr) -> list[Operand]:
        """The map's inputs, with 0 for those that the expression does not read."""
        used = nodes([expr])
        return [self._operand(y) if operand(i) in used else 0 for i, y in enumerate(x.inputs)]

    def _operand(self, x: Operation) -> Operand:
        return float(x.values) if isinstance(x, Constant) and not x.shape else self.read(x)

    def sweep(self, expr: Expr, operands: Sequence[Operand], extent: Shape, out: Tensor) -> None:
        """Unlike `ops.map`, it broadcasts as NumPy does, and to an extent that no tensor needs."""

        def aligned(tensor: Tensor) -> Tensor:
            return tensor.along(len(extent) - tensor.ndim, len(extent))

        if not math.prod(extent):
            self.ops.zeroed(out)
            return
        combine: Combine = "store" if aligned(out).shape == extent else "sum"
        items = tuple(aligned(x) if isinstance(x, Tensor) else x for x in operands)
        result = Result(number(expr), aligned(out), combine)
        self.ops.run(Sweep(extent, items, (result,), "formula").pruned())


def _laid_out_as(shape: Shape, operands: Sequence[Operand]) -> Shape | Tensor:
    return next((x for x in operands if isinstance(x, Tensor) and x.shape == shape), shape)


class Forward(_Pass):
    def record(self) -> None:
        self._kept = {_owner(y) for x in self.sloped for y in x.read_by_backward}
        for x in self.order:
            match x:
                case Map():
                    operands = self.operands(x, x.expr)
                    self.sweep(x.expr, operands, x.extent, self._write(x, operands))
                case Largest():
                    self.ops.max(identity, self.read(x.inputs[0]), out=self._write(x))
                case Product():
                    self.ops.gemm(self.read(x.inputs[0]), self.read(x.inputs[1]), self._write(x))
                case Concatenation():
                    whole = self._write(x)
                    for part, start, length in x.parts():
                        self.ops.copy(self.read(part), whole.narrow(x.axis, start, length))

    def _write(self, x: Operation, operands: Sequence[Operand] = ()) -> Tensor:
        if x in self.tops:
            return self.tops[x].write()
        like = _laid_out_as(x.shape, operands)
        self.tensors[x] = self.saved(x, like) if x in self._kept else self.ops.scratch(like)
        return self.tensors[x]


def _owner(x: Operation) -> Operation:
    """The operation whose memory a view shows."""
    while isinstance(x, View):
        (x,) = x.inputs
    return x


class Backward(_Pass):
    def record(self, propagate_down: Flags) -> None:
        self._wanted: set[Operation] = set()
        for x in self.sloped:
            if isinstance(x, Bottom | Learned):
                flags = propagate_down if isinstance(x, Bottom) else self.layer.param_needs_diff
                is_wanted = flags[x.index]
            else:
                is_wanted = not self._wanted.isdisjoint(x.sloped_inputs)
            if is_wanted:
                self._wanted.add(x)
        self._gradients = {x: top.read_diff() for x, top in self.tops.items() if x in self._wanted}
        for x in reversed(self.sloped):
            if x in self._gradients:  # a view passes its gradient straight on, and has none
                self._send_back(x, self._gradients[x])
        reached = {x.index for x in self._wanted if isinstance(x, Bottom)}
        for index, value in enumerate(self.bottom):
            if propagate_down[index] and index not in reached:
                self.ops.zeroed(value.write_diff())

    def _send_back(self, x: Operation, dy: Tensor) -> None:
        ops = self.ops
        match x:
            case Map():
                # Fusion joins neighbouring sums of one shape. In place, `dy` is the diff of the
                # first bottom, which therefore comes last.
                for y in sorted(x.slopes, key=lambda y: (_is_first_bottom(y), y.count, y.shape)):
                    if y in self._wanted:
                        operands = [*self.operands(x, x.slopes[y]), dy]
                        with self._destination(y, operands) as out:
                            self.sweep(x.slopes[y], operands, x.extent, out)
            case Largest():
                values, ties = self.read(x.inputs[0]), ops.scratch(x.shape)
                ops.sum(is_largest, values, self.read(x), out=ties)
                with self._destination(x.inputs[0], [values]) as out:
                    ops.map(largest_gradient, values, self.read(x), ties, dy, out=out)
            case Product():
                a, b = x.inputs
                if a in self._wanted:
                    with self._destination(a) as out:
                        ops.gemm(dy, self.read(b).T, out)
                if b in self._wanted:
                    with self._destination(b) as out:
                        ops.gemm(self.read(a).T, dy, out)
            case Concatenation():
                for part, start, length in x.parts():
                    if part in self._wanted:
                        with self._destination(part) as out:
                            ops.copy(dy.narrow(x.axis, start, length), out)

    @contextlib.contextmanager
    def _destination(
        self, x: Operation, operands: Sequence[Operand] = (), is_partial: bool = False
    ) -> Iterator[Tensor]:
        """Where one more share of a gradient goes. With `is_partial`, not all of it is written."""
        if not isinstance(x, View):
            out = self._own_destination(x, operands)
            yield self.ops.zeroed(out) if is_partial else out
            return
        with self._destination(x.inputs[0], (), is_partial or isinstance(x, Slice)) as whole:
            if isinstance(x, Slice):
                yield whole[x.index]
            elif isinstance(x, Transpose):
                yield whole.transpose(*x.axes)
            elif (view := whole.view(x.shape)) is not None:
                yield view
            else:
                plain = self.ops.scratch(x.shape)
                yield self.ops.zeroed(plain) if is_partial else plain
                self.ops.copy(plain.reshape(whole.shape), whole)

    def _own_destination(self, x: Operation, operands: Sequence[Operand]) -> Tensor:
        if isinstance(x, Bottom | Learned):
            return self.blob(x).write_diff()
        if x in self._gradients:
            return self._gradients[x].adding()
        self._gradients[x] = self.ops.scratch(_laid_out_as(x.shape, operands))
        return self._gradients[x]


def _is_first_bottom(x: Operation) -> bool:
    return isinstance(x, Bottom) and x.index == 0
