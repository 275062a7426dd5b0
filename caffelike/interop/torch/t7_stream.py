"""The numbers and bytes of a Torch7 file, in its binary and its text form."""

from __future__ import annotations

import re
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import FileError

_Order = Literal["little", "big"]


class BinaryStream:
    """Every length is checked against the bytes that are left before anything is allocated.

    Torch writes numbers as the machine holds them, and a C `long` has 4 bytes on some.
    """

    def __init__(
        self, name: str, content: bytes, long_size: int = 8, order: _Order = "little"
    ) -> None:
        self.name, self.content, self.position = name, content, 0
        self._long_size, self._order = long_size, order

    @property
    def is_at_end(self) -> bool:
        return self.position == len(self.content)

    def damaged(self, reason: str) -> FileError:
        return FileError(
            f"`{self.name}` is damaged or no Torch file: before byte {self.position} {reason}"
        )

    def integer(self, what: str, is_long: bool = False) -> int:
        raw = self._take(self._long_size if is_long else 4, what)
        return int.from_bytes(raw, self._order, signed=True)

    def array(self, count: int, dtype: np.dtype[Any], what: str) -> NDArray[Any]:
        """Fresh values of that type, in which 64-bit integers stand for C's `long`."""
        stored = np.dtype(f"i{self._long_size}") if dtype == np.int64 else dtype
        raw = self._take(count * stored.itemsize, what)
        return np.frombuffer(raw, stored.newbyteorder(self._order)).astype(dtype)

    def _take(self, size: int, what: str) -> memoryview:
        if size < 0:
            raise self.damaged(f"it gives {what} a negative length")
        start, self.position = self.position, self.position + size
        if self.position > len(self.content):
            raise self._cut_short(f"{what} at byte {start} needs {size} bytes")
        return memoryview(self.content)[start : self.position]

    def _cut_short(self, need: str) -> FileError:
        return FileError(
            f"the Torch file `{self.name}` is cut short: {need}, but the file ends after "
            f"{len(self.content)}",
            hint="download or copy it again",
        )


class TextStream(BinaryStream):
    """A line for each number or run of numbers. Bytes stand as they are, before a line's end."""

    def integer(self, what: str, is_long: bool = False) -> int:
        return int(self.array(1, np.dtype(np.int64), what)[0])

    def array(self, count: int, dtype: np.dtype[Any], what: str) -> NDArray[Any]:
        if dtype.itemsize == 1 or count <= 0:
            values = super().array(count, dtype, what)
            self.position += count > 0 and self.content.startswith(b"\n", self.position)
            return values
        if not (words := self._words(count)):
            raise self._cut_short(f"{what} should follow byte {self.position}")
        try:
            return np.array(list(map(float if dtype.kind == "f" else int, words))).astype(dtype)
        except (ValueError, OverflowError):
            raise self.damaged(f"it has words in place of {what}") from None

    def _words(self, count: int) -> list[bytes]:
        """That many, each followed by a space or a line's end, or else none."""
        if count > len(self.content):
            return []
        run = re.compile(rb"(?:\s*+\S++\s){%d}+" % count).match(self.content, self.position)
        self.position = run.end() if run else self.position
        return run[0].split() if run else []


def streams_for(name: str, content: bytes) -> list[BinaryStream]:
    """The ways in which the file may have been written, the usual one first."""
    if re.match(rb"[0-8]\r\n", content):
        return [TextStream(name, content.replace(b"\r\n", b"\n"))]
    if re.match(rb"[0-8]\n", content):
        return [TextStream(name, content)]
    order: _Order = "big" if re.match(rb"\0\0\0[\x01-\x08]", content) else "little"
    return [BinaryStream(name, content, long_size, order) for long_size in (8, 4)]
