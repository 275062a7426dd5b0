"""SSD's default boxes."""

from __future__ import annotations

import math

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.registry import register
from caffelike.layers.shape_checks import image_shape

BLOCK = "prior_box_param"
_SAME_RATIO = 1e-6


@register("PriorBox", bottoms=2, tops=1)
class PriorBox(Builtin):
    """Boxes around each cell of a feature map, as fractions of an image.

    The top is (1, 2, 4 * boxes): their corners (left, top, right, bottom), then their variances.
    """

    comes_from = "SSD"
    blocks = (BLOCK,)

    def configure(self) -> None:
        self.settings = settings = self.layer_param.prior_box_param
        sizes = self._listed("width", "height", replacing=("min_size", "max_size", "aspect_ratio"))
        offsets = self._listed("offset_w", "offset_h", replacing=("offset",))
        if not (settings.min_size or sizes):
            raise self.error("needs a `min_size`", BLOCK, code="missing-field")
        for name in ("min_size", "max_size", "aspect_ratio", "variance", "width", "height"):
            for index, value in enumerate(getattr(settings, name)):
                if not 0 < value < math.inf:
                    raise self.error(f"needs `{name}` above 0, not {value:g}", BLOCK, name, index)
        if len(settings.max_size) not in (0, len(settings.min_size)):
            raise self.error("needs one `max_size` per `min_size`, or none", BLOCK, "max_size")
        if len(settings.variance) not in (0, 1, 4):
            raise self.error("takes one `variance` or four", BLOCK, "variance")
        self.image, self.step = self._pair("img_size", "img"), self._pair("step", "step")
        self.sizes = np.array(sizes or self._box_sizes())
        self.offsets = np.array(offsets or [(settings.offset, settings.offset)])

    def _listed(
        self, across: str, down: str, replacing: tuple[str, ...]
    ) -> list[tuple[float, float]]:
        """Pairs from two of OpenCV's lists."""
        first, second = getattr(self.settings, across), getattr(self.settings, down)
        if len(first) != len(second):
            raise self.error(f"needs one `{down}` per `{across}`", BLOCK, across if first else down)
        for field, _ in self.settings.ListFields() if first else ():
            if field.name in replacing:
                raise self.error(f"takes `{field.name}` or `{across}`, not both", BLOCK, field.name)
        return list(zip(first, second, strict=True))

    def _pair(self, both: str, prefix: str) -> tuple[float, float] | None:
        """(width, height), if it is stated."""
        names = f"{prefix}_w", f"{prefix}_h"
        if any(getattr(self.settings, name) for name in names):
            if getattr(self.settings, both):
                raise self.error(f"takes `{both}` or `{names[1]}`, not both", BLOCK, both)
        elif getattr(self.settings, both):
            names = both, both
        else:
            return None
        return self.positive(BLOCK, names[0]), self.positive(BLOCK, names[1])

    def _box_sizes(self) -> list[tuple[float, float]]:
        settings, ratios = self.settings, [1.0]
        for ratio in settings.aspect_ratio:
            if all(abs(ratio - known) >= _SAME_RATIO for known in ratios):
                ratios += [ratio, 1 / ratio] if settings.flip else [ratio]
        sizes = []
        for index, small in enumerate(settings.min_size):
            sizes.append((small, small))
            for large in settings.max_size[index : index + 1]:
                if large <= small:
                    raise self.error(
                        f"needs `max_size` {large:g} above `min_size` {small:g}",
                        *(BLOCK, "max_size", index),
                    )
                sizes.append((math.sqrt(small * large), math.sqrt(small * large)))
            sizes += [(small * math.sqrt(ratio), small / math.sqrt(ratio)) for ratio in ratios[1:]]
        return sizes

    def has_gradient(self, index: int) -> bool:
        return False

    def reshape(self, bottom: Blobs, top: Blobs) -> None:
        _, _, rows, columns = image_shape(self, bottom)
        _, _, height, width = image_shape(self, bottom, 1)
        self.cells, self.image_size = (columns, rows), self.image or (width, height)
        top[0].reshape(1, 2, rows * columns * len(self.sizes) * len(self.offsets) * 4)

    def boxes(self) -> Array:
        """The top's content, which depends on shapes alone."""
        step = self.step or np.divide(self.image_size, np.maximum(self.cells, 1))
        grid = np.stack(np.meshgrid(*map(np.arange, self.cells)), axis=-1).reshape(-1, 1, 1, 2)
        centres = (grid + self.offsets) * step
        ends = [(centres + side * self.sizes[:, None] / 2) / self.image_size for side in (-1, 1)]
        corners = np.concatenate(ends, axis=-1).ravel()
        if self.settings.clip:
            corners = corners.clip(0, 1)
        variances = np.resize(list(self.settings.variance) or [0.1], corners.size)
        return np.stack([corners, variances])[None]

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.copy(self.ops.constant(self.boxes()), top[0].write())
