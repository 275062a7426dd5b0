"""Dropout."""

from __future__ import annotations

from caffelike.engines.formula import Expr, formula, times, where
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE
from caffelike.proto import pb

BLOCK = "dropout_param"


@formula
def drop(x: Expr, noise: Expr, ratio: Expr, scale: Expr) -> Expr:
    return x * where(noise < ratio, 0, scale)


@register("Dropout", bottoms=1, tops=1)
class Dropout(Elementwise):
    """In TRAIN, zeroes a share `dropout_ratio` of the values and scales up the rest.

    With `scale_train: false`, TEST scales down instead. With `sample_weights_test`, TEST drops too.
    """

    comes_from = CAFFE
    is_hidden = "always"
    blocks = (BLOCK,)

    def configure(self) -> None:
        settings = self.layer_param.dropout_param
        self.ratio = self.checked_ratio(BLOCK, "dropout_ratio")
        self.drops = self.ratio > 0 and (self.phase == pb.TRAIN or settings.sample_weights_test)
        if self.drops:
            self.scale = 1 / (1 - self.ratio) if settings.scale_train else 1
        else:
            self.scale = 1 if settings.scale_train else 1 - self.ratio
        self.only_copies = not self.drops and self.scale == 1

    def checked_ratio(self, block: str, name: str) -> float:
        ratio: float = getattr(getattr(self.layer_param, block), name)
        if not 0 <= ratio < 1:
            raise self.error(f"needs a `{name}` from 0 to below 1, not {ratio:g}", block, name)
        return ratio

    def noise(self, values: Tensor) -> Tensor:
        """Where the draws go that decide about these values."""
        return self.saved("noise", values)

    def _drop(self, values: Tensor, noise: Tensor, out: Tensor) -> None:
        self.ops.map(drop, values, noise, self.ratio, self.scale, out=out)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        if self.only_copies:
            self.ops.copy(bottom[0].read(), top[0].write())
        elif self.drops:
            noise = self.noise(bottom[0].read())
            self.draw_uniform(noise)
            self._drop(bottom[0].read(), noise, top[0].write())
        else:
            self.ops.map(times, bottom[0].read(), self.scale, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        dy, dx = top[0].read_diff(), bottom[0].write_diff()
        if self.only_copies:
            self.ops.copy(dy, dx)
        elif self.drops:
            self._drop(dy, self.noise(dy), dx)
        else:
            self.ops.map(times, dy, self.scale, out=dx)
