"""The layer that reads NumPy and IDX files."""

from __future__ import annotations

import numpy as np

from caffelike.data.preparation import Preparation
from caffelike.data.read_ahead import Batch
from caffelike.data.survey import Numbers
from caffelike.diagnostics import FileError, did_you_mean
from caffelike.engines.tensor import Shape
from caffelike.formats.arrays import ArrayFile, archive_keys
from caffelike.layers.data.base import TransformingLayer
from caffelike.layers.registry import register

_BLOCK = "array_data_param"


@register("ArrayData", bottoms=0, tops=(1, None))
class ArrayData(TransformingLayer):
    """Rows of arrays in .npy, .npz or IDX files, gzipped or not: an array for each top.

    `transform_param` applies to the first top, which gains a channel axis if it is (N, H, W).
    """

    is_rgb = True
    blocks = (_BLOCK, "transform_param")
    shuffles_in_step = True

    def configure(self) -> None:
        super().configure()
        settings, tops = self.layer_param.array_data_param, len(self.layer_param.top)
        if len(settings.source) not in (1, tops):
            raise self.error(
                f"has {len(settings.source)} sources for {tops} tops",
                *(_BLOCK, "source"),
                hint="give a file for each top, or one .npz for all",
            )
        if len(settings.key) not in (0, tops):
            raise self.error(f"has {len(settings.key)} keys for {tops} tops", _BLOCK, "key")

    def open(self) -> list[Shape]:
        files = [self._find_array(index) for index in range(len(self.layer_param.top))]
        for file in files:
            if not file.shape or min(file.shape) <= 0:
                raise FileError(f"{file.name} has no records: its shape is {file.shape}")
            if file.shape[0] != files[0].shape[0]:
                raise FileError(
                    f"{file.name} has {file.shape[0]} records, but {files[0].name} "
                    f"has {files[0].shape[0]}"
                )
        self.record_count = files[0].shape[0]
        first, *others = (file.shape[1:] for file in files)
        self._record_shape = (1, *first) if len(first) == 2 else first
        shapes = [self.transformer.output_shape(self._record_shape), *others]
        self._arrays = [] if self.context.probing else [file.rows() for file in files]
        return shapes

    def preparation(self) -> Preparation | None:
        inputs = self.transformer.picture_input(self._record_shape, rgb=True)
        return Preparation(inputs) if inputs else None

    def gather(self, numbers: Numbers, start: int | None) -> Batch:
        first, *others = (array[numbers] for array in self._arrays)
        images = self.transformer(first.reshape(-1, *self._record_shape), self.draws(start))
        return [images, *(values.astype(np.float32) for values in others)]

    def release(self) -> None:
        self._arrays = []

    def _find_array(self, top: int) -> ArrayFile:
        settings = self.layer_param.array_data_param
        index = top % len(settings.source)
        path = self.origin.find(settings.source[index], _BLOCK, "source", index)
        is_shared = len(settings.source) < len(self.layer_param.top)
        keys = archive_keys(path)
        if keys is None:
            file = ArrayFile(path)
            if is_shared:
                raise self.error(
                    f"has {len(self.layer_param.top)} tops, but `{path}` holds one array",
                    *(_BLOCK, "source"),
                    hint="give a `source` for each top",
                )
            return file
        key = (settings.key or self.layer_param.top)[top]
        if key in keys:
            return ArrayFile(path, key)
        if len(keys) == 1 and not settings.key and not is_shared:
            return ArrayFile(path, keys[0])
        raise self.error(
            f"finds no array `{key}` in `{path}`, which holds {', '.join(keys) or 'none'}",
            *((_BLOCK, "key", top) if settings.key else ("top", top)),
            hint=did_you_mean(key, keys) or "name the array of each top with `key`",
        )
