"""The learning rate as a function of the iteration."""

from __future__ import annotations

import math

from caffelike.diagnostics import ConfigError
from caffelike.proto import pb


class Schedule:
    """Reads the settings anew for every rate, so that a script may change them between steps."""

    def __init__(self, param: pb.SolverParameter) -> None:
        self._param = param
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
        param = self._param
        try:
            rate = self._policy_rate(max(iteration, param.warmup_iter), self._drops_at(iteration))
        except (OverflowError, ZeroDivisionError, ValueError):
            raise ConfigError(
                f'`lr_policy: "{param.lr_policy}"` gives no finite rate at iteration {iteration}',
                hint="check `gamma`, `power`, `stepsize` and `max_iter`",
            ) from None
        if iteration < param.warmup_iter:
            start = param.warmup_start_lr
            return start + (rate - start) * iteration / param.warmup_iter
        return rate

    def _drops_at(self, iteration: int) -> int:
        param, drops = self._param, self.drops
        if param.lr_policy == "step":
            return iteration // param.stepsize
        if param.lr_policy == "multistep" and drops < len(param.stepvalue):
            return drops + (iteration >= param.stepvalue[drops])
        return drops

    def _policy_rate(self, iteration: int, drops: int) -> float:
        param = self._param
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
                return base * math.pow(max(0, 1 - iteration / param.max_iter), param.power)
            case "sigmoid":
                exponent = -param.gamma * (iteration - param.stepsize)
                return base / (1 + math.exp(min(exponent, 700)))
            case "cosine":
                span = max(1, param.max_iter - param.warmup_iter)
                done = min(1, (iteration - param.warmup_iter) / span)
                return param.min_lr + (base - param.min_lr) * (1 + math.cos(math.pi * done)) / 2
            case "plateau":
                return max(param.min_lr, base * math.pow(param.gamma, drops))
            case "":
                raise ConfigError("an update needs the solver's `lr_policy`", code="missing-field")
        raise ConfigError(f"there is no `lr_policy` named `{param.lr_policy}`")
