"""pycaffe's small tools: the log, the timer, and its questions about NCCL."""

from __future__ import annotations

import logging
import os
import time
from typing import NoReturn

from caffelike.diagnostics import EngineError
from caffelike.engines import create_engine

_LOGGER = logging.getLogger("caffelike")
_GLOG_LEVELS = (logging.INFO, logging.WARNING, logging.ERROR, logging.CRITICAL)
_GLOG_LINE = (
    "%(levelname).1s%(asctime)s.%(msecs)03d000 %(process)5d %(filename)s:%(lineno)d] %(message)s"
)


class _CaffeLog(logging.StreamHandler):  # type: ignore[type-arg]
    """Lines as in Caffe's log. Scripts set GLOG_minloglevel late, so it is read for each."""

    def __init__(self, least: int | None) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter(_GLOG_LINE, "%m%d %H:%M:%S"))
        self._least = least

    def filter(self, record: logging.LogRecord) -> bool:
        stated = os.environ.get("GLOG_minloglevel", "")  # noqa: SIM112
        least = self._least if self._least is not None else int(stated) if stated.isdecimal() else 0
        return record.levelno >= _GLOG_LEVELS[min(max(least, 0), 3)]


def init_log(level: int | None = None, stderr: bool = True) -> None:
    """Show the log on stderr from `level` up: 0 progress, 1 warnings, 2 errors.

    The default is GLOG_minloglevel, else 0. There are no log files, so `stderr` changes nothing.
    """
    others = [handler for handler in _LOGGER.handlers if not isinstance(handler, _CaffeLog)]
    _LOGGER.handlers = [*others, _CaffeLog(level)]
    _LOGGER.setLevel(logging.INFO)
    _LOGGER.propagate = False


def log(message: str) -> None:
    """Add a line to the log."""
    _LOGGER.info("%s", message, stacklevel=2)


class Timer:
    """A stopwatch that waits for the default engine's work to finish."""

    def __init__(self) -> None:
        self._engine = create_engine()
        self._started: float | None = None
        self._seconds = 0.0

    def start(self) -> None:
        """Begin a run, unless one is under way."""
        if self._started is None:
            self._started = self._now()

    def stop(self) -> None:
        """End the run."""
        if self._started is not None:
            self._seconds, self._started = self._now() - self._started, None

    @property
    def ms(self) -> float:
        """The milliseconds of the last run. As in Caffe, asking stops the timer."""
        self.stop()
        return self._seconds * 1000

    def _now(self) -> float:
        self._engine.synchronize()
        return time.perf_counter()


def has_nccl() -> bool:
    """Always false: several GPUs train together through `caffelike train --gpu all`."""
    return False


def _no_nccl(*arguments: object) -> NoReturn:
    """Raises an `EngineError`."""
    raise EngineError(
        "caffelike does not use NCCL",
        hint="train on several GPUs with `caffelike train --gpu all`, or under `mpiexec`",
    )


class NCCL:
    """Exists so that scripts can import it; see `has_nccl`."""

    __init__ = _no_nccl
    new_uid = staticmethod(_no_nccl)


def set_multiprocess(enabled: bool) -> None:
    """Changes nothing: workers are always processes of their own."""
