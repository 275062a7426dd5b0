"""What the commands that work through a data set share."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

import click

from caffelike.cli.output import echo

T = TypeVar("T")
BACKEND = click.Choice(["lmdb", "leveldb"], case_sensitive=False)
_SECONDS_BETWEEN_LINES = 5


def with_progress(items: Iterable[T], total: int | None, unit: str) -> Iterator[T]:
    """Pass items through, with a bar on a terminal and a line now and then in a pipe."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import track

        yield from track(items, unit.capitalize(), total, console=Console(stderr=True))
        return
    last_line = time.monotonic()
    for count, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            echo(f"Processed {count}{f' of {total}' if total else ''} {unit}.", err=True)
            last_line = time.monotonic()
