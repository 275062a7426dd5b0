"""The softmax loss with a matrix of how much each class counts for each label."""

from __future__ import annotations

import math

from caffelike.diagnostics import FileError, MissingFileError
from caffelike.engines.formula import Expr, formula, identity, log, maximum, where
from caffelike.engines.tensor import Array, Tensor
from caffelike.formats import wire
from caffelike.formats.blobs import decode_blob
from caffelike.layers.base import Blobs, Flags
from caffelike.layers.losses.labels import is_counted
from caffelike.layers.losses.loss import normalized
from caffelike.layers.losses.multinomial_logistic_loss import LOG_THRESHOLD
from caffelike.layers.losses.softmax_loss import SoftmaxLoss
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

BLOCK = "infogain_loss_param"


@formula
def weighted_surprise(probability: Expr, gain: Expr, label: Expr, ignored: Expr) -> Expr:
    return where(is_counted(label, ignored), -gain * log(maximum(probability, LOG_THRESHOLD)), 0)


@formula
def infogain_gradient(
    probability: Expr, gain: Expr, total_gain: Expr, label: Expr, ignored: Expr,
    dloss: Expr, divisor: Expr,
) -> Expr:  # fmt: skip
    slope = (probability * total_gain - gain) * normalized(dloss, divisor)
    return where(is_counted(label, ignored), slope, 0)


@register("InfogainLoss", bottoms=(2, 3), tops=(1, 2))
class InfogainLoss(SoftmaxLoss):
    """Minus the sum over classes `c` of `H[label, c] * log(softmax(scores)[c])`.

    The matrix `H` is a third bottom, or else the BlobProto file `source`. A second top holds the
    probabilities, and passes no gradient back.
    """

    comes_from = CAFFE
    blocks = (BLOCK, "loss_param")

    def configure(self) -> None:
        super().configure()
        self.source = self.layer_param.infogain_loss_param.source
        self.matrix: Array | None = None
        if len(self.layer_param.bottom) < 3 and not self.source:
            raise self.error(
                f"needs its matrix as a third bottom, or as `source` in its `{BLOCK}`",
                BLOCK,
                code="missing-field",
            )

    def has_gradient(self, index: int) -> bool:
        return index == 0

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        try:
            self.matrix = self._read_matrix() if len(bottom) < 3 else None
        except MissingFileError:
            if not self.context.probing:
                raise

    def _read_matrix(self) -> Array:
        path = self.origin.find(self.source, BLOCK, "source", what="infogain matrix")
        try:
            return decode_blob(path.read_bytes())
        except (OSError, wire.Malformed) as error:
            raise FileError(
                f"`{self.name}` cannot read the infogain matrix `{path}`: "
                f"{getattr(error, 'strerror', error)}",
                at=self.where(BLOCK, "source"),
                hint="it is a BlobProto, as `caffelike.io.array_to_blobproto` makes",
            ) from None

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        self.match_labels(bottom, self.layer_param.infogain_loss_param.axis, BLOCK, "axis")
        if len(bottom) > 2:
            self._check_matrix(bottom[2].name, bottom[2].shape, "bottom", 2)
        elif self.matrix is not None:
            self._check_matrix(self.source, self.matrix.shape, BLOCK, "source")
        self.shape_tops(bottom, top)

    def _check_matrix(self, name: str, shape: tuple[int, ...], *path: str | int) -> None:
        if math.prod(shape) != self.classes**2:
            raise self.shape_error(
                f"needs a {self.classes}x{self.classes} matrix for {self.classes} classes, but "
                f"`{name}` is {shape}",
                *path,
            )

    def _gains(self, bottom: Blobs) -> Tensor:
        """Each label's row of the matrix, lined up with the scores."""
        ops, labels, square = self.ops, bottom[1], (self.classes, self.classes)
        matrix = bottom[2].read(square) if self.matrix is None else ops.constant(self.matrix)
        rows = ops.scratch((labels.count, self.classes))
        ops.gather(matrix.reshape(square), labels.read((labels.count,)), rows)
        shape, axis = self.score_shape, self.axis
        classes_last = rows.reshape((*shape[:axis], *shape[axis + 1 :], self.classes))
        return classes_last.transpose(*range(axis), -1, *range(axis, len(shape) - 1))

    def record_cost(
        self, probabilities: Tensor, labels: Tensor, bottom: Blobs, out: Tensor
    ) -> None:
        gains = self._gains(bottom)
        self.ops.sum(weighted_surprise, probabilities, gains, labels, self.ignored, out=out)

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        dx, labels = bottom[0].write_diff(), bottom[1].read(self.label_shape)
        gains, total_gains = self._gains(bottom), self.ops.scratch(labels.shape)
        self.ops.sum(identity, gains, out=total_gains)
        self.ops.map(
            infogain_gradient,
            *(self.saved("probabilities", dx), gains, total_gains, labels, self.ignored),
            *(top[0].read_diff(), self.divisor()),
            out=dx,
        )

    @classmethod
    def deployed_as(cls, param: pb.LayerParameter) -> pb.LayerParameter:
        axis = param.infogain_loss_param.axis
        return pb.LayerParameter(type="Softmax", softmax_param={"axis": axis})
