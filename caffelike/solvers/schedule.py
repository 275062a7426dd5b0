"""The learning rate as a function of the iteration."""

from __future__ import annotations

import math

from caffelike.diagnostics import ConfigError
from caffelike.proto import pb
from caffelike.solvers.timetable import Timetable


class Schedule:
    """Reads the settings anew for every rate, so that a script may change them between steps."""

    def __init__(self, param: pb.SolverParameter, timetable: Timetable | None = None) -> None:
        self._param, self._times = param, timetable or Timetable(param)
        self.drops = 0  # how often `gamma` has been applied: Caffe's `current_step`

    def advance(self, iteration: int) -> float:
        """The rate for this iteration's update. Call it once per iteration."""
        rate = self.peek(iteration)
        self.drops = self._drops_at(iteration)
        return rate

    def restore(self, iteration: int, drops: int, policy: str | None) -> None:
        """Go on after `drops` under `policy`, if that is known. The settings may have changed."""
        self.drops = drops if policy in (None, self._param.lr_policy) else 0
        if self._param.lr_policy == "multistep":
            self.drops, last = 0, -1
            for step in self._param.stepvalue:
                last = max(step, last + 1)  # as in `_drops_at`, one drop an iteration
                self.drops += last < iteration

    def peek(self, iteration: int) -> float:
        param, warmup = self._param, self._times.warmup
        try:
            rate = self._policy_rate(max(iteration, warmup.stop), self._drops_at(iteration))
        except (OverflowError, ZeroDivisionError, ValueError):
            raise ConfigError(
                f'`lr_policy: "{param.lr_policy}"` gives no finite rate at iteration {iteration}',
                hint="check `gamma`, `power`, `stepsize` and `max_iter`",
            ) from None
        if iteration in warmup:
            start = param.warmup_start_lr
            return start + (rate - start) * (iteration - warmup.start) / (
                warmup.stop - warmup.start
            )
        return rate

    def _drops_at(self, iteration: int) -> int:
        param, drops = self._param, self.drops
        if param.lr_policy == "step":
            return self._times.periods("stepsize", iteration)
        if param.lr_policy == "multistep" and (steps := self._times.stepvalues_in_epochs):
            return sum(iteration >= step for step in steps)
        if param.lr_policy == "multistep" and drops < len(param.stepvalue):
            return drops + (iteration >= param.stepvalue[drops])
        return drops

    def _policy_rate(self, iteration: int, drops: int) -> float:
        param, times = self._param, self._times
        base = param.base_lr
        match param.lr_policy:
            case "fixed":
                return base
            case "step" | "multistep":
                return base * math.pow(param.gamma, drops)
            case "exp":
                return base * math.pow(param.gamma, iteration)
            case "inv":
                return base * math.pow(1 + param.gamma * iteration, -param.power)
            case "poly":
                done = (iteration - times.first_iter) / (times.max_iter - times.first_iter)
                return base * math.pow(max(0, 1 - done), param.power)
            case "sigmoid":
                exponent = -param.gamma * (iteration - times.stepsize)
                return base / (1 + math.exp(min(exponent, 700)))
            case "cosine":
                span = max(1, times.max_iter - times.warmup.stop)
                done = min(1, (iteration - times.warmup.stop) / span)
                return param.min_lr + (base - param.min_lr) * (1 + math.cos(math.pi * done)) / 2
            case "plateau":
                return max(param.min_lr, base * math.pow(param.gamma, drops))
            case "":
                raise ConfigError("an update needs the solver's `lr_policy`", code="missing-field")
        raise ConfigError(f"there is no `lr_policy` named `{param.lr_policy}`")
