"""Decoding on several threads. The decoders and Pillow release the GIL while they work."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_THREADS = 8


def default_threads(workers: int = 1) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(_MOST_THREADS, (cores or 1) // workers))


def in_parallel(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> list[Result]:
    """The results in order, or the first item's error. The caller is one of the threads.

    Unlike a pool's, these threads end with the call, so a fork or an exit never meets idle ones.
    """
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}
    waiting = list(range(len(items)))[::-1]

    def serve() -> None:
        while not errors:
            try:
                index = waiting.pop()
            except IndexError:
                return
            try:
                results[index] = work(items[index])
            except Exception as error:
                errors[index] = error

    helpers = []
    try:
        for _ in range(min(threads, len(items)) - 1):
            helper = threading.Thread(target=serve, name="decoding")
            helper.start()
            helpers.append(helper)
        serve()
    finally:
        waiting.clear()
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]
