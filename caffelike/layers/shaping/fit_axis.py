"""Giving one axis of a blob a size that only another blob knows."""

from __future__ import annotations

from caffelike.engines.formula import identity
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.onnx_builder import Argument, OnnxBuilder
from caffelike.layers.registry import register

BLOCK = "fit_axis_param"


@register("FitAxis", bottoms=2, tops=1)
class FitAxis(Builtin):
    """Repeats or cuts the first bottom along `axis`, to the size of an axis of the second.

    It gives each item of a batch its class token, and a sequence as many positions as it is long.
    """

    sizing_bottom = 1
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = self.layer_param.fit_axis_param
        self.cuts = self.settings.method == self.settings.CUT

    def has_gradient(self, index: int) -> bool:
        return index == 0

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        (x, model), settings = bottom, self.settings
        self.axis = axis = self.axis_of(x, settings.axis, BLOCK, "axis")
        field = "like_axis" if settings.HasField("like_axis") else "axis"
        self.like_axis = self.axis_of(model, getattr(settings, field), BLOCK, field)
        self.size, size = x.shape[axis], model.shape[self.like_axis]
        if size > self.size if self.cuts else (size % self.size if self.size else size):
            raise self.shape_error(
                f"cannot {'cut' if self.cuts else 'repeat'} axis {axis} of `{x.name}` {x.shape} "
                f"to the {size} of `{model.name}` {model.shape}",
                *("bottom", 1),
                hint=f"it can be at most {self.size}" if self.cuts else None,
            )
        top[0].reshape(*x.shape[:axis], size, *x.shape[axis + 1 :])

    def _by_copy(self, tensor: Tensor) -> Tensor:
        before, (size, *after) = tensor.shape[: self.axis], tensor.shape[self.axis :]
        return tensor.reshape((*before, size // max(1, self.size), self.size, *after))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        x, y = bottom[0].read(), top[0].write()
        if self.cuts:
            self.ops.copy(x.narrow(self.axis, 0, y.shape[self.axis]), y)
        else:
            self.ops.copy(self._by_copy(x), self._by_copy(y))

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if not propagate_down[0]:
            return
        dy, dx = top[0].read_diff(), bottom[0].write_diff()
        if self.cuts:
            self.ops.copy(dy, self.ops.zeroed(dx).narrow(self.axis, 0, dy.shape[self.axis]))
        else:
            self.ops.sum(identity, self._by_copy(dy), out=self._by_copy(dx))

    def to_onnx(self, onnx: OnnxBuilder, x: str, model: str) -> str:
        size = onnx.op("Shape", model, start=self.like_axis, end=self.like_axis + 1)
        if self.cuts:
            return onnx.op("Slice", x, [0], size, [self.axis])
        copies = onnx.op("Div", size, onnx.op("Shape", x, start=self.axis, end=self.axis + 1))
        before, after = [1] * self.axis, [1] * (onnx.top[0].ndim - self.axis - 1)
        parts: list[Argument] = [before, copies, after]
        return onnx.op("Tile", x, onnx.op("Concat", *(p for p in parts if p != []), axis=0))
