"""HDF5 files whose data sets have a row for each record."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import DataError, FileError, Span, did_you_mean
from caffelike.diagnostics.file_kinds import identify
from caffelike.formats.atomic import check_room, write_error
from caffelike.formats.opened_file import OpenedFile, changed_error, stamp_of, unchanged

# Files up to these sizes are read whole. Single rows are slow to get, if they are compressed.
_WHOLE_IN_ORDER, _WHOLE_SHUFFLED = 16 << 20, 256 << 20
_CHUNK_CACHE = 64 << 20
_WRITTEN_CHUNK = 1 << 16  # values


class Table:
    """Some data sets of one file. `at` is where a list names the file."""

    def __init__(self, path: Path, names: Sequence[str], at: Span | None = None) -> None:
        self.path, self._names, self._at = path, names, at
        self._columns: list[Any] = []
        self._watched: OpenedFile | None = None  # while the columns are left in the file
        self._absolute, self._stamp = path.absolute(), stamp_of(path)
        with unchanged(path), self._reading(), self._open() as file:
            shapes = [self._data_set(file, name).shape for name in names]
        self.rows: int = shapes[0][0]
        self.row_shapes: list[tuple[int, ...]] = [shape[1:] for shape in shapes]
        for name, shape in zip(names, shapes, strict=True):
            if shape[0] != self.rows:
                raise self.error(
                    f"has {shape[0]} rows of `{name}`, but {self.rows} of `{names[0]}`"
                )

    def read(self, rows: slice | NDArray[np.intp]) -> list[NDArray[np.float32]]:
        """Those rows of each data set. The file, or its content, is held until `release`."""
        if not self._columns:
            limit = _WHOLE_IN_ORDER if isinstance(rows, slice) else _WHOLE_SHUFFLED
            with unchanged(self._absolute, self._stamp), self._reading():
                columns, self._watched = self._load(limit)
            self._columns = columns
        self._check()  # HDF5 can crash on another file's bytes
        try:
            with self._reading():
                return [_take(column, rows).astype(np.float32) for column in self._columns]
        finally:
            self._check()

    def release(self) -> None:
        self._columns, self._watched = [], None  # h5py closes a file with its last data set

    def error(self, reason: str, hint: str | None = None) -> FileError:
        return FileError(f"the HDF5 file `{self.path}` {reason}", at=self._at, hint=hint)

    def _check(self) -> None:
        if self._watched:
            self._watched.check()

    def _load(self, limit: int) -> tuple[list[Any], OpenedFile | None]:
        file = self._open()
        columns = [self._data_set(file, name) for name in self._names]
        if [column.shape for column in columns] != [(self.rows, *s) for s in self.row_shapes]:
            raise changed_error(self.path)  # as when it links to another file
        if sum(column.size * column.dtype.itemsize for column in columns) > limit:
            return columns, OpenedFile(self._absolute)
        with file:
            return [column[...] for column in columns], None

    def _open(self) -> Any:
        import h5py

        if not h5py.is_hdf5(self._absolute) and os.access(self._absolute, os.R_OK):
            if kind := identify(self._absolute):
                raise kind.error(str(self.path), "an HDF5 file", self._at)
            raise FileError(f"`{self.path}` is not an HDF5 file", at=self._at)
        return h5py.File(self._absolute, "r", rdcc_nbytes=_CHUNK_CACHE)

    def _data_set(self, file: Any, name: str) -> Any:
        found = file.get(name)
        if not hasattr(found, "shape"):
            hint = did_you_mean(name, file) or f"it holds {', '.join(file) or 'nothing'}"
            raise self.error(f"has no data set `{name}`", hint)
        if found.dtype.kind not in "buif":
            raise self.error(f"holds values of type {found.dtype} in `{name}`, not real numbers")
        if not found.shape:
            raise self.error(f"holds a single value in `{name}`, not a row for each record")
        return found

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except FileError:
            raise
        except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise self.error(f"cannot be read: {error}") from None


def _take(column: Any, rows: slice | NDArray[np.intp]) -> NDArray[Any]:
    if isinstance(rows, slice) or isinstance(column, np.ndarray):
        return np.asarray(column[rows])
    # This is far quicker than HDF5's own selection of scattered rows.
    return np.stack([column[row] for row in rows.tolist()])


def append_rows(path: Path, arrays: Mapping[str, NDArray[Any]], kept: Mapping[str, int]) -> None:
    """Write arrays after the first `kept` rows of their data sets. With none, start a new file."""
    import h5py

    # HDF5 crashes on a full disk. Each data set may need a chunk more than its rows, and an index.
    room = sum(values.nbytes + 2 * values.itemsize * _WRITTEN_CHUNK for values in arrays.values())
    try:
        check_room(path.parent, room)
        with h5py.File(path, "a" if kept else "w") as file:
            for name, values in arrays.items():
                start, row = kept.get(name, 0), values.shape[1:]
                if name not in file:
                    chunks = (max(1, _WRITTEN_CHUNK // max(1, math.prod(row))), *row)
                    file.create_dataset(
                        name, (0, *row), values.dtype, maxshape=(None, *row), chunks=chunks
                    )
                column = file[name]
                if len(column) < start or column.shape[1:] != row or column.maxshape[0]:
                    raise DataError(
                        f"cannot add rows of shape {row} after row {start} of `{name}` in "
                        f"`{path}`, which has the shape {column.shape}"
                    )
                column.resize(start + len(values), axis=0)
                column[start:] = values
    except OSError as error:
        raise write_error(path, error) from None
