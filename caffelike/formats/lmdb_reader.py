"""The records of an LMDB file, by number.

The `lmdb` package, which writes them, is not used here: it kills the process on a damaged page,
and refuses a file that the user's own code has open. An LMDB is a B+ tree of pages. A page has a
header and the offsets of its nodes; a node has a key, and a child page or a value.
"""

from __future__ import annotations

import mmap
import os
import struct
import weakref
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import DataError, FileError

Numbers = NDArray[np.int64]
_MAGIC = 0xBEEFC0DE
_HEADER_SIZES = {1: 16, 3: 24}  # of a page, by format version: LMDB 0.9, and LMDB 1.0
_META = struct.Struct("<II16xI44x6xH24xQQQQ")
_BRANCH, _LEAF = 1, 2
_ON_OWN_PAGES = 1  # the flag of a node whose value is too large for a leaf
_NODE_SIZE = 8
_DEEPEST = 32
_LEAVES_AT_ONCE = 128


class _Meta(NamedTuple):
    """Each of the first two pages holds one of these, and the later one counts."""

    magic: int
    version: int
    page_size: int
    depth: int
    records: int
    root: int
    last_page: int
    transaction: int


class LmdbReader:
    """Indexes the leaves as far as they are needed, and checks every offset before it is used."""

    def __init__(self, file: Path) -> None:
        self._name = file
        self._descriptor = os.open(file, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        meta = self._read_meta()
        self.size, self._page_size, self._last_page = meta.records, meta.page_size, meta.last_page
        self._version, self._header = meta.version, _HEADER_SIZES[meta.version]
        self._map = mmap.mmap(self._descriptor, 0, access=mmap.ACCESS_READ)
        self._bytes = np.frombuffer(self._map, np.uint8)
        self._leaves = self._find_leaves(meta) if meta.records else np.empty(0, np.int64)
        self._index = np.empty((self.size, 3), np.int64)  # a value's start and stop, and its node
        self._indexed = (0, 0)  # leaves and records

    def count(self) -> int:
        return self.size

    def run(self, start: int, count: int) -> list[bytes]:
        """Consecutive records, fewer than `count` where the database ends."""
        return self.values(np.arange(start, min(self.size, start + count)))

    def values(self, numbers: NDArray[np.intp]) -> list[bytes]:
        self._index_through(int(numbers.max(initial=0)))
        starts, stops, _ = self._index[numbers].T.tolist()
        # A large value may have to come from the disk, and `pread` lets other threads run then.
        content, large = self._map, self._page_size
        return [
            content[start:stop]
            if stop - start < large
            else os.pread(self._descriptor, stop - start, start)
            for start, stop in zip(starts, stops, strict=True)
        ]

    def key(self, number: int) -> bytes:
        self._index_through(number)
        node = int(self._index[number, 2])
        (size,) = struct.unpack_from("<6xH", self._map, node)
        return self._map[node + _NODE_SIZE : node + _NODE_SIZE + size]

    def _read_meta(self) -> _Meta:
        first = self._meta_at(0)
        if first is None:
            raise FileError(f"`{self._name}` is not an LMDB of a 64-bit system")
        file_size = os.fstat(self._descriptor).st_size
        second = self._meta_at(first.page_size)
        meta = second if second and second.transaction > first.transaction else first
        if file_size < (needed := max(2, meta.last_page + 1) * meta.page_size):
            raise FileError(
                f"the LMDB `{self._name}` is cut short: it has {file_size} of {needed} bytes"
            )
        if not second or meta.records * _NODE_SIZE > file_size or meta.depth > _DEEPEST:
            raise self._damaged(int(meta is second or not second))
        return meta

    def _meta_at(self, page_start: int) -> _Meta | None:
        for version, header in _HEADER_SIZES.items():
            raw = os.pread(self._descriptor, _META.size, page_start + header)
            meta = _Meta(*_META.unpack(raw.ljust(_META.size, b"\0")))
            if (meta.magic, meta.version) == (_MAGIC, version) and meta.page_size >= 256:
                return meta
        return None

    def _find_leaves(self, meta: _Meta) -> Numbers:
        pages = np.array([min(meta.root, meta.last_page + 1)], np.int64)
        self._check(pages <= meta.last_page, pages)
        for _ in range(meta.depth - 1):
            nodes, parents = self._nodes(pages, _BRANCH)
            pages = self._gather(nodes, "<i8") & (1 << 48) - 1
            self._check((pages <= meta.last_page) & (len(pages) <= meta.last_page), parents)
        return pages

    def _index_through(self, number: int) -> None:
        leaves, records = self._indexed
        while records <= number:
            pages = self._leaves[leaves : leaves + _LEAVES_AT_ONCE]
            rows = self._index_rows(pages)
            if not 0 < len(rows) <= self.size - records:
                raise DataError(
                    f"the LMDB `{self._name}` is damaged: it should hold {self.size} records"
                )
            self._index[records : records + len(rows)] = rows
            self._indexed = leaves, records = leaves + len(pages), records + len(rows)

    def _index_rows(self, leaves: Numbers) -> Numbers:
        nodes, pages = self._nodes(leaves, _LEAF)
        sizes, flags = self._gather(nodes, "<u4"), self._gather(nodes + 4, "<u2")
        key_sizes = self._gather(nodes + 6, "<u2")
        starts = nodes + _NODE_SIZE + key_sizes + (key_sizes % 2 if self._version > 1 else 0)
        if (flags & ~_ON_OWN_PAGES).any():
            raise DataError(
                f"the LMDB `{self._name}` is damaged, or has named databases or duplicate keys"
            )
        is_large = flags == _ON_OWN_PAGES
        self._check(starts + np.where(is_large, 8, sizes) <= (pages + 1) * self._page_size, pages)
        own_pages = self._gather(starts[is_large], "<i8").clip(-1, self._last_page + 1)
        starts[is_large] = own_pages * self._page_size + self._header
        self._check((starts > 0) & (starts + sizes <= len(self._bytes)), pages)
        return np.stack([starts, starts + sizes, nodes], axis=1)

    def _nodes(self, pages: Numbers, kind: int) -> tuple[Numbers, Numbers]:
        """The positions of all nodes on those pages, in order, and the page of each."""
        starts = pages * self._page_size
        tables = starts + self._header
        # LMDB 0.9 counts offsets from the start of a page, and 1.0 from the end of its header.
        base = self._header if self._version > 1 else 0
        table_sizes = self._gather(tables - 4, "<u2") + base - self._header
        is_sound = (self._gather(starts, "<i8") == pages) & (
            self._gather(tables - 6, "u1") & kind > 0
        )
        self._check(is_sound & (table_sizes > 1) & (table_sizes < self._page_size // 2), pages)
        counts = table_sizes // 2
        owners = pages.repeat(counts)
        slots = np.arange(len(owners)) - (counts.cumsum() - counts).repeat(counts)
        offsets = self._gather(tables.repeat(counts) + 2 * slots, "<u2") + base
        self._check((offsets > self._header) & (offsets + _NODE_SIZE <= self._page_size), owners)
        return owners * self._page_size + offsets, owners

    def _gather(self, positions: Numbers, dtype: str) -> Numbers:
        raw: NDArray[np.uint8] = self._bytes[
            positions[:, None] + np.arange(np.dtype(dtype).itemsize)
        ]
        return raw.view(dtype).ravel().astype(np.int64)

    def _check(self, is_sound: NDArray[np.bool_], pages: Numbers) -> None:
        if not is_sound.all():
            raise self._damaged(int(pages[is_sound.argmin()]))

    def _damaged(self, page: int) -> DataError:
        return DataError(f"the LMDB `{self._name}` is damaged in page {page}")
