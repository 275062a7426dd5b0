"""Stochastic pooling, as one sweep per tap of the window. The values should not be negative."""

from __future__ import annotations

from caffelike.engines.calls import Window
from caffelike.engines.formula import Expr, equal, formula, identity, times, where
from caffelike.engines.numpy.windows import taps
from caffelike.engines.tensor import Tensor
from caffelike.layers.base import Builtin
from caffelike.proto import pb

_UNDECIDED = -1


@formula
def consider(
    x: Expr, tap: Expr, threshold: Expr, so_far: Expr, winner: Expr, y: Expr
) -> tuple[Expr, Expr, Expr]:
    """The first tap at which the running sum reaches the threshold wins."""
    wins = equal(winner, _UNDECIDED) & (so_far + x >= threshold)
    return so_far + x, where(wins, tap, winner), where(wins, x, y)


@formula
def drawn_gradient(dy: Expr, winner: Expr, tap: Expr) -> Expr:
    return where(equal(winner, tap), dy, 0)


@formula
def ratio(part: Expr, total: Expr) -> Expr:
    return where(equal(total, 0), 0, part / total)


@formula
def expectation_gradient(dy: Expr, x: Expr, y: Expr, total: Expr) -> Expr:
    return ratio(dy * (2 * x - y), total)


class StochasticPool:
    """TRAIN draws from each window in proportion to the values; TEST gives the expected draw."""

    def __init__(self, layer: Builtin, window: Window, x: Tensor, y: Tensor) -> None:
        self.layer, self.ops, self.x, self.y = layer, layer.ops, x, y
        self.draws = layer.phase == pb.TRAIN
        self.taps = [(source, target) for _, source, target in taps(window, x.shape, y.shape)]
        # What backward needs: each window's winning tap, or its sum.
        self.memo = layer.saved(f"stochastic {window}", y)

    def _window_sums(self, out: Tensor, squared: bool = False) -> Tensor:
        sums = self.ops.zeroed(out)
        for source, target in self.taps:
            values = [self.x[source]] * (1 + squared)
            self.ops.map(times if squared else identity, *values, out=sums[target])
        return out

    def forward(self) -> None:
        ops, y = self.ops, self.y
        if not self.draws:
            squares = self._window_sums(ops.scratch(y), squared=True)
            return ops.map(ratio, squares, self._window_sums(self.memo), out=y)
        threshold, so_far = ops.scratch(y), ops.scratch(y)
        self.layer.draw_uniform(threshold)
        ops.map(times, threshold, self._window_sums(ops.scratch(y)), out=threshold)
        for tensor, start in ((so_far, 0), (self.memo, _UNDECIDED), (y, 0)):
            ops.fill(start, tensor)
        for tap, (source, target) in enumerate(self.taps):
            state = so_far[target], self.memo[target], y[target]
            ops.map(consider, self.x[source], tap, threshold[target], *state, out=state)
        return None

    def backward(self, dy: Tensor, dx: Tensor) -> None:
        dx = self.ops.zeroed(dx)
        for tap, (source, target) in enumerate(self.taps):
            if self.draws:
                self.ops.map(drawn_gradient, dy[target], self.memo[target], tap, out=dx[source])
            else:
                values = self.x[source], self.y[target], self.memo[target]
                self.ops.map(expectation_gradient, dy[target], *values, out=dx[source])
