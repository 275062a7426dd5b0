"""The layer that samples R-CNN's training windows."""

from __future__ import annotations

import math

import numpy as np

from caffelike.blobs.blob import as_shape
from caffelike.data.read_ahead import Batch
from caffelike.data.survey import Numbers
from caffelike.data.transformer import AUGMENTATIONS
from caffelike.engines.tensor import Array, Shape
from caffelike.formats.images import Pixels
from caffelike.formats.lists import Locator
from caffelike.formats.resizing import resize
from caffelike.formats.window_list import read_window_list
from caffelike.layers.data.base import TransformingLayer
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE

_BLOCK = "window_data_param"
_f32 = np.float32  # Caffe's precision decides which way the boxes are rounded


@register("WindowData", bottoms=0, tops=2)
class WindowData(TransformingLayer):
    """Random windows of images, warped to `crop_size`: background ones first, then foreground."""

    comes_from = CAFFE
    warps_to_crop = True
    blocks = (_BLOCK, "transform_param")

    def configure(self) -> None:
        super().configure()
        settings = self.layer_param.window_data_param
        self._size = self.transformer.settings.crop_size
        if self._size <= 2 * settings.context_pad:
            raise self.error(
                f"needs a `crop_size` above {2 * settings.context_pad} in its `transform_param`",
                *(("transform_param", "crop_size") if self._size else [_BLOCK]),
                hint="the window lies within a margin of `context_pad`" if self._size else None,
                code="bad-value" if self._size else "missing-field",
            )
        if settings.crop_mode not in ("warp", "square"):
            raise self.error(
                f"has the `crop_mode` `{settings.crop_mode}`, not `warp` or `square`",
                *(_BLOCK, "crop_mode"),
            )
        if not 0 <= settings.fg_fraction <= 1:
            raise self.error("needs an `fg_fraction` from 0 to 1", _BLOCK, "fg_fraction")
        for field, _ in self.transformer.settings.ListFields():
            if field.name in (*AUGMENTATIONS, "std_value"):
                raise self.error(
                    f"is a WindowData layer, which has no `{field.name}`",
                    *("transform_param", field.name),
                )

    def open(self) -> list[Shape]:
        settings = self.layer_param.window_data_param
        path = self.origin.find(settings.source, _BLOCK, "source", what="window file")
        locator = Locator(
            [*self.origin.folders(_BLOCK, "root_folder"), path.parent], settings.root_folder
        )
        self._windows = windows = read_window_list(path, locator)
        is_object = windows.overlaps >= settings.fg_threshold
        if (unlabelled := np.flatnonzero(is_object & (windows.labels <= 0))).size:
            raise windows.bad_window(unlabelled[0], "is foreground, so its class must be above 0")
        self._labels = np.where(is_object, windows.labels, 0).astype(np.float32)
        background = np.flatnonzero(~is_object & (windows.overlaps < settings.bg_threshold))
        objects = int(_f32(self.batch_size) * _f32(settings.fg_fraction))
        self._pools = [
            (background, self.batch_size - objects),
            (np.flatnonzero(is_object), objects),
        ]
        for name, (pool, slots) in zip(("bg_threshold", "fg_threshold"), self._pools, strict=True):
            if slots > 0 and not pool.size:
                raise self.error(f"finds no window in `{path}` that meets `{name}`", _BLOCK, name)
        self._usable = np.sort(np.concatenate([pool for pool, _ in self._pools]))
        self.record_count = len(self._usable)
        shape = (windows.channels, self._size, self._size)
        as_shape(shape, self.layer_param.top[0])
        self._mean = self._mean_under_window(shape)
        return [shape, ()]

    def load(self, start: int) -> Batch:
        draws = self.chance.draws(start, self.batch_size)
        pools = [pool for pool, slots in self._pools for _ in range(slots)]
        numbers = [pool[int(row[0] * len(pool))] for pool, row in zip(pools, draws, strict=True)]
        return self._warped(np.array(numbers), draws[:, 1] < 0.5)

    def gather(self, numbers: Numbers, start: int | None) -> Batch:
        return self._warped(self._usable[numbers], np.zeros(len(numbers), bool))

    def _warped(self, numbers: Numbers, flips: Array) -> Batch:
        settings = self.transformer.settings
        batch = np.zeros((len(numbers), *self._mean.shape), np.float32)
        for out, number, flip in zip(batch, numbers, flips, strict=True):
            pixels, top, left = self._cut(number, mirror=settings.mirror and flip)
            place = np.s_[:, top : top + pixels.shape[1], left : left + pixels.shape[2]]
            out[place] = (pixels - self._mean[place]) * _f32(settings.scale)
        return [batch, self._labels[numbers]]

    def _mean_under_window(self, shape: Shape) -> Array:
        mean, values = self.transformer.mean_image, self.transformer.mean_values
        self.transformer.output_shape(shape if mean is None else (shape[0], *mean.shape[1:]))
        if mean is None:
            return np.broadcast_to(values[:, None, None] if values.size else _f32(0), shape)
        top, left = ((size - self._size) // 2 for size in mean.shape[1:])
        return mean[:, top : top + self._size, left : left + self._size]

    def _cut(self, number: int, mirror: bool) -> tuple[Pixels, int, int]:
        """The part of a window that lies in its image, warped, and where it goes in the output."""
        windows, size = self._windows, self._size
        image = windows.images.read(windows.image_numbers[number], windows.channels == 3, None)
        x1, y1, x2, y2 = self._with_context(*windows.boxes[number].tolist())
        rows, top, _, height = _clip(y1, y2, image.shape[1], size)
        columns, before, after, width = _clip(x1, x2, image.shape[2], size)
        left = after if mirror else before
        height, width = min(height, size - top), min(width, size - left)
        if min(height, width) <= 0:
            shown = f"{image.shape[2]} wide and {image.shape[1]} high"
            raise windows.bad_window(number, f"lies outside its image, which is {shown}")
        pixels = resize(image[:, rows, columns], height, width)
        return pixels[..., ::-1] if mirror else pixels, top, left

    def _with_context(self, x1: int, y1: int, x2: int, y2: int) -> list[int]:
        """The box, grown so that `context_pad` pixels of the output surround the object."""
        settings = self.layer_param.window_data_param
        is_square = settings.crop_mode == "square"
        if not (settings.context_pad or is_square):
            return [x1, y1, x2, y2]
        halves = np.array([x2 - x1 + 1, y2 - y1 + 1], _f32) / 2
        centre = np.array([x1, y1], _f32) + halves
        growth = _f32(self._size) / _f32(self._size - 2 * settings.context_pad)
        reach = (halves.max() if is_square else halves) * growth
        return [_round(edge) for edge in (*(centre - reach), *(centre + reach))]


def _clip(first: int, last: int, extent: int, size: int) -> tuple[slice, int, int, int]:
    """The part of a range within the image; and, warped, the margins and that part's length."""
    before, after = max(0, -first), max(0, last - extent + 1)
    inside = slice(first + before, last - after + 1)
    scale = _f32(size) / _f32(last - first + 1)
    before, after, length = (
        _round(_f32(pixels) * scale) for pixels in (before, after, inside.stop - inside.start)
    )
    return inside, before, after, length


def _round(value: np.float32) -> int:
    """Halves go away from zero, as in C."""
    return int(math.copysign(math.floor(abs(float(value)) + 0.5), value))
