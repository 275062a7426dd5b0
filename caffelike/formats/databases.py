"""Reading LMDB and LevelDB databases. Reading never changes one, and any number may read it."""

from __future__ import annotations

import array
import contextlib
import itertools
import os
import shutil
import tempfile
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, MutableMapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from caffelike.diagnostics import DataError, FileError, MissingFileError
from caffelike.extras import require

Backend = Literal["lmdb", "leveldb"]
BACKEND_NAMES: dict[Backend, str] = {"lmdb": "LMDB", "leveldb": "LevelDB"}


def backend_of(path: Path) -> Backend:
    """The kind of database, told from its files."""
    if not os.path.exists(path):
        raise MissingFileError(f"cannot find the database `{path}`")
    if os.path.isfile(path) or os.path.isfile(path / "data.mdb"):
        return "lmdb"
    if os.path.isfile(path / "CURRENT"):
        return "leveldb"
    if not os.access(path, os.R_OK | os.X_OK):
        raise FileError(f"cannot read the database `{path}`: Permission denied")
    raise FileError(
        f"`{path}` is not a database",
        hint="an LMDB is a folder with `data.mdb`, and a LevelDB one with `CURRENT`",
    )


class _Store(ABC):
    """An open database, which closes when the last reader lets go of it."""

    error: type[Exception]  # what its library raises
    size: int | None = None

    @abstractmethod
    def walk(self, key: bytes | None, values: bool) -> Iterator[bytes]:
        """The keys or the values in key order, from a key or from the first."""

    @abstractmethod
    def get(self, keys: Iterable[bytes]) -> list[bytes]: ...


class _Lmdb(_Store):
    # The library opens a file only once in a process, so readers share the environment.
    _opened: ClassVar[MutableMapping[tuple[int, int], _Lmdb]] = weakref.WeakValueDictionary()
    _opening = threading.Lock()

    @classmethod
    def open(cls, path: Path) -> _Lmdb:
        file = path / "data.mdb" if path.is_dir() else path
        status = file.stat()
        identity = (status.st_dev, status.st_ino)
        with cls._opening:
            store = cls._opened.get(identity)
            if store is None:
                store = cls._opened[identity] = cls(file, status.st_size)
        return store

    def __init__(self, file: Path, file_size: int) -> None:
        import lmdb

        self.error = lmdb.Error
        if not file_size:
            raise FileError(f"the database `{file}` is an empty file")
        try:
            self._env = lmdb.open(str(file), subdir=False, readonly=True, lock=False)
        except lmdb.Error as error:
            is_open = "already open" in str(error)
            raise FileError(
                f"cannot open the LMDB `{file}`: {str(error).removeprefix(f'{file}: ')}",
                hint="call `close()` on the environment from `lmdb.open`" if is_open else None,
            ) from None
        statistics = self._env.stat()
        self.size = statistics["entries"]
        # Touching a mapped page beyond the end of the file would kill the process.
        needed = (self._env.info()["last_pgno"] + 1) * statistics["psize"]
        if file_size < needed:
            self._env.close()
            raise FileError(f"the LMDB `{file}` is cut short: it has {file_size} of {needed} bytes")

    def walk(self, key: bytes | None, values: bool) -> Iterator[bytes]:
        cursor = self._env.begin().cursor()
        found = cursor.first() if key is None else cursor.set_range(key)
        return cursor.iternext(keys=not values, values=values) if found else iter(())

    def get(self, keys: Iterable[bytes]) -> list[bytes]:
        with self._env.begin() as transaction:
            return [transaction.get(key, b"") for key in keys]


class _LevelDb(_Store):
    """LevelDB locks and rewrites what it opens, so it gets a private folder of links instead."""

    def __init__(self, path: Path) -> None:
        plyvel = require("plyvel", "leveldb", "Reading a LevelDB")
        self.error = plyvel.Error
        folder = Path(tempfile.mkdtemp(prefix="caffelike-leveldb-"))
        opened: list[Any] = []
        weakref.finalize(self, self._discard, opened, folder, os.getpid())
        with self._without_writers(path):
            for file in path.absolute().iterdir():
                if file.suffix in (".ldb", ".sst"):
                    (folder / file.name).symlink_to(file)
                elif file.suffix == ".log" or file.name.startswith(("CURRENT", "MANIFEST-")):
                    shutil.copyfile(file, folder / file.name)
            try:
                self._db = plyvel.DB(str(folder), paranoid_checks=True, max_open_files=100)
            except plyvel.Error as error:
                reason = _reason(error).replace(str(folder), str(path))
                raise FileError(f"cannot open the LevelDB `{path}`: {reason}") from None
        opened.append(self._db)

    @staticmethod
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

    @staticmethod
    def _discard(opened: list[Any], folder: Path, owner: int) -> None:
        if owner == os.getpid():
            for db in opened:
                db.close()
            shutil.rmtree(folder, ignore_errors=True)

    def walk(self, key: bytes | None, values: bool) -> Iterator[bytes]:
        items: Iterator[bytes] = self._db.iterator(
            start=key,
            include_key=not values,
            include_value=values,
            verify_checksums=True,
            fill_cache=False,
        )
        return items

    def get(self, keys: Iterable[bytes]) -> list[bytes]:
        return [self._db.get(key, b"", verify_checksums=True, fill_cache=False) for key in keys]


def _reason(error: Exception) -> str:
    detail = error.args[0] if error.args else error
    return detail.decode(errors="replace") if isinstance(detail, bytes) else str(error)


class Database:
    """The values of a database, numbered in key order. One thread may use it at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.backend = path, backend_of(path)
        self._absolute = path.absolute()
        self._store = self._open()
        self._pid = os.getpid()
        self._cursor: tuple[Iterator[bytes], int] | None = None  # and the next record's number
        self._keys: tuple[bytearray, array.array[int]] | None = None  # joined, and their bounds
        with self._reading() as store:
            if next(store.walk(None, values=False), None) is None:
                raise FileError(f"the database `{path}` has no records")

    @property
    def known_size(self) -> int | None:
        """The number of records. A LevelDB tells it only once it was read to its end."""
        return self._store.size

    def __len__(self) -> int:
        return self.known_size or len(self._index()[1]) - 1

    def __iter__(self) -> Iterator[bytes]:
        with self._reading() as store:
            yield from store.walk(None, values=True)

    def run(self, start: int, count: int) -> list[bytes]:
        """Consecutive records, going on from the first one after the last."""
        # A read that is cut off by an error or a fork must leave no half-moved cursor behind.
        with self._reading() as store:
            cursor, self._cursor = self._cursor, None
            values: list[bytes] = []
            while (missing := count - len(values)) > 0:
                wanted = start + len(values)
                wanted %= store.size or wanted + 1
                if cursor is None or cursor[1] > wanted:
                    cursor = store.walk(None, values=True), 0
                    if self.backend == "lmdb" and wanted:
                        # LMDB keeps keys apart from large values, which this leaves on disk.
                        cursor = store.walk(self._key(wanted), values=True), wanted
                items, number = cursor
                number += sum(1 for _ in itertools.islice(items, wanted - number))
                found = list(itertools.islice(items, missing))
                values += found
                cursor = items, number + len(found)
                if len(found) < missing:
                    self._reached_end(cursor[1])
                    cursor = None
            self._cursor = cursor
        return values

    def pick(self, numbers: Iterable[int]) -> list[bytes]:
        """Records in any order. The first call reads all keys into memory."""
        keys, bounds = self._index()
        with self._reading() as store:
            return store.get([bytes(keys[bounds[n] : bounds[n + 1]]) for n in numbers])

    def bad_record(self, number: int, reason: str) -> DataError:
        """An error that names a record by its key. `reason` continues the sentence."""
        with self._reading():
            key = self._key(number % (self.known_size or number + 1))
        shown = key.decode(errors="backslashreplace")
        shown = shown if shown.isprintable() else repr(key)[2:-1]
        return DataError(f"the record `{shown}` of `{self.path}` {reason}", code="bad-record")

    def _key(self, number: int) -> bytes:
        return next(itertools.islice(self._store.walk(None, values=False), number, None), b"")

    def _reached_end(self, size: int) -> None:
        if not size or self.known_size not in (None, size):
            raise DataError(
                f"the database `{self.path}` ends after {size} of its {self.known_size} records",
                hint="it is damaged, or was changed while it was being read",
            )
        self._store.size = size

    def _index(self) -> tuple[bytearray, array.array[int]]:
        if self._keys is None:
            keys, bounds = bytearray(), array.array("q", [0])
            with self._reading() as store:
                for key in store.walk(None, values=False):
                    keys += key
                    bounds.append(len(keys))
            self._reached_end(len(bounds) - 1)
            self._keys = keys, bounds
        return self._keys

    def _open(self) -> _Store:
        try:
            return (_Lmdb.open if self.backend == "lmdb" else _LevelDb)(self._absolute)
        except OSError as error:
            raise FileError(f"cannot open the database `{self.path}`: {error.strerror}") from None

    @contextlib.contextmanager
    def _reading(self) -> Iterator[_Store]:
        if self._pid != os.getpid():
            self._cursor, self._store, self._pid = None, self._open(), os.getpid()
        try:
            yield self._store
        except self._store.error as error:
            raise DataError(f"the database `{self.path}` is damaged: {_reason(error)}") from None
