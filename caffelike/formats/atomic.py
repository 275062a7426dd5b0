"""Writing a file so that its name never shows a part of it."""

from __future__ import annotations

import contextlib
import errno
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path

from caffelike.config import StrPath
from caffelike.diagnostics import DISK_FULL, FileError

PARTIAL_SUFFIX = ".partial"


@contextlib.contextmanager
def atomic_write(path: StrPath) -> Iterator[Path]:
    """Yield a temporary path to write. It takes the place of `path` once it is whole and synced.

    On any failure `path` is left as it was. A killed process leaves a hidden `*.partial` file.
    """
    try:
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            yield Path(path)  # a pipe or a device, which must not be replaced
            return
        target = Path(os.path.realpath(path))
        temporary = target.parent / f".{target.name[:60]}.{secrets.token_hex(4)}{PARTIAL_SUFFIX}"
        temporary.touch(exist_ok=False)
        try:
            yield temporary
            _sync(temporary, os.O_RDWR)
            if target.exists():
                temporary.chmod(target.stat().st_mode & 0o777)
            os.replace(temporary, target)
        finally:
            temporary.unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # not every file system can sync a folder
            _sync(target.parent, os.O_RDONLY)
    except OSError as error:
        raise write_error(path, error) from error


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def check_room(folder: Path, size: int) -> None:
    """Raise OSError if that many bytes do not fit, for libraries that crash on a full disk."""
    try:
        with tempfile.TemporaryFile(dir=folder) as probe:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(probe.fileno(), 0, size)
            else:
                probe.write(bytes(size))
    except OSError as error:
        if error.errno in DISK_FULL:  # any other trouble is for the real write to meet
            raise


def write_error(path: StrPath, error: OSError) -> FileError:
    """Why a file could not be written, in the user's terms."""
    start = f"cannot write `{os.fspath(path)}`"
    if error.errno in DISK_FULL:
        return FileError(
            f"{start}: the disk is full ({os.strerror(error.errno)})",
            code="disk-full",
            hint="files that were saved earlier are untouched",
        )
    if error.errno == errno.ENOENT:
        return FileError(f"{start}: the folder `{Path(path).parent}` does not exist")
    return FileError(f"{start}: {os.strerror(error.errno) if error.errno else error}")
