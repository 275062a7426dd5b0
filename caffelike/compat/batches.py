"""Cutting arrays of any length into a net's batches, and joining the results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array


class Batches:
    """Arrays by blob name, a batch at a time. The last batch is filled up with zeros."""

    def __init__(self, arrays: Mapping[str, ArrayLike], size: int) -> None:
        self._arrays = {name: np.atleast_1d(values) for name, values in arrays.items()}
        lengths = {name: len(array) for name, array in self._arrays.items()}
        if len(set(lengths.values())) != 1 or 0 in lengths.values():
            raise UsageError(
                f"the arrays must hold the same number of items, at least 1, not {lengths}",
                hint=None if lengths else "name each, as in `net.forward_all(data=array)`",
            )
        self._size, self._length = max(size, 1), max(lengths.values())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for start in range(0, self._length, self._size):
            parts = {name: all_[start : start + self._size] for name, all_ in self._arrays.items()}
            yield {name: self._padded(part) for name, part in parts.items()}

    def _padded(self, part: Array) -> Array:
        missing = self._size - len(part)
        return np.pad(part, [(0, missing)] + [(0, 0)] * (part.ndim - 1)) if missing else part

    def join(self, results: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
        """One array for each name. A blob that is not per item, such as a loss, is kept whole."""
        joined = {}
        for name, first in results[0].items():
            whole = np.concatenate([np.atleast_1d(result[name]) for result in results])
            joined[name] = whole[: self._length] if first.shape[:1] == (self._size,) else whole
        return joined
