"""Memory on huge pages. Kernels that stride through megabytes otherwise wait on the TLB."""

from __future__ import annotations

import contextlib
import mmap

import numpy as np

from caffelike.engines.tensor import Array

IS_AVAILABLE = hasattr(mmap, "MADV_HUGEPAGE")
SMALLEST = 32 * 1024
"""Smaller blocks gain nothing, and would keep whole slabs alive."""

_PAGE = 2 * 1024 * 1024
_SLAB = 4 * _PAGE
# Blocks start at varied places within 4 KiB, or a sweep's streams would all share cache sets.
_STAGGER = 5 * 64


def _mapped(size: int) -> Array:
    region = mmap.mmap(-1, size + _PAGE, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS)
    raw = np.frombuffer(region, np.uint8)
    start = -raw.ctypes.data % _PAGE
    with contextlib.suppress(OSError):  # the system may have huge pages switched off
        region.madvise(mmap.MADV_HUGEPAGE, start, size - size % _PAGE)
    return raw[start : start + size]


class Slabs:
    """Hands out zeroed bytes. A slab goes back to the system when its last block is dropped."""

    def __init__(self) -> None:
        self._rest = np.zeros(0, np.uint8)
        self._count = 0

    def take(self, size: int) -> Array:
        self._count += 1
        skip = self._count * _STAGGER % 4096
        if size > _SLAB // 2:
            return _mapped(size + skip)[skip:]
        length = -(-(size + skip) // 4096) * 4096
        if length > len(self._rest):
            self._rest = _mapped(_SLAB)
        block, self._rest = self._rest[skip : skip + size], self._rest[length:]
        return block
