"""The box regression loss of Fast and Faster R-CNN."""

from __future__ import annotations

from caffelike.engines.calls import Operand
from caffelike.engines.formula import Expr, formula, sign, where
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.loss import Loss
from caffelike.layers.registry import register

BLOCK = "smooth_l1_loss_param"


@formula
def smooth_l1(x: Expr, y: Expr, inside: Expr, outside: Expr, knee: Expr, share: Expr) -> Expr:
    gap = abs(inside * (x - y))
    return where(gap < knee, 0.5 * gap * gap / knee, gap - 0.5 * knee) * outside * share


@formula
def smooth_l1_gradient(
    x: Expr, y: Expr, inside: Expr, outside: Expr, knee: Expr, share: Expr, dloss: Expr
) -> Expr:
    gap = inside * (x - y)
    return where(abs(gap) < knee, gap / knee, sign(gap)) * inside * outside * share * dloss


@register("SmoothL1Loss", bottoms=(2, 4), tops=1)
class SmoothL1Loss(Loss):
    """Quadratic in small differences and linear in large ones, averaged over the batch.

    A third bottom weights the differences, and a fourth weights the losses.
    """

    comes_from = "Fast R-CNN"
    is_symmetric = True
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.knee = 1 / self.positive(BLOCK, "sigma") ** 2

    def has_gradient(self, index: int) -> bool:
        return index < 2

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        x = bottom[0]
        for index, blob in enumerate(bottom):
            if blob.batch != x.batch or blob.count != x.count:
                raise self.shape_error(
                    f"needs bottoms of equal batch and item size, but `{blob.name}` is "
                    f"{blob.shape} and `{x.name}` is {x.shape}",
                    *("bottom", index),
                )
        top[0].reshape(())

    def _operands(self, bottom: Blobs) -> list[Operand]:
        x = bottom[0]
        given: list[Operand] = [blob.read(x.shape) for blob in bottom]
        return [*[*given, 1, 1][:4], self.knee, 1 / max(1, x.batch)]

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.sum(smooth_l1, *self._operands(bottom), out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        x, y, *rest = self._operands(bottom)
        for index, pair in enumerate([(x, y), (y, x)]):
            if propagate_down[index]:
                out = bottom[index].write_diff(bottom[0].shape)
                self.ops.map(smooth_l1_gradient, *pair, *rest, top[0].read_diff(), out=out)
