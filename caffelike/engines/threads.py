"""How many threads CPU work uses."""

from __future__ import annotations

import contextlib
import math
import operator
import os
from pathlib import Path

from caffelike.diagnostics import UsageError

_chosen: int | None = None


def set_num_threads(count: int) -> None:
    """Set the number of CPU threads for the nets that are made from now on."""
    global _chosen
    if operator.index(count) < 1:
        raise UsageError(f"the number of threads must be at least 1, not {count}")
    _chosen = operator.index(count)


def get_num_threads() -> int:
    """What `set_num_threads` chose, else OMP_NUM_THREADS, else the CPUs the process may use."""
    return stated_threads() or usable_cpus()


def stated_threads() -> int | None:
    stated = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return _chosen or (int(stated) if stated.isdecimal() else 0) or None


def usable_cpus() -> int:
    has_affinity = hasattr(os, "sched_getaffinity")
    count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container's quota, if there is one
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        count = min(count, math.ceil(int(quota) / int(period)))
    return count
