"""The records of a LevelDB, by number."""

from __future__ import annotations

import array
import contextlib
import itertools
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import DataError, FileError
from caffelike.process.extras import require

_READ_ONCE = {"verify_checksums": True, "fill_cache": False}


class LevelDbReader:
    """LevelDB locks and rewrites what it opens, so it is given a private folder of links."""

    def __init__(self, path: Path) -> None:
        self._plyvel = require("plyvel", "leveldb", "Reading a LevelDB")
        self._name, self._path = path, path.absolute()
        self._cursor: tuple[Iterator[bytes], int] | None = None  # and the next record's number
        self._keys: tuple[bytearray, array.array[int]] | None = None  # joined, and their bounds
        self._open()
        with self._reading():
            # The number of records is known only once they have been read to the end.
            self.size: int | None = 0 if next(self._walk(values=False), None) is None else None

    def count(self) -> int:
        return len(self._index()[1]) - 1

    def run(self, start: int, count: int) -> list[bytes]:
        """Consecutive records, fewer than `count` where the database ends."""
        with self._reading():
            # A read that is cut off by an error must leave no half-moved cursor behind.
            cursor, self._cursor = self._cursor, None
            items, number = cursor if cursor and cursor[1] <= start else (self._walk(True), 0)
            number += sum(1 for _ in itertools.islice(items, start - number))
            found = list(itertools.islice(items, count))
        if len(found) < count:
            self.size = number + len(found)
        else:
            self._cursor = items, start + count
        return found

    def values(self, numbers: NDArray[np.intp]) -> list[bytes]:
        """Records in any order. The first call reads all keys into memory."""
        keys, bounds = self._index()
        wanted = [bytes(keys[bounds[number] : bounds[number + 1]]) for number in numbers.tolist()]
        with self._reading():
            return [self._db.get(key, b"", **_READ_ONCE) for key in wanted]

    def key(self, number: int) -> bytes:
        with self._reading():
            return next(itertools.islice(self._walk(values=False), number, None), b"")

    def _index(self) -> tuple[bytearray, array.array[int]]:
        if self._keys is None:
            keys, bounds = bytearray(), array.array("q", [0])
            with self._reading():
                for key in self._walk(values=False):
                    keys += key
                    bounds.append(len(keys))
            self._keys, self.size = (keys, bounds), len(bounds) - 1
        return self._keys

    def _walk(self, values: bool) -> Iterator[bytes]:
        items: Iterator[bytes] = self._db.iterator(
            include_key=not values, include_value=values, **_READ_ONCE
        )
        return items

    def _open(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="caffelike-leveldb-"))
        opened: list[Any] = []
        weakref.finalize(self, _discard, opened, folder, os.getpid())
        with _without_writers(self._path):
            for file in self._path.iterdir():
                if file.suffix in (".ldb", ".sst"):
                    (folder / file.name).symlink_to(file)
                elif file.suffix == ".log" or file.name.startswith(("CURRENT", "MANIFEST-")):
                    shutil.copyfile(file, folder / file.name)
            try:
                self._db = self._plyvel.DB(str(folder), paranoid_checks=True, max_open_files=100)
            except self._plyvel.Error as error:
                reason = _reason(error).replace(str(folder), str(self._name))
                raise FileError(f"cannot open the LevelDB `{self._name}`: {reason}") from None
        opened.append(self._db)
        self._cursor, self._pid = None, os.getpid()

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        if self._pid != os.getpid():
            self._open()
        try:
            yield
        except self._plyvel.Error as error:
            raise DataError(f"the LevelDB `{self._name}` is damaged: {_reason(error)}") from None


@contextlib.contextmanager
def _without_writers(path: Path) -> Iterator[None]:
    import fcntl

    with contextlib.ExitStack() as stack:
        try:
            lock = stack.enter_context((path / "LOCK").open("rb"))
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileError(f"another program has the LevelDB `{path}` open") from None
        except OSError:
            pass  # a copy without its lock file, or a file system without locks
        yield


def _discard(opened: list[Any], folder: Path, owner: int) -> None:
    if owner == os.getpid():
        for db in opened:
            db.close()
        shutil.rmtree(folder, ignore_errors=True)


def _reason(error: Exception) -> str:
    detail = error.args[0] if error.args else error
    return detail.decode(errors="replace") if isinstance(detail, bytes) else str(error)
