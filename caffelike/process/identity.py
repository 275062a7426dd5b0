"""Naming this process in a file, so that others can tell whether it has ended."""

from __future__ import annotations

import contextlib
import ctypes
import os
import platform
import sys
import zlib
from dataclasses import dataclass

_ACCESS_DENIED, _QUERY_LIMITED_INFORMATION, _STILL_ACTIVE = 5, 0x1000, 259  # Windows' numbers


@dataclass(frozen=True)
class Process:
    """`machine` is eight hex digits that stand for where `pid` has its meaning."""

    machine: str
    pid: int

    @classmethod
    def current(cls) -> Process:
        place = platform.node()
        with contextlib.suppress(OSError):  # containers may share a name, but not their pids
            place += os.readlink("/proc/self/ns/pid")
        return cls(f"{zlib.crc32(os.fsencode(place)):08x}", os.getpid())

    def is_running(self) -> bool | None:
        """None for a process of another machine."""
        return _exists(self.pid) if self.machine == Process.current().machine else None


def _exists(pid: int) -> bool:
    if sys.platform == "win32":  # where `os.kill` kills, whatever the signal
        kernel, status = ctypes.WinDLL("kernel32", use_last_error=True), ctypes.c_ulong()
        if not (handle := kernel.OpenProcess(_QUERY_LIMITED_INFORMATION, False, pid)):
            return ctypes.get_last_error() == _ACCESS_DENIED
        kernel.GetExitCodeProcess(handle, ctypes.byref(status))
        kernel.CloseHandle(handle)
        return status.value == _STILL_ACTIVE
    try:
        os.kill(pid, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass  # another user's
    return True
