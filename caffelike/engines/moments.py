"""The sums that a mean and a variance come from, in little more than one pass."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from caffelike.engines.calls import Composite, Result, Sweep
from caffelike.engines.formula import Expr, formula, maximum, times
from caffelike.engines.tensor import Tensor

if TYPE_CHECKING:
    from caffelike.engines.recorder import Ops

VALUES_PER_SAMPLE = 16
"""The mean of any one value in so many lies within 4 standard deviations of the mean of all."""


@formula
def shifted_moments(x: Expr, centre: Expr) -> tuple[Expr, Expr]:
    return x - centre, (x - centre) * (x - centre)


@formula
def moved_moments(
    first: Expr, second: Expr, count: Expr, old: Expr, new: Expr
) -> tuple[Expr, Expr]:
    """The moments about `new`, from those of `count` values about `old`."""
    moved = first + count * (old - new)
    return moved, second + (old - new) * (first + moved)


@formula
def mean_and_variance(centre: Expr, first: Expr, second: Expr, share: Expr) -> tuple[Expr, Expr]:
    offset = first * share
    return centre + offset, maximum(second * share - offset * offset, 0)


@dataclass(frozen=True, eq=False)
class Moments(Composite):
    """The sums of `x - centre` and of its square, over the axes where the outputs have size 1.

    The engine picks a `centre` so near the mean that they do not cancel. A single value of `x`
    would not do, since it may be the one bright pixel.
    """

    x: Tensor
    centre: Tensor
    first: Tensor
    second: Tensor
    written: ClassVar[tuple[str, ...]] = ("centre", "first", "second")

    def centring(self, of_all: bool = False) -> Sweep:
        """The mean of the first few items, or of all."""
        samples = self.x
        if not of_all and self.centre.shape[0] == 1:
            samples = samples[: -(-samples.shape[0] // VALUES_PER_SAMPLE)]
        mean = Result(times.results[0], self.centre, "sum")
        return Sweep(samples.shape, (samples, self.centre.count / samples.count), (mean,), "centre")

    def summing(self) -> Sweep:
        pairs = zip(shifted_moments.results, (self.first, self.second), strict=True)
        results = tuple(Result(expr, out, "sum") for expr, out in pairs)
        return Sweep(self.x.shape, (self.x, self.centre), results, shifted_moments.name)

    def decompose(self, ops: Ops) -> None:
        ops.run(self.centring())
        ops.run(self.summing())
