"""When things happen in a run, whether the solver counts in iterations or in epochs."""

from __future__ import annotations

import math
from fractions import Fraction

from caffelike.config.epochs import IN_EPOCHS
from caffelike.diagnostics import UsageError
from caffelike.proto import pb


class Timetable:
    """The solver's lengths and intervals in iterations, read anew each time.

    An epoch need not be a whole number of iterations. What is due after so many epochs happens at
    the first iteration by which they are complete, so nothing drifts.
    """

    def __init__(self, param: pb.SolverParameter, batches: Fraction | None = None) -> None:
        """`batches` is the number of passes that each worker makes in an epoch."""
        self._param, self._batches = param, batches
        self._start = 0  # where epoch 0 would lie, had iterations always been of today's size

    def epoch_at(self, iteration: int) -> Fraction | None:
        """None if the solver does not count in epochs."""
        return None if self._batches is None else (iteration - self._start) / self._iterations(1)

    def restore(self, iteration: int, epoch: Fraction | None) -> None:
        """Go on from that epoch, though the batches or the workers may be others now."""
        is_known = epoch is not None and self._batches is not None
        self._start = iteration - round((epoch or 0) * self._iterations(1)) if is_known else 0

    @property
    def first_iter(self) -> int:
        """From where the schedule runs to `max_iter`."""
        return self._start if self._epochs("max_iter") else 0

    @property
    def max_iter(self) -> int:
        return self._moment("max_iter")

    @property
    def warmup(self) -> range:
        """The iterations in which the rate rises."""
        if self._epochs("warmup_iter"):
            return range(self._start, self._moment("warmup_iter"))
        return range(self._param.warmup_iter) or range(self.first_iter, self.first_iter)

    @property
    def stepsize(self) -> int:
        return self._moment("stepsize")

    @property
    def stepvalues_in_epochs(self) -> list[int]:
        return [] if self._param.stepvalue else list(map(self._after, self._param.stepvalue_epochs))

    def periods(self, name: str, iteration: int) -> int:
        """How many of the interval `name` have passed by that iteration."""
        if epochs := self._epochs(name):
            return (iteration - self._start) // self._iterations(epochs)
        return int(iteration // getattr(self._param, name))

    def repeats(self, name: str) -> bool:
        """Whether that interval is set."""
        return bool(self._epochs(name) or getattr(self._param, name) > 0)

    def is_due(self, name: str, iteration: int) -> bool:
        return self.repeats(name) and self.periods(name, iteration) > self.periods(
            name, iteration - 1
        )

    def _epochs(self, name: str) -> float:
        """0 if the setting is in iterations, as it is once a script has set that field."""
        return 0 if self._param.HasField(name) else getattr(self._param, IN_EPOCHS[name])

    def _moment(self, name: str) -> int:
        epochs = self._epochs(name)
        return self._after(epochs) if epochs else getattr(self._param, name)

    def _after(self, epochs: float) -> int:
        return self._start + math.ceil(self._iterations(epochs))

    def _iterations(self, epochs: float) -> Fraction:
        if self._batches is None:
            raise UsageError(
                "this solver was built to count in iterations, and cannot change to epochs",
                hint="write the setting in its file",
            )
        return Fraction(repr(epochs)) * self._batches / self._param.iter_size  # 0.1 is a tenth
