"""Combining blobs value by value."""

from __future__ import annotations

import functools
import itertools
import math

from caffelike.engines.composites import divided
from caffelike.engines.formula import Expr, equal, formula, identity, maximum, plus, times, where
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.broadcast import aligned, common_shape, sum_into
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.site import Site
from caffelike.layers.traits import CAFFE

BLOCK = "eltwise_param"


@formula
def weighted_sum(a: Expr, b: Expr, a_weight: Expr, b_weight: Expr) -> Expr:
    return a * a_weight + b * b_weight


@formula
def larger_of_first_two(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    return maximum(a, b), where(a > b, 0, 1)


@formula
def larger_so_far(best: Expr, winner: Expr, x: Expr, index: Expr) -> tuple[Expr, Expr]:
    return maximum(best, x), where(x > best, index, winner)


@formula
def winner_gradient(dy: Expr, winner: Expr, index: Expr) -> Expr:
    return where(equal(winner, index), dy, 0)


@formula
def divisor_gradient(dy: Expr, a: Expr, b: Expr) -> Expr:
    return -(dy / b) * (a / b)


@register("Eltwise", bottoms=(2, None), tops=1)
class Eltwise(Elementwise):
    """The sum (weighted by `coeff`), product or maximum of its bottoms, or the quotient of two.

    The bottoms broadcast as in NumPy: their shapes line up at the last axis, and a size of 1 is
    repeated. So (N, C, 1, 1) gates the channels of (N, C, H, W), but (N, C) does not.
    """

    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.eltwise_param
        count = len(self.layer_param.bottom)
        if len(settings.coeff) not in (0, count):
            raise self.error(
                f"has {len(settings.coeff)} `coeff` for {count} bottoms", BLOCK, "coeff"
            )
        if settings.operation == settings.DIV and count != 2:
            raise self.error(f"divides two bottoms, not {count}", "bottom", 2, code="blob-count")
        if settings.coeff and settings.operation in (settings.PROD, settings.DIV):
            raise self.error("takes `coeff` only for a SUM", BLOCK, "coeff")
        self.weights = list(settings.coeff) or [1.0] * count

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        for (_, first), (index, blob) in itertools.combinations(enumerate(bottom), 2):
            if common_shape(first.shape, blob.shape) is None:
                raise self.shape_error(
                    f"needs bottoms of one shape, or ones that broadcast, but `{blob.name}` is "
                    f"{blob.shape} and `{first.name}` is {first.shape}",
                    *("bottom", index),
                    hint="shapes line up at their last axes; `Scale` and `Bias` line up at any"
                    if blob.ndim != first.ndim
                    else None,
                )
        top[0].reshape(common_shape(*(blob.shape for blob in bottom)) or ())

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        settings, y = self.settings, top[0].write()
        inputs = [aligned(blob.read(), y.ndim) for blob in bottom]
        if settings.operation == settings.PROD:
            self.ops.map(times, self._product(inputs[:-1], like=y), inputs[-1], out=y)
        elif settings.operation == settings.DIV:
            self.ops.map(divided, *inputs, out=y)
        elif settings.operation == settings.MAX:
            winner = self.saved("winner", y)
            self.ops.map(larger_of_first_two, *inputs[:2], out=(y, winner))
            for index, x in enumerate(inputs[2:], 2):
                self.ops.map(larger_so_far, y, winner, x, index, out=(y, winner))
        else:
            total, total_weight = inputs[0], self.weights[0]
            for x, weight in zip(inputs[1:], self.weights[1:], strict=True):
                if total_weight == weight == 1:
                    self.ops.map(plus, total, x, out=y)
                else:
                    self.ops.map(weighted_sum, total, x, total_weight, weight, out=y)
                total, total_weight = y, 1

    def _product(self, factors: list[Tensor], like: Tensor) -> Tensor:
        product = factors[0]
        for factor in factors[1:]:
            partial = self.ops.scratch(like)
            self.ops.map(times, product, factor, out=partial)
            product = partial
        return product

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        ops, settings, dy = self.ops, self.settings, top[0].read_diff()
        inputs = [aligned(blob.read(), dy.ndim) for blob in bottom]
        # The first bottom comes last: in place, its diff overwrites the top's.
        for index in reversed(range(len(bottom))):
            if not propagate_down[index]:
                continue
            dx = bottom[index].write_diff()
            if settings.operation == settings.PROD:
                *others, last = inputs[:index] + inputs[index + 1 :]
                sum_into(ops, times, self._product([dy, *others], like=dy), last, out=dx)
            elif settings.operation == settings.DIV:
                gradient = divisor_gradient if index else divided
                sum_into(ops, gradient, dy, *inputs[1 - index :], out=dx)
            elif settings.operation == settings.MAX:
                sum_into(ops, winner_gradient, dy, self.saved("winner", dy), index, out=dx)
            elif self.weights[index] != 1:
                sum_into(ops, times, dy, self.weights[index], out=dx)
            elif dx.shape == dy.shape:
                ops.copy(dy, dx)
            else:
                sum_into(ops, identity, dy, out=dx)

    def lint(self, site: Site) -> None:
        """Shapes that differ only in axes of size 1, as (N, 1) and (N,), were meant to pair."""
        pairs = itertools.combinations(enumerate(site.bottom), 2) if site.has_shapes else ()
        for (_, a), (index, b) in pairs:
            sizes = [[size for size in blob.shape if size != 1] for blob in (a, b)]
            shape = common_shape(a.shape, b.shape) or ()
            if a.ndim != b.ndim and sizes[0] == sizes[1] and math.prod(shape) > a.count:
                site.warn(
                    "odd-broadcast",
                    f"does not pair the values of `{a.name}` {a.shape} and `{b.name}` {b.shape}, "
                    f"but broadcasts them to {shape}",
                    *("bottom", index),
                    hint="`Reshape` one like the other; if this is meant, to equally many axes",
                )

    def to_onnx(self, onnx: OnnxBuilder, *terms: str) -> str:
        settings = self.settings
        if settings.operation == settings.MAX:
            return onnx.op("Max", *terms)
        kind = {settings.PROD: "Mul", settings.DIV: "Div", settings.SUM: "Add"}[settings.operation]
        return functools.reduce(
            functools.partial(onnx.op, kind), map(onnx.scaled, terms, self.weights)
        )
