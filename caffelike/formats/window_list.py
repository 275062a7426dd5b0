"""R-CNN's window files: images, each with boxes that overlap an object more or less."""

from __future__ import annotations

import array
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from caffelike.config.text import read_source
from caffelike.diagnostics import DataError, FileError, Source, Span
from caffelike.formats.lists import LARGEST_EXACT_LABEL, NUMBER, ImageList, Locator

_WORD = re.compile(r"\s*(\S+)")
_MARK = re.compile(r"\s*(#|\S+)")
# A name runs to the end of its line, less any sizes that follow it there.
_NAME = re.compile(r"\s*(\S.*?)(?=([ \t]+[-0-9.]+)*[ \t]*$)", re.MULTILINE)


@dataclass
class WindowList:
    """The arrays have a row for each window."""

    images: ImageList
    channels: int
    image_numbers: NDArray[np.int64]
    labels: NDArray[np.int64]
    overlaps: NDArray[np.float32]
    boxes: NDArray[np.int64]  # x1, y1, x2, y2, with both ends included
    offsets: NDArray[np.int64]
    source: Source

    def bad_window(self, number: int, reason: str) -> DataError:
        at = Span(self.source, int(self.offsets[number]))
        return DataError(f"this window {reason}", code="bad-record", at=at)


class _Scanner:
    def __init__(self, source: Source) -> None:
        self.source, self._end = source, 0
        self.start = 0  # of what was read last

    def has_more(self) -> bool:
        return _WORD.match(self.source.text, self._end) is not None

    def take(self, pattern: re.Pattern[str], what: str) -> str:
        found = pattern.match(self.source.text, self._end)
        if found is None:
            raise self.error(f"the window file ends where {what} should follow")
        self.start, self._end = found.span(1)
        return found[1]

    def number(self, what: str) -> float:
        word = self.take(_WORD, what)
        if not NUMBER.fullmatch(word) or abs(float(word)) > LARGEST_EXACT_LABEL:
            raise self.error(f"expected {what}, not `{word}`")
        return float(word)

    def whole(self, what: str) -> int:
        value = self.number(what)
        if not value.is_integer():
            raise self.error(f"{what} must be a whole number, not {value:g}")
        return int(value)

    def error(self, message: str) -> DataError:
        at = Span(self.source, self.start, self._end - self.start)
        return DataError(message, code="bad-record", at=at)


def read_window_list(path: Path, locator: Locator) -> WindowList:
    scanner = _Scanner(read_source(path))
    names: list[str] = []
    name_offsets, rows, overlaps = array.array("q"), array.array("q"), array.array("f")
    channels = 0
    while scanner.has_more():
        if (mark := scanner.take(_MARK, "`#`")) != "#":
            raise scanner.error(f"expected the `#` that starts an image, not `{mark}`")
        scanner.whole("the image's number")
        names.append(scanner.take(_NAME, "a file name"))
        name_offsets.append(scanner.start)
        channels = scanner.whole("the number of channels")
        if channels not in (1, 3):
            raise scanner.error(f"an image has 1 or 3 channels, not {channels}")
        scanner.whole("the height")
        scanner.whole("the width")
        for _ in range(scanner.whole("the number of windows")):
            label, offset = scanner.whole("a window's class"), scanner.start
            overlaps.append(scanner.number("a window's overlap"))
            x1, y1, x2, y2 = (scanner.whole(f"a window's {n}") for n in ("x1", "y1", "x2", "y2"))
            if x2 < x1 or y2 < y1:
                raise scanner.error(f"the window from ({x1}, {y1}) to ({x2}, {y2}) is empty")
            rows.extend((len(names) - 1, label, x1, y1, x2, y2, offset))
    if not rows:
        raise FileError(f"the window file `{path}` has no windows")
    images = ImageList(names, np.empty((len(names), 0)), locator, scanner.source, name_offsets)
    table = np.array(rows).reshape(-1, 7)
    numbers, labels, boxes, offsets = table[:, 0], table[:, 1], table[:, 2:6], table[:, 6]
    return WindowList(
        images, channels, numbers, labels, np.array(overlaps), boxes, offsets, scanner.source
    )
