"""Arrays in .npy, .npz and IDX files, gzipped or not. They may be larger than memory."""

from __future__ import annotations

import contextlib
import gzip
import math
import os
import struct
import sys
import tempfile
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, Literal, cast

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import FileError
from caffelike.diagnostics.file_kinds import Kind, refuse_other_kinds
from caffelike.formats.opened_file import COPIED_WHOLE, OpenedFile, stamp_of, unchanged

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_INFLATED_IN_MEMORY = 256 << 20  # a larger array that must be copied goes into a temporary file
_PIECE = 1 << 20
_LONGEST_READ = 1 << 30


class ArrayFile:
    """One array, of which only the header has been read. `key` names it within an .npz."""

    def __init__(self, path: Path, key: str | None = None) -> None:
        self.path, self.key = path, key
        self.name = f"`{path}`" if key is None else f"`{key}` in `{path}`"
        self.shape: tuple[int, ...]
        self.dtype: np.dtype[Any]
        self._order: Literal["C", "F"] = "C"
        self._stamp = stamp_of(path)
        with self._open() as (stream, _):
            self._read_header(stream)
        if self.dtype.kind not in "buif":
            raise FileError(f"{self.name} holds values of type {self.dtype}, not real numbers")

    def load(self) -> NDArray[Any]:
        """A read-only copy of the values."""
        with self._open() as (stream, _):
            self._read_header(stream)
            raw = _copy(stream, self._size)
            self._require(raw.size)
        return np.asarray(raw).view(self.dtype).reshape(self.shape, order=self._order)

    def rows(self) -> NDArray[Any] | StoredRows:
        """The values, to be indexed by row numbers. Large ones stay in the file if they can."""
        with self._open() as (stream, extent):
            if extent is None or self._order == "F" or self._size <= COPIED_WHOLE:
                return self.load()
            self._read_header(stream)
            file = OpenedFile(self.path)
            start = extent.start + stream.tell()
            self._require(min(extent.stop, file.size) - start)
            return StoredRows(file, start, self.shape, self.dtype)

    @property
    def _size(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def _require(self, present: int) -> None:
        if present < self._size:
            raise FileError(
                f"{self.name} is cut short: shape {self.shape} takes {self._size} bytes, "
                f"but there are {present}"
            )

    @contextlib.contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], slice | None]]:
        """The array's bytes, and where they lie in the file if they are not compressed."""
        with unchanged(self.path, self._stamp), _plain_stream(self.path) as stream:
            is_plain = not isinstance(stream, gzip.GzipFile)
            if self.key is None:
                yield stream, slice(0, sys.maxsize) if is_plain else None
                return
            with zipfile.ZipFile(stream) as archive, archive.open(f"{self.key}.npy") as member:
                entry = archive.getinfo(member.name)
                is_plain &= entry.compress_type == zipfile.ZIP_STORED
                yield member, _extent(stream, entry) if is_plain else None

    def _read_header(self, stream: IO[bytes]) -> None:
        magic = stream.read(4)
        if magic == b"\x93NUM":
            version = struct.unpack("2xBx", stream.read(4))[0]
            npy = np.lib.format
            read = npy.read_array_header_1_0 if version == 1 else npy.read_array_header_2_0
            self.shape, is_fortran, self.dtype = read(stream)
            self._order = "F" if is_fortran else "C"
        elif len(magic) == 4 and magic[:2] == b"\0\0" and magic[2] in _IDX_TYPES:
            self.dtype = np.dtype(_IDX_TYPES[magic[2]])
            self.shape = struct.unpack(f">{magic[3]}I", stream.read(4 * magic[3]))
        else:
            if self.key is None:
                refuse_other_kinds(self.path, "a .npy, .npz or IDX file", Kind.ARCHIVE)
            raise FileError(
                f"{self.name} is {'not a .npy, .npz or IDX file' if magic else 'empty'}"
            )


class StoredRows:
    """An array in a file, whose rows are read as they are asked for."""

    def __init__(
        self, file: OpenedFile, start: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._file, self._start, self._shape, self._dtype = file, start, shape, dtype
        self._row_size = math.prod(shape[1:]) * dtype.itemsize

    def __len__(self) -> int:
        return self._shape[0]

    def __getitem__(self, rows: NDArray[np.intp]) -> NDArray[Any]:
        starts = self._start + rows.astype(np.int64) * self._row_size
        stops = starts + self._row_size
        if len(rows) * self._row_size < _LONGEST_READ and (starts[1:] == stops[:-1]).all():
            starts, stops = starts[:1], stops[-1:]
        raw = b"".join(self._file.pieces(starts, stops))
        return np.frombuffer(raw, self._dtype).reshape(len(rows), *self._shape[1:])


def archive_keys(path: Path) -> list[str] | None:
    """The names of the arrays in an .npz, or None for any other file."""
    with unchanged(path), _plain_stream(path) as stream:
        if stream.read(2) != b"PK":
            return None
        with zipfile.ZipFile(stream) as archive:
            keys = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
    if not keys:
        refuse_other_kinds(path, "an .npz", Kind.NPZ)
    return keys


@contextlib.contextmanager
def _plain_stream(path: Path) -> Iterator[IO[bytes]]:
    """The file without its gzip wrapping. Whatever goes wrong in reading it names the file."""
    try:
        with path.open("rb") as file:
            is_gzipped = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_gzipped else file
    except OSError as error:
        raise FileError(f"cannot read `{path}`: {error.strerror or error}") from None
    except (
        EOFError,
        NotImplementedError,
        SyntaxError,
        TypeError,
        ValueError,
        struct.error,
        tokenize.TokenError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise FileError(f"`{path}` is damaged or cut short: {error}") from None


def _extent(archive: IO[bytes], entry: zipfile.ZipInfo) -> slice:
    archive.seek(entry.header_offset + 26)
    name_size, extra_size = struct.unpack("<HH", archive.read(4))
    start = archive.seek(name_size + extra_size, os.SEEK_CUR)
    return slice(start, start + entry.file_size)


def _copy(stream: IO[bytes], size: int) -> NDArray[np.uint8]:
    if size <= _INFLATED_IN_MEMORY:
        # Asking for one byte more reaches the end, where the checksum is tested.
        return np.frombuffer(stream.read(size + 1), np.uint8)[:size]
    with tempfile.TemporaryFile() as spill:  # it has no name, so nobody can cut its mapping short
        while spill.tell() <= size and (piece := stream.read(_PIECE)):
            spill.write(piece)
        spill.flush()
        return np.memmap(spill, mode="r")[:size] if spill.tell() else np.empty(0, np.uint8)
