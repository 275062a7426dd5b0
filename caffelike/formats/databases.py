"""Reading LMDB and LevelDB databases. Reading never changes one, and any number may read it."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import DataError, FileError, MissingFileError
from caffelike.formats.leveldb_reader import LevelDbReader
from caffelike.formats.lmdb_reader import LmdbReader

Backend = Literal["lmdb", "leveldb"]
BACKEND_NAMES: dict[Backend, str] = {"lmdb": "LMDB", "leveldb": "LevelDB"}
_RECORDS_AT_ONCE = 32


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


class Database:
    """The values of a database, numbered in key order. One thread may use it at a time."""

    def __init__(self, path: Path) -> None:
        self.path, self.backend = path, backend_of(path)
        self._reader: LmdbReader | LevelDbReader
        try:
            if self.backend == "lmdb":
                self._reader = LmdbReader(path / "data.mdb" if path.is_dir() else path)
            else:
                self._reader = LevelDbReader(path)
        except OSError as error:
            raise FileError(f"cannot open the database `{path}`: {error.strerror}") from None
        if self.known_size == 0:
            raise FileError(f"the database `{path}` has no records")

    @property
    def known_size(self) -> int | None:
        """The number of records. A LevelDB tells it only once it was read to its end."""
        return self._reader.size

    def __len__(self) -> int:
        return self._reader.count()

    def __iter__(self) -> Iterator[bytes]:
        start = 0
        while records := self._reader.run(start, _RECORDS_AT_ONCE):
            yield from records
            start += len(records)

    def run(self, start: int, count: int) -> list[bytes]:
        """Consecutive records, going on from the first one after the last."""
        records: list[bytes] = []
        while len(records) < count:
            records += self._reader.run(self._wrapped(start + len(records)), count - len(records))
        return records

    def pick(self, numbers: NDArray[np.intp]) -> list[bytes]:
        """Records in any order."""
        return self._reader.values(numbers)

    def bad_record(self, number: int, reason: str) -> DataError:
        """An error that names a record by its key. `reason` continues the sentence."""
        key = self._reader.key(self._wrapped(number))
        shown = key.decode(errors="backslashreplace")
        shown = shown if shown.isprintable() else repr(key)[2:-1]
        return DataError(f"the record `{shown}` of `{self.path}` {reason}", code="bad-record")

    def _wrapped(self, number: int) -> int:
        return number if self.known_size is None else number % self.known_size
