"""The three passes of a convolution, for every layer that makes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from caffelike.engines.calls import ConvBackwardData, ConvBackwardWeight, ConvForward
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Builtin

Pass = type[ConvForward | ConvBackwardData | ConvBackwardWeight]


def describe_tap(tap: Sequence[int], source: int, target: int) -> str:
    place = f"row {tap[0]}, column {tap[1]}" if len(tap) == 2 else f"position {tap}"
    return f"{place} of the kernel from input {source} to output {target}"


class ConvolutionPasses(Builtin):
    """Its first blob is the weight. Transposed, the bottom and the top change places."""

    is_transposed: ClassVar[bool] = False

    def record(self, kind: Pass, x: Tensor, weight: Tensor, y: Tensor) -> None:
        raise NotImplementedError

    def apply(self, x: Tensor, y: Tensor) -> None:
        kind = ConvBackwardData if self.is_transposed else ConvForward
        self._record_between(kind, x, self.blobs[0].read(), y)

    def weight_gradient(self, x: Tensor, dy: Tensor) -> None:
        self._record_between(ConvBackwardWeight, x, self.blobs[0].write_diff(), dy)

    def data_gradient(self, dy: Tensor, dx: Tensor) -> None:
        kind = ConvForward if self.is_transposed else ConvBackwardData
        self._record_between(kind, dx, self.blobs[0].read(), dy)

    def _record_between(self, kind: Pass, bottom: Tensor, weight: Tensor, top: Tensor) -> None:
        x, y = (top, bottom) if self.is_transposed else (bottom, top)
        self.record(kind, x, weight, y)
