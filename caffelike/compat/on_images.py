"""What `Classifier` and `Detector` have in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from caffelike.compat.io import Transformer
from caffelike.compat.net import Net
from caffelike.config import StrPath
from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.proto import pb


class NetOnImages(Net):
    """A trained net whose first input takes images, with the `transformer` that prepares them."""

    def __init__(
        self,
        model_file: StrPath,
        pretrained_file: StrPath,
        mean: ArrayLike | None,
        input_scale: float | None,
        raw_scale: float | None,
        channel_swap: Sequence[int] | None,
    ) -> None:
        super().__init__(model_file, pb.TEST, weights=pretrained_file)
        if not self.inputs or len(self.blobs[self.inputs[0]].shape) != 4:
            raise UsageError(
                f"a {type(self).__name__} needs a net whose first input is (N, channels, height, "
                f"width), which `{model_file}` is not",
                hint="use the net's deploy file, which has an input layer in place of its data",
            )
        name = self.inputs[0]
        self.transformer = Transformer({name: self.blobs[name].shape})
        settings: dict[str, Any] = {
            "transpose": (2, 0, 1),
            "mean": mean,
            "input_scale": input_scale,
            "raw_scale": raw_scale,
            "channel_swap": channel_swap,
        }
        for setting, value in settings.items():
            if value is not None:
                getattr(self.transformer, f"set_{setting}")(name, value)

    def _score(self, images: Iterable[Array]) -> Array:
        """The first output for each (H, W, K) image."""
        name = self.inputs[0]
        prepared = np.array([self.transformer.preprocess(name, image) for image in images])
        return self.forward_all(None, **{name: prepared})[self.outputs[0]]
