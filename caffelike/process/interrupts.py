"""Choosing where a signal may raise. Its handler runs between any two instructions."""

from __future__ import annotations

import contextlib
import importlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, NoReturn


def _signals(*names: str) -> list[signal.Signals]:
    return [getattr(signal, name) for name in names if hasattr(signal, name)]


_TERMINATING = _signals("SIGTERM", "SIGHUP", "SIGBREAK")
_INTERRUPTING = [*_signals("SIGINT", "SIGALRM"), *_TERMINATING]
# Every update swaps handlers, and `signal` spends most of its time on trying to make enums of them.
_plain = importlib.import_module("_signal")


def _receives_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C, and the handlers of signals like it, until the block has ended.

    Blocking the signals would not do: another thread would take them, and the interpreter would
    still run their handlers in this one.
    """
    handlers: dict[int, Any] = {}
    arrived: dict[int, FrameType | None] = {}
    is_over = False

    def put_off(number: int, frame: FrameType | None) -> None:
        if is_over:  # another signal raised before this one had its handler back
            handlers[number](number, frame)
        else:
            arrived[number] = frame

    try:
        for number in _INTERRUPTING if _receives_signals() else ():
            if callable(handler := _plain.getsignal(number)):
                handlers[number] = handler
                _plain.signal(number, put_off)
        yield
    finally:
        is_over = True
        for held, handler in handlers.items():
            _plain.signal(held, handler)
        for held, frame in arrived.items():
            handlers[held](held, frame)


@contextlib.contextmanager
def exiting_on_termination() -> Iterator[None]:
    """Let a signal that would end the process on the spot run its clean-ups first."""

    def leave(number: int, frame: FrameType | None) -> NoReturn:
        raise SystemExit(128 + number)  # the status that a shell shows for a death by that signal

    numbers = _TERMINATING if _receives_signals() else ()
    unhandled = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    try:
        for number in unhandled:
            signal.signal(number, leave)
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
