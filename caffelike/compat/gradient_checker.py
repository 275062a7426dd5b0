"""The gradient checker of tnarihi's fork, for the layers of `create_layer`."""

from __future__ import annotations

import copy
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from caffelike.blobs.blob import Blob
from caffelike.compat.solo_layer import reshape_and_forward
from caffelike.engines.tensor import Array
from caffelike.process.seeds import set_random_seed

__all__ = ["GradientChecker"]

Blobs = Sequence[Blob]
Bottoms = Collection[int] | Literal["all"]
_WEIGHT = 2  # of the top's value in the objective, so that a layer that ignores its diff fails


@dataclass
class GradientChecker:
    """Compares `Backward` with central differences in float32, and raises an AssertionError.

    Values move by `stepsize`, and each pass draws from `seed`. An error may be `threshold` times
    the gradient, or times 1 if that is more. Values whose size is within `kink_range` of `kink`
    are left out. `check_gradients` is more exact.
    """

    stepsize: float
    threshold: float
    seed: int = 1701
    kink: float = 0.0
    kink_range: float = -1

    def check_gradient_exhaustive(
        self, layer: Any, bottom: Blobs, top: Blobs, check_bottom: Bottoms = "all"
    ) -> None:
        """Set the layer up, and check each value of each top against the bottoms and parameters."""
        layer.SetUp(bottom, top)
        outputs = [(index, place) for index, blob in enumerate(top) for place in range(blob.count)]
        if not outputs:
            raise AssertionError("the layer has no output to check")
        self._check(layer, bottom, top, check_bottom, outputs)

    def check_gradient_single(
        self,
        layer: Any,
        bottom: Blobs,
        top: Blobs,
        check_bottom: Bottoms = "all",
        top_id: int = 0,
        top_data_id: int = 0,
    ) -> None:
        """Check one value of one top, of a layer that is set up."""
        self._check(layer, bottom, top, check_bottom, [(top_id, top_data_id)])

    def _check(
        self, layer: Any, bottom: Blobs, top: Blobs, chosen: Bottoms, outputs: list[tuple[int, int]]
    ) -> None:
        numbers = range(len(bottom)) if isinstance(chosen, str) else chosen
        checked = {f"parameter {index}": blob for index, blob in enumerate(layer.blobs)}
        checked |= {f"bottom {index}": bottom[index] for index in numbers}
        state = copy.deepcopy(layer.get_state()) if hasattr(layer, "set_state") else None

        def forward() -> Array:
            set_random_seed(self.seed)
            if state is not None:
                layer.set_state(copy.deepcopy(state))
            reshape_and_forward(layer, bottom, top)
            values = [blob.data.ravel() for blob in top]
            return np.array([_WEIGHT * values[index][place] for index, place in outputs], float)

        claimed = {name: np.zeros((blob.count, len(outputs))) for name, blob in checked.items()}
        for column, (index, place) in enumerate(outputs):
            forward()
            for blob in (*top, *layer.blobs):
                blob.diff[...] = 0
            top[index].diff.flat[place] = _WEIGHT
            layer.Backward(top, [number in numbers for number in range(len(bottom))], bottom)
            for name, blob in checked.items():
                claimed[name][:, column] = blob.diff.ravel()
        for name, blob in checked.items():
            for place, value in enumerate(blob.data.ravel().tolist()):
                if abs(abs(value) - self.kink) <= self.kink_range:
                    continue
                ends = np.array([value + self.stepsize, value - self.stepsize], np.float32)
                results = []
                for end in ends:
                    blob.data.flat[place] = end
                    results.append(forward())
                blob.data.flat[place] = value
                slopes = (results[0] - results[1]) / (float(ends[0]) - float(ends[1]))
                self._compare(claimed[name][place], slopes, f"value {place} of {name}", outputs)

    def _compare(
        self, claimed: Array, slopes: Array, what: str, outputs: list[tuple[int, int]]
    ) -> None:
        scale = np.maximum(np.maximum(abs(claimed), abs(slopes)), 1)
        for column in np.flatnonzero(~(abs(claimed - slopes) <= self.threshold * scale))[:1]:
            index, place = outputs[column]
            raise AssertionError(
                f"the gradient of value {place} of top {index} by {what} is "
                f"{claimed[column] / _WEIGHT:g}, but central differences give "
                f"{slopes[column] / _WEIGHT:g}"
            )
