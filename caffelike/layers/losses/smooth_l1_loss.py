"""The box regression losses of Fast R-CNN and of R-FCN, which at first had one name."""

from __future__ import annotations

import math

from caffelike.engines.calls import Operand
from caffelike.engines.formula import Expr, formula, identity, sign, where
from caffelike.layers.base import Blobs, Flags, Layer
from caffelike.layers.losses.loss import Loss, NormalizedLoss
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import check_alike
from caffelike.layers.site import Site
from caffelike.proto import pb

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


@register("SmoothL1Loss", bottoms=(2, 4), tops=(1, 2))
class SmoothL1Loss(Loss):
    """Quadratic in small differences and linear in large ones, averaged over the batch.

    A third bottom weights the differences, and a fourth weights the losses. With a second top or a
    `loss_param`, it is R-FCN's layer of this name: see SmoothL1LossOHEM.
    """

    comes_from = "Fast R-CNN"
    is_symmetric = True
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.knee = 1 / self.positive(BLOCK, "sigma") ** 2

    def load_class(self) -> type[Layer] | None:
        param = self.layer_param
        is_fast_rcnn = len(param.bottom) == 4 or param.HasField("smooth_l1_loss_param")
        is_rfcn = len(param.top) > 1 or param.loss_param.normalization == pb.LossParameter.PRE_FIXED
        if is_fast_rcnn and is_rfcn:
            raise self.error(
                "mixes Fast R-CNN's `sigma` or fourth bottom with R-FCN's PRE_FIXED or second top",
                "type",
            )
        normalizes = any(map(param.loss_param.HasField, ("normalization", "normalize")))
        return SmoothL1LossOHEM if is_rfcn or (normalizes and not is_fast_rcnn) else None

    def has_gradient(self, index: int) -> bool:
        return index < 2

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        check_alike(self, bottom)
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

    def lint(self, site: Site) -> None:
        super().lint(site)
        if len(site.bottom) != 3 or site.param.HasField("smooth_l1_loss_param"):
            return
        if site.has_shapes and (positions := math.prod(site.bottom[0].shape[2:])) > 1:
            site.warn(
                "ambiguous-layer",
                "divides by the batch size, as in Fast R-CNN; R-FCN's layer of this name also "
                f"divides by the {positions} positions",
                "type",
                hint=f"for R-FCN's, add `loss_param {{ normalization: VALID }}`; to keep this "
                f"one, `{BLOCK} {{ sigma: 1 }}`",
            )


@formula
def weighted_gap_gradient(x: Expr, y: Expr, weight: Expr, share: Expr, dloss: Expr) -> Expr:
    return smooth_l1_gradient(weight * (x - y), 0, 1, 1, 1, share, dloss)


@register("SmoothL1LossOHEM", bottoms=(2, 3), tops=(1, 2))
class SmoothL1LossOHEM(NormalizedLoss):
    """The smooth L1 loss of `weights * (x - target)`, averaged over the batch and the positions.

    A second top (N, 1, H, W) holds each position's loss, and passes no gradient back. As in the
    fork, the gradient is not multiplied by the weights again, and `loss_weight` is 0 by default.
    """

    comes_from = "R-FCN"
    is_symmetric = True
    default_loss_weight = 0.0
    blocks = ("loss_param",)
    takes_fixed_divisor = True

    def has_gradient(self, index: int) -> bool:
        return index < 2

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        check_alike(self, bottom)
        x, settings = bottom[0], self.layer_param.loss_param
        self.shape = x.shape + (1,) * (4 - x.ndim)
        self.each_shape = (x.batch, 1, *self.shape[2:])
        divisors: dict[int, float] = {
            settings.BATCH_SIZE: x.batch,
            settings.PRE_FIXED: settings.pre_fixed_normalizer,
            settings.NONE: 1,
        }
        self.count = max(1, divisors.get(self.normalization, math.prod(self.each_shape)))
        top[0].reshape(())
        for each in top[1:]:
            each.reshape(self.each_shape)

    def _operands(self, bottom: Blobs) -> list[Operand]:
        given: list[Operand] = [blob.read(self.shape) for blob in bottom]
        return [*given, 1][:3]

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        operands = self._operands(bottom)
        self.ops.sum(smooth_l1, *operands, 1, 1, 1 / self.count, out=top[0].write())
        self.ops.map(identity, self.count, out=self.divisor())
        for each in top[1:]:
            self.ops.sum(smooth_l1, *operands, 1, 1, 1, out=each.write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        x, y, weights = self._operands(bottom)
        for index, pair in enumerate([(x, y), (y, x)]):
            if propagate_down[index]:
                operands = *pair, weights, 1 / self.count, top[0].read_diff()
                out = bottom[index].write_diff(self.shape)
                self.ops.map(weighted_gap_gradient, *operands, out=out)
