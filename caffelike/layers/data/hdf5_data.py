"""The layer that reads HDF5 files."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from caffelike.data.read_ahead import Batch
from caffelike.data.survey import Numbers
from caffelike.diagnostics import FileError
from caffelike.engines.tensor import Shape
from caffelike.formats.hdf5_tables import Table
from caffelike.formats.lists import Locator, read_file_list
from caffelike.layers.data.base import DataLayer, Record
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE

_SIGNATURE = b"\x89HDF"


@register("HDF5Data", bottoms=0, tops=(1, None))
class HDF5Data(DataLayer):
    """Rows of the data sets that are named like the tops, from a list of HDF5 files.

    `shuffle` changes the order of the files, and of the rows within each file, every epoch.
    """

    comes_from = CAFFE
    blocks = ("hdf5_data_param",)

    def configure(self) -> None:
        super().configure()
        if self.layer_param.transform_param.ListFields():
            raise self.error(
                "is an HDF5Data layer, which takes no `transform_param`",
                "transform_param",
                hint="scale or shift its top with a `Power` layer",
            )
        self._held: Table | None = None

    def open(self) -> list[Shape]:
        source = self.layer_param.hdf5_data_param.source
        path = self.origin.find(source, "hdf5_data_param", "source", what="list of HDF5 files")
        if _is_hdf5(path):
            raise FileError(
                f"`{path}` is an HDF5 file, but `source` must be a text file that lists them",
                hint=f"put the line `{source}` in a file, and name that one",
            )
        files = read_file_list(path, Locator([*self.origin.folders(), path.parent]), "HDF5 file")
        names = list(self.layer_param.top)
        self._tables = [table for file, at in files if (table := Table(file, names, at)).rows]
        if not self._tables:
            raise FileError(f"the files that `{path}` lists have no rows")
        first = self._tables[0]
        for table in self._tables:
            for name, shape, wanted in zip(names, table.row_shapes, first.row_shapes, strict=True):
                if shape != wanted:
                    raise table.error(
                        f"has rows of shape {shape} in `{name}`, but `{first.path}` has {wanted}"
                    )
        self._sizes = np.array([table.rows for table in self._tables])
        self.record_count = int(self._sizes.sum())
        return first.row_shapes

    def record(self, number: int) -> Record:
        _, file, row = self._locate(number, shuffle=False)
        return Record(f"row {row} of {self._tables[file].path}")

    def load(self, start: int) -> Batch:
        return self._rows(start, start + self.batch_size, self.shuffles)

    def gather(self, numbers: Numbers, start: int | None) -> Batch:
        return self._rows(int(numbers[0]), int(numbers[-1]) + 1, shuffle=False)

    def _rows(self, start: int, stop: int, shuffle: bool) -> Batch:
        parts = []
        while start < stop:
            epoch, file, first = self._locate(start, shuffle)
            table = self._hold(self._tables[file])
            rows = slice(first, min(table.rows, first + stop - start))
            order = self.chance.permutation(table.rows, epoch, file) if shuffle else None
            parts.append(table.read(rows if order is None else order[rows]))
            start += rows.stop - first
        return parts[0] if len(parts) == 1 else list(map(np.concatenate, zip(*parts, strict=True)))

    def release(self) -> None:
        if self._held:
            self._held.release()

    def _locate(self, position: int, shuffle: bool) -> tuple[int, int, int]:
        """The epoch, the file, and how many of that file's rows have come before."""
        epoch, offset = divmod(position, self.record_count)
        count = len(self._tables)
        files = self.chance.numbers(epoch * count, count, count, shuffle)
        sizes = self._sizes[files]
        ends = sizes.cumsum()
        turn = ends.searchsorted(offset, "right")
        return epoch, int(files[turn]), int(offset - ends[turn] + sizes[turn])

    def _hold(self, table: Table) -> Table:
        """Only one file at a time is open or in memory."""
        if table is not self._held:
            self.release()
            self._held = table
        return table


def _is_hdf5(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SIGNATURE)) == _SIGNATURE
    except OSError:
        return False  # reading the list will say why
