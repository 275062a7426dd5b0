"""The batched matrix product of two bottoms."""

from __future__ import annotations

from caffelike.engines.tensor import Shape, Tensor
from caffelike.layers.base import Blobs, Builtin, Flags
from caffelike.layers.registry import register
from caffelike.layers.traits import TORCH


@register("MatMul", bottoms=2, tops=1)
class MatMul(Builtin):
    """Multiplies matrices (..., M, K) by (..., K, P). Either side may be transposed first."""

    comes_from = TORCH
    blocks = ("matmul_param",)

    def configure(self) -> None:
        settings = self.layer_param.matmul_param
        self.transposed = (settings.transpose_a, settings.transpose_b)

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        a, b = bottom
        found = f"`{a.name}` is {a.shape} and `{b.name}` is {b.shape}"
        if min(a.ndim, b.ndim) < 2 or a.ndim != b.ndim or a.shape[:-2] != b.shape[:-2]:
            raise self.shape_error(
                f"needs two matrices, or two stacks of them with equal leading axes, but {found}",
                *("bottom", 1),
                hint="MatMul does not broadcast: use `Reshape` or `Tile`",
            )
        (rows, inner), (other, columns) = map(_matrix, (a.shape, b.shape), self.transposed)
        if inner != other:
            flips = {"transpose_a": rows == other, "transpose_b": inner == columns}
            fix = next((name for name, fits in flips.items() if fits), None)
            raise self.shape_error(
                f"cannot multiply {rows}x{inner} by {other}x{columns}: {found}",
                *("bottom", 1),
                hint=f"they would fit with the other value of `{fix}`" if fix else None,
            )
        if not rows or not columns:
            raise self.shape_error(f"would have an empty output: {found}", "bottom")
        top[0].reshape(*a.shape[:-2], rows, columns)

    def _oriented(self, side: int, tensor: Tensor) -> Tensor:
        return tensor.T if self.transposed[side] else tensor

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        a, b = (self._oriented(side, blob.read()) for side, blob in enumerate(bottom))
        self.ops.gemm(a, b, top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        a, b = (self._oriented(side, blob.read()) for side, blob in enumerate(bottom))
        dy = top[0].read_diff()
        if propagate_down[0]:
            self.ops.gemm(dy, b.T, self._oriented(0, bottom[0].write_diff()))
        if propagate_down[1]:
            self.ops.gemm(a.T, dy, self._oriented(1, bottom[1].write_diff()))


def _matrix(shape: Shape, transposed: bool) -> tuple[int, int]:
    return (shape[-1], shape[-2]) if transposed else (shape[-2], shape[-1])
