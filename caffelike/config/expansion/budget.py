"""Counting the work of an expansion, so that a few lines cannot ask for an endless one."""

from __future__ import annotations

from caffelike.config.limits import MAX_ENTRIES, MAX_STEPS
from caffelike.diagnostics import ConfigError, Span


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
            message = f"expanding the config takes more than {MAX_STEPS:,} steps"
            raise TooLarge(message, at=at, hint="a step is one value or one operator")

    def foresee(self, entries: int, at: Span) -> None:
        if self.entries + entries > MAX_ENTRIES:
            raise _too_many(at)

    def foresee_repeat(self, count: int, rounds_around: int, at: Span) -> None:
        if max(self.entries + count, count * rounds_around) > MAX_ENTRIES:
            raise _too_many(at)

    def enter(self, at: Span) -> None:
        self.foresee(1, at)
        self.entries += 1


def _too_many(at: Span) -> TooLarge:
    message = f"the net expands to more than {MAX_ENTRIES:,} layers, uses and groups"
    return TooLarge(message, at=at, hint="the counts of nested repeats multiply")
