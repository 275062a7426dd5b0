"""The base of the layers that normalize each item by its own statistics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from caffelike.engines import composites
from caffelike.engines.composites import reduced_shape, standardized
from caffelike.engines.formula import Expr, formula, identity
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.traits import Role


@formula
def weight_gradient(dy: Expr, x: Expr, mean: Expr, inverse_std: Expr) -> Expr:
    return dy * standardized(x, mean, inverse_std)


@formula
def slope_moments(
    dy: Expr, x: Expr, mean: Expr, inverse_std: Expr, weight: Expr
) -> tuple[Expr, Expr]:
    return dy * weight, weight_gradient(dy * weight, x, mean, inverse_std)


@formula
def standardized_gradient(
    dy: Expr, x: Expr, mean: Expr, inverse_std: Expr, weight: Expr,
    total: Expr, overlap: Expr, share: Expr,
) -> Expr:  # fmt: skip
    pull = total + standardized(x, mean, inverse_std) * overlap
    return (dy * weight - pull * share) * inverse_std


class Standardizing(Elementwise):
    """Its block has `eps`, `affine` and `bias_term`. A subclass says how to see the bottom."""

    role = Role.NORMALIZATION
    is_hidden = "in training"

    shape: Shape  # in which the bottom is read
    axes: Shape  # of `shape`, over which the statistics are taken
    param_view: Shape  # in which the parameters broadcast against `shape`

    def arrange(self, bottom: Blobs) -> Shape:
        """Set the three above, and return the shape that the parameters need."""
        raise NotImplementedError

    @property
    def settings(self) -> Any:
        return getattr(self.layer_param, self.blocks[0])

    def configure(self) -> None:
        if not 0 <= (eps := self.settings.eps) < math.inf:
            raise self.error(f"needs a finite `eps` of 0 or more, not {eps:g}", *self.blocks, "eps")

    def param_names(self) -> Sequence[str]:
        return ("weight", "bias")[: self.settings.affine * (1 + self.settings.bias_term)]

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        shape = self.arrange(bottom)
        for name in self.param_names():
            self.add_param(shape, default=float(name == "weight"))

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x, needed = bottom[0], self.arrange(bottom)
        if self.param_shapes and needed != self.param_shapes[0]:
            raise self.shape_error(
                f"has parameters of shape {self.param_shapes[0]}, but `{x.name}` {x.shape} needs "
                f"{needed}",
                "bottom",
            )
        top[0].reshape(x.shape)

    def _statistics(self) -> tuple[Tensor, Tensor]:
        shape = reduced_shape(self.shape, *self.axes)
        return self.saved("mean", shape), self.saved("inverse_std", shape)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        weight, bias, *_ = *(blob.read(self.param_view) for blob in self.blobs), None, None
        x, y = bottom[0].read(self.shape), top[0].write(self.shape)
        settings = self.axes, self.settings.eps
        self.ops.run(composites.LayerNorm(x, weight, bias, *settings, y, *self._statistics()))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        ops, dy = self.ops, top[0].read_diff(self.shape)
        operands = dy, bottom[0].read(self.shape), *self._statistics()
        wants_weight, wants_bias, *_ = *self.param_needs_diff, False, False
        if wants_weight:
            ops.sum(weight_gradient, *operands, out=self.blobs[0].write_diff(self.param_view))
        if wants_bias:
            ops.sum(identity, dy, out=self.blobs[1].write_diff(self.param_view))
        if propagate_down[0]:
            weight = self.blobs[0].read(self.param_view) if self.blobs else 1
            moments = [ops.scratch(each) for each in self._statistics()]
            ops.sum(slope_moments, *operands, weight, out=moments)
            share = 1 / max(1, math.prod(self.shape[axis] for axis in self.axes))
            dx = bottom[0].write_diff(self.shape)
            ops.map(standardized_gradient, *operands, weight, *moments, share, out=dx)
