"""Combining blobs of one shape, value by value."""

from __future__ import annotations

import functools

from caffelike.engines.formula import Expr, equal, formula, maximum, plus, times, where
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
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


@register("Eltwise", bottoms=(2, None), tops=1)
class Eltwise(Elementwise):
    """The sum (weighted by `coeff`), product or maximum of its bottoms."""

    comes_from = CAFFE
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.eltwise_param
        count = len(self.layer_param.bottom)
        if len(settings.coeff) not in (0, count):
            raise self.error(
                f"has {len(settings.coeff)} `coeff` for {count} bottoms", BLOCK, "coeff"
            )
        if settings.coeff and settings.operation == settings.PROD:
            raise self.error("takes `coeff` only for a SUM", BLOCK, "coeff")
        self.weights = list(settings.coeff) or [1.0] * count

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        for index, blob in enumerate(bottom):
            if blob.shape != bottom[0].shape:
                raise self.shape_error(
                    f"needs bottoms of one shape, but `{blob.name}` is {blob.shape} and "
                    f"`{bottom[0].name}` is {bottom[0].shape}",
                    *("bottom", index),
                )
        top[0].reshape(bottom[0].shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        settings, y = self.settings, top[0].write()
        inputs = [blob.read() for blob in bottom]
        if settings.operation == settings.PROD:
            self._multiply(inputs, y)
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

    def _multiply(self, factors: list[Tensor], out: Tensor) -> None:
        product = factors[0]
        for factor in factors[1:-1]:
            partial = self.ops.scratch(out)
            self.ops.map(times, product, factor, out=partial)
            product = partial
        self.ops.map(times, product, factors[-1], out=out)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        settings, dy = self.settings, top[0].read_diff()
        # The first bottom comes last: in place, its diff overwrites the top's.
        for index in reversed(range(len(bottom))):
            if not propagate_down[index]:
                continue
            dx = bottom[index].write_diff()
            if settings.operation == settings.PROD:
                others = [blob.read() for other, blob in enumerate(bottom) if other != index]
                self._multiply([dy, *others], dx)
            elif settings.operation == settings.MAX:
                self.ops.map(winner_gradient, dy, self.saved("winner", dy), index, out=dx)
            elif self.weights[index] == 1:
                self.ops.copy(dy, dx)
            else:
                self.ops.map(times, dy, self.weights[index], out=dx)

    def to_onnx(self, onnx: OnnxBuilder, *terms: str) -> str:
        settings = self.settings
        if settings.operation == settings.MAX:
            return onnx.op("Max", *terms)
        kind = "Mul" if settings.operation == settings.PROD else "Add"
        return functools.reduce(
            functools.partial(onnx.op, kind), map(onnx.scaled, terms, self.weights)
        )
