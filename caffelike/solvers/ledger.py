"""Which snapshot files a run can account for. It replaces and removes no others."""

from __future__ import annotations

import hashlib
import itertools
import logging
import os
from collections.abc import Sequence
from pathlib import Path

log = logging.getLogger("caffelike")

_LONGEST = 2000  # every solver state holds the ledger, so the oldest entries are dropped


def checksum(path: Path) -> str | None:
    """None if there is no such file, or it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:16]
    except OSError:
        return None


class Ledger:
    """The checksums of the files that a run wrote or continued from.

    A file is listed under what follows the prefix in its name, so a renamed prefix changes nothing.
    """

    def __init__(self, checksums: dict[str, str] | None = None) -> None:
        self.checksums = dict(checksums or {})

    def enter(self, path: Path, content: Path | None = None) -> None:
        """`content` is the file that is about to be given the name `path`."""
        if found := checksum(content or path):
            self.checksums[_entry(path)] = found
        if len(self.checksums) > _LONGEST:
            del self.checksums[next(iter(self.checksums))]

    def forget(self, path: Path) -> None:
        self.checksums.pop(_entry(path), None)

    def keep_only(self, paths: Sequence[Path]) -> None:
        entries = set(map(_entry, paths))
        self.checksums = {name: value for name, value in self.checksums.items() if name in entries}

    def lists(self, path: Path) -> bool:
        return _entry(path) in self.checksums

    def vouches_for(self, path: Path) -> bool:
        """Whether the file is listed, and still is what it was."""
        return self.lists(path) and self.checksums[_entry(path)] == checksum(path)


def _entry(path: Path) -> str:
    """`iter_10.caffemodel` or `best.solverstate.h5`."""
    before, _, tag = path.name.rpartition("_")
    return f"iter_{tag}" if before.endswith("_iter") and tag[:1].isdigit() else tag


def set_aside(files: Sequence[Path], folder: Path) -> None:
    """Move files together into the first numbered subfolder that has none of their names."""
    places = (folder / str(number) for number in itertools.count(1))
    place = next(at for at in places if not any(os.path.lexists(at / f.name) for f in files))
    place.mkdir(parents=True, exist_ok=True)
    for file in filter(os.path.lexists, files):
        file.rename(place / file.name)
        log.info("Moved %s, which this run did not write, to %s", file, place)
