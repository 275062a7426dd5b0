"""The base of the layers that normalize each item by its own statistics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from caffelike.engines.composites import standardized
from caffelike.engines.formula import Expr, formula
from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Elementwise
from caffelike.layers.traits import Role


@formula
def slope_moments(
    dy: Expr, x: Expr, mean: Expr, inverse_std: Expr, weight: Expr
) -> tuple[Expr, Expr]:
    return dy * weight, dy * weight * standardized(x, mean, inverse_std)


@formula
def standardized_gradient(
    dy: Expr, x: Expr, mean: Expr, inverse_std: Expr, weight: Expr,
    total: Expr, overlap: Expr, share: Expr,
) -> Expr:  # fmt: skip
    pull = total + standardized(x, mean, inverse_std) * overlap
    return (dy * weight - pull * share) * inverse_std


class Standardizing(Elementwise):
    """Its block has `eps`, `affine` and `bias_term`."""

    role = Role.NORMALIZATION
    is_hidden = "in training"

    param_view: Shape  # in which the parameters broadcast against the bottom

    def arrange(self, bottom: Blobs) -> Shape:
        """Check the bottom, set `param_view`, and return the shape that the parameters need."""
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

    def param(self, index: int) -> Tensor | None:
        """The scale (0) or the shift (1), if the layer has it."""
        return self.blobs[index].read(self.param_view) if index < len(self.blobs) else None

    def wants_diff(self, index: int) -> bool:
        return index < len(self.blobs) and self.param_needs_diff[index]
