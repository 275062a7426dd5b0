"""A lock file that only a living process can hold."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import json
import os
import platform
import sys
import threading
import time
import weakref
from pathlib import Path

from caffelike.process.identity import Process
from caffelike.process.interrupts import uninterrupted

# Where the file system has no locks, the holder touches the file to show that it lives.
_HEARTBEAT_SECONDS, _SILENT_SECONDS = 10, 60
_LOCKED_BYTE = 1 << 20  # Windows keeps readers off a locked range, so it lies beyond the text


class LockedError(Exception):
    """Another process holds the lock. The message says which."""


class Lock:
    """Held until the last reference to it goes, or the process ends. See `acquire`."""

    def __init__(self, path: Path, descriptor: int, needs_heartbeat: bool) -> None:
        self._descriptor, released = descriptor, threading.Event()
        self._release = weakref.finalize(self, _release, path, descriptor, released)
        owner = dataclasses.asdict(Process.current()) | {"host": platform.node()}
        os.ftruncate(descriptor, 0)
        os.write(descriptor, json.dumps(owner).encode())
        if needs_heartbeat:
            threading.Thread(target=_beat, args=(path, released), daemon=True).start()

    def leave_to_parent(self) -> None:
        """In a forked child, which must neither remove the lock nor keep it after its parent."""
        if self._release.detach():
            os.close(self._descriptor)


_held: weakref.WeakValueDictionary[Path, Lock] = weakref.WeakValueDictionary()


def acquire(path: Path) -> Lock:
    """Take the lock, or raise `LockedError`. All callers in one process share it."""
    path = Path(os.path.realpath(path))
    with uninterrupted():
        lock = _held.get(path) if path.exists() else None
        while lock is None:
            lock = _try_once(path)
        _held[path] = lock
    return lock


def _try_once(path: Path) -> Lock | None:
    """None if the file went away meanwhile, or was a dead holder's and had to go."""
    try:
        descriptor, is_new = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666), True
    except FileExistsError:
        try:
            descriptor, is_new = os.open(path, os.O_RDWR), False
        except FileNotFoundError:
            if path.is_symlink():
                raise
            return None
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(os.close, descriptor)
        is_locked = _lock(descriptor)
        if not _is_named(descriptor, path):
            return None
        if is_locked or (is_locked is None and is_new):
            cleanup.pop_all()
            return Lock(path, descriptor, needs_heartbeat=not is_locked)
        holder, name = _read_holder(descriptor)
        if is_locked is False or _seems_alive(holder, descriptor):
            raise LockedError(name)
    path.unlink(missing_ok=True)
    return None


def _lock(descriptor: int) -> bool | None:
    """Whether the system gave the lock, or None on a file system without locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, _LOCKED_BYTE, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return False if error.errno in (errno.EAGAIN, errno.EACCES) else None
    finally:
        os.lseek(descriptor, 0, os.SEEK_SET)
    return True


def _is_named(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def _read_holder(descriptor: int) -> tuple[Process | None, str]:
    try:
        owner = json.loads(os.read(descriptor, 1000))
        holder = Process(owner["machine"], int(owner["pid"]))
        return holder, f"process {holder.pid} on {owner['host']}"
    except (OSError, ValueError, LookupError, TypeError):
        return None, "another process"


def _seems_alive(holder: Process | None, descriptor: int) -> bool:
    if holder and (is_running := holder.is_running()) is not None:
        return is_running and holder != Process.current()  # else its pid was given out again
    return time.time() - os.fstat(descriptor).st_mtime < _SILENT_SECONDS


def _beat(path: Path, released: threading.Event) -> None:
    while not released.wait(_HEARTBEAT_SECONDS):
        with contextlib.suppress(OSError):
            os.utime(path)


def _release(path: Path, descriptor: int, released: threading.Event) -> None:
    released.set()
    # Once it is closed it may be another's, but Windows removes no file that anybody has open.
    with contextlib.suppress(OSError):
        if sys.platform != "win32" and _is_named(descriptor, path):
            path.unlink()
    with contextlib.suppress(OSError):
        os.close(descriptor)
        if sys.platform == "win32":
            path.unlink()


def _leave_all_to_parent() -> None:
    for lock in list(_held.values()):
        lock.leave_to_parent()
    _held.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_all_to_parent)
