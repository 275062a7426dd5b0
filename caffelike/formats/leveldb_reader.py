"""The records of a LevelDB, by number."""

from __future__ import annotations

import array
import contextlib
import itertools
import os
import shutil
import struct
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import DataError, FileError
from caffelike.formats import wire
from caffelike.formats.opened_file import COPIED_WHOLE, Stamp, changed_error, stamp_of
from caffelike.process.extras import require

_READ_ONCE = {"verify_checksums": True, "fill_cache": False}
_TABLES, _CHECKED_AT_ONCE = (".ldb", ".sst"), 48
_LOG_BLOCK, _FRAGMENT, _ENDS_RECORD = 1 << 15, struct.Struct("<4xHB"), (1, 4)
_COMPARATOR, _NEXT_FILE = b"\x01", b"\x03"
_LEADING_TAGS = (_COMPARATOR, b"\x02", b"\x09", _NEXT_FILE)  # between them, two logs' numbers


class LevelDbReader:
    """LevelDB locks and rewrites what it opens, so it is given a private folder.

    That holds a copy of a small database, and links to the tables of a large one.
    """

    def __init__(self, path: Path) -> None:
        self._plyvel = require("plyvel", "leveldb", "Reading a LevelDB")
        self._name, self._path = path, path.absolute()
        self._cursor: tuple[Iterator[bytes], int] | None = None  # and the next record's number
        self._keys: tuple[bytearray, array.array[int]] | None = None  # joined, and their bounds
        self._stamps: dict[Path, Stamp | None] = {}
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
        """A new iterator, in place of the last one of its kind."""
        kind = "values" if values else "keys"
        if last := self._opened.pop(kind, None):
            last.close()
        items: Iterator[bytes] = self._db.iterator(
            include_key=not values, include_value=values, **_READ_ONCE
        )
        self._opened[kind] = items
        return items

    def _open(self) -> None:
        folder = Path(tempfile.mkdtemp(prefix="caffelike-leveldb-"))
        # An iterator that the garbage collector frees after its database ends the process.
        self._opened: dict[str, Any] = {}
        weakref.finalize(self, _discard, self._opened, folder, os.getpid())
        with _without_writers(self._path):
            self._fill(folder)
            try:
                self._db = self._plyvel.DB(str(folder), paranoid_checks=True, max_open_files=100)
            except self._plyvel.Error as error:
                reason = _reason(error).replace(str(folder), str(self._name))
                raise FileError(f"cannot open the LevelDB `{self._name}`: {reason}") from None
        self._opened["database"] = self._db
        self._cursor, self._pid = None, os.getpid()

    def _fill(self, folder: Path) -> None:
        stamps = {
            file: stamp_of(file)
            for file in self._path.iterdir()
            if file.suffix in (*_TABLES, ".log") or file.name.startswith(("CURRENT", "MANIFEST-"))
        }
        self._stamps = self._stamps or stamps  # a forked process must find the same database
        is_small = sum(stamp.size for stamp in stamps.values() if stamp) <= COPIED_WHOLE
        # A writer that stopped leaves tables whose numbers are still free. LevelDB gives those
        # to new files, and would write through a link.
        free = 0 if is_small else _first_free_number(self._path)
        tables = (file for file in stamps if file.suffix in _TABLES and file.stem.isdecimal())
        linked = {file for file in tables if int(file.stem) < free}
        self._links = _Links(self._name, {str(file): stamps[file] for file in linked})
        for file in stamps:
            if file in linked:
                (folder / file.name).symlink_to(file)
            else:
                shutil.copyfile(file, folder / file.name)
        if {file: stamp_of(file) for file in stamps} != self._stamps:
            raise changed_error(self._name)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        if self._pid != os.getpid():
            try:
                self._open()
            except OSError:
                raise changed_error(self._name) from None
        self._links.check()  # LevelDB maps its tables, and would die on one that has shrunk
        try:
            yield
        except self._plyvel.Error as error:
            self._links.check(everything=True)
            raise DataError(f"the LevelDB `{self._name}` is damaged: {_reason(error)}") from None
        self._links.check_folder()


class _Links:
    """Watches the tables that are read where they lie, of which there may be many thousands.

    LevelDB never rewrites a table: it makes and deletes files, which shows in the folder's time.
    Only other programs change one in place, and for that the tables are looked at in turn.
    """

    def __init__(self, name: Path, stamps: dict[str, Stamp | None]) -> None:
        self._name, self._stamps, self._turns = name, stamps, itertools.cycle(stamps)
        self._folder = name.absolute()
        self._folder_stamp = stamp_of(self._folder)
        self._is_changed = False

    def check(self, everything: bool = False) -> None:
        count = len(self._stamps) if everything else min(len(self._stamps), _CHECKED_AT_ONCE)
        files = itertools.islice(self._turns, count)
        self._is_changed |= any(stamp_of(file) != self._stamps[file] for file in files)
        if self._is_changed:
            raise changed_error(self._name)

    def check_folder(self) -> None:
        if self._stamps and (stamp := stamp_of(self._folder)) != self._folder_stamp:
            self.check(everything=True)
            self._folder_stamp = stamp


def _first_free_number(path: Path) -> int:
    """The next file's number, from the last of the manifest's edits that gives it."""
    name = os.fsdecode((path / "CURRENT").read_bytes().strip())
    free = 0
    for edit in _log_records((path / name).read_bytes()):
        with contextlib.suppress(wire.Malformed):  # LevelDB will say what is damaged
            position = 0
            while (tag := edit[position : position + 1].tobytes()) in _LEADING_TAGS:
                value, position = wire.read_varint(edit, position + 1)
                position += value if tag == _COMPARATOR else 0
                free = value if tag == _NEXT_FILE else free
    return free


def _log_records(log: bytes) -> Iterator[memoryview]:
    """A log's blocks hold fragments: a checksum, a length, a kind and a part of a record."""
    record = b""
    for start in range(0, len(log), _LOG_BLOCK):
        block, position = log[start : start + _LOG_BLOCK], 0
        while position + _FRAGMENT.size <= len(block):
            length, kind = _FRAGMENT.unpack_from(block, position)
            position += _FRAGMENT.size + length
            record += block[position - length : position]
            if kind in _ENDS_RECORD and position <= len(block):
                yield memoryview(record)
                record = b""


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


def _discard(opened: dict[str, Any], folder: Path, owner: int) -> None:
    if owner == os.getpid():
        for item in reversed(opened.values()):
            item.close()
        shutil.rmtree(folder, ignore_errors=True)


def _reason(error: Exception) -> str:
    detail = error.args[0] if error.args else error
    return detail.decode(errors="replace") if isinstance(detail, bytes) else str(error)
