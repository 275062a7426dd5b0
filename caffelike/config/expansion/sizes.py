"""What can be told of blocks before any is written out: their cycles, and their least size."""

from __future__ import annotations

from dataclasses import replace

from caffelike.config.expansion.budget import TooLarge
from caffelike.config.expansion.definitions import Definition, Entry, Namespace
from caffelike.config.expansion.values import number_in
from caffelike.config.limits import MAX_USE_DEPTH
from caffelike.config.tree import Scalar
from caffelike.diagnostics import ConfigError, Span, Use


def cycle_error(names: list[str], at: Span) -> ConfigError:
    message = f"the block `{names[-1]}` uses itself: {' -> '.join(names)}"
    return ConfigError(message, code="cycle", at=at, hint="`repeat` writes a block several times")


def too_deep(at: Span) -> TooLarge:
    return TooLarge(f"blocks and groups are nested more than {MAX_USE_DEPTH} deep", at=at)


class LeastSizes:
    """Lower bounds on the entries that blocks expand to, whatever their arguments are."""

    def __init__(self) -> None:
        self._sizes: dict[Definition, int] = {}
        self._open: list[Definition] = []

    def of_block(self, block: Definition, use: Use | None = None, depth: int = 0) -> int:
        if block not in self._sizes:
            self._open.append(block)
            try:
                self._sizes[block] = self.of_entries(block.body, block.namespace, use, depth)
            finally:
                self._open.pop()
        return self._sizes[block]

    def of_entries(
        self, entries: list[Entry], namespace: Namespace, use: Use | None = None, depth: int = 0
    ) -> int:
        return sum(_rounds(it) * self._of_round(it, namespace, use, depth) for it in entries)

    def _of_round(self, entry: Entry, namespace: Namespace, use: Use | None, depth: int) -> int:
        written = entry.keys["use"].value if "use" in entry.keys else None
        at = replace(entry.site, use=use)
        if depth > MAX_USE_DEPTH:
            raise too_deep(at)
        inner = self.of_entries(entry.body or [], namespace, use, depth + 1)
        if (
            isinstance(written, Scalar)
            and len(found := namespace.blocks.get(written.text, [])) == 1
        ):
            block = found[0]
            if block in self._open:
                around = self._open[self._open.index(block) :]
                raise cycle_error([item.name for item in (*around, block)], at)
            inner = self.of_block(block, Use(at, block=block.name), depth + 1)
        return 1 if "if" in entry.keys else 1 + inner


def _rounds(entry: Entry) -> int:
    if entry.repeat is None:
        return 1
    count = number_in(entry.repeat.over.value)
    return max(count, 0) if isinstance(count, int) else 0
