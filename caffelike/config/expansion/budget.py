"""Counting the work of an expansion, so that a few lines cannot ask for an endless one."""

from __future__ import annotations

from collections.abc import Iterator

from caffelike.config.limits import MAX_ENTRIES, MAX_STEPS, MAX_VALUE_STEPS
from caffelike.diagnostics import ConfigError, Span

_STEP_HINT = "a step is one value or one operator"
_FAIR_SAMPLE = 1 / 50  # of a limit: what a repeat may use before its further rounds are foretold


class TooLarge(ConfigError):
    """A limit is passed, which ends the whole expansion."""

    default_code = "too-large"


class Budget:
    """`entries` are layers, uses and groups, even if left out. `steps` are values and operators."""

    def __init__(self) -> None:
        self.entries = 0
        self.steps = 0
        self.depth = 0  # of the expression being worked out, through the variables that it reads

    def spend(self, steps: int, at: Span) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise _too_long(at)

    def check_value(self, steps_before: int, at: Span) -> None:
        if self.steps - steps_before > MAX_VALUE_STEPS:
            message = f"this one value takes more than {MAX_VALUE_STEPS:,} steps"
            raise TooLarge(message, at=at, hint=_STEP_HINT)

    def foresee(self, entries: int, at: Span) -> None:
        if self.entries + entries > MAX_ENTRIES:
            raise _too_many(at)

    def enter(self, at: Span) -> None:
        self.foresee(1, at)
        self.entries += 1

    def rounds(self, count: int, rounds_around: int, at: Span) -> Iterator[int]:
        """The indices of a repeat, which is refused as soon as it is plain that it cannot fit."""
        if max(self.entries + count, count * rounds_around) > MAX_ENTRIES:
            raise _too_many(at)
        first_entries, first_steps = self.entries, self.steps
        least_entries, least_steps = MAX_ENTRIES, MAX_STEPS
        for index in range(count):
            entries, steps = self.entries, self.steps
            yield index
            least_entries = min(least_entries, self.entries - entries)
            least_steps = min(least_steps, self.steps - steps)
            used = (
                (self.entries - first_entries) / MAX_ENTRIES,
                (self.steps - first_steps) / MAX_STEPS,
            )
            if index >= 2 and max(used) > _FAIR_SAMPLE:
                self.foresee(least_entries * (count - index - 1), at)
                if self.steps + least_steps * (count - index - 1) > MAX_STEPS:
                    raise _too_long(at)


def _too_many(at: Span) -> TooLarge:
    message = f"the net expands to more than {MAX_ENTRIES:,} layers, uses and groups"
    return TooLarge(message, at=at, hint="the counts of nested repeats multiply")


def _too_long(at: Span) -> TooLarge:
    message = f"expanding the config takes more than {MAX_STEPS:,} steps"
    return TooLarge(message, at=at, hint=_STEP_HINT)
