"""The layer that makes up its data."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from caffelike.blobs import fillers
from caffelike.blobs.buffer import filled_with
from caffelike.engines.tensor import Shape
from caffelike.layers.base import Blobs, Builtin
from caffelike.layers.onnx_builder import OnnxBuilder
from caffelike.layers.registry import register
from caffelike.layers.traits import CAFFE, Role
from caffelike.proto import pb

_BLOCK = "dummy_data_param"
_OLD_SIZES = ("num", "channels", "height", "width")


@register("DummyData", bottoms=0, tops=(1, None))
class DummyData(Builtin):
    """Tops from fillers. A random one draws on every pass; a constant one fills only once.

    Give one `shape` and one `data_filler` for all tops, or one for each.
    """

    role = Role.DUMMY
    comes_from = CAFFE
    eager = True
    blocks = (_BLOCK,)

    def configure(self) -> None:
        settings, tops = self.layer_param.dummy_data_param, len(self.layer_param.top)
        is_old = any(getattr(settings, name) for name in _OLD_SIZES)
        if is_old and settings.shape:
            raise self.error("has both `shape` and `num`, `channels`, `height`, `width`", _BLOCK)
        for name in (*(_OLD_SIZES if is_old else ["shape"]), "data_filler"):
            count = len(getattr(settings, name))
            if count not in (1, tops) and (count or name != "data_filler"):
                raise self.error(
                    f"has {count} `{name}` for {tops} top{'s' * (tops > 1)}",
                    *(_BLOCK, name),
                    code="bad-value" if count else "missing-field",
                    hint="give one for all tops, or one for each",
                )
        given = settings.data_filler or [pb.FillerParameter()]
        self._fillers = [given[index % len(given)] for index in range(tops)]
        self._shapes = [self._declared_shape(index) for index in range(tops)]
        for index, (filler, shape) in enumerate(zip(self._fillers, self._shapes, strict=True)):
            fillers.check_filler(filler, shape, self.origin.child(_BLOCK, "data_filler", index))
        self._seed: tuple[int, ...] = self.seed
        self._passes = 0

    def setup(self, bottom: Blobs, top: Blobs) -> None:
        for blob, shape, filler in zip(top, self._shapes, self._fillers, strict=True):
            blob.reshape(shape)
            if filler.type == "constant" and filler.value:
                blob.tensor().memory.defer(filled_with(filler.value))

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        for index, (blob, filler) in enumerate(zip(top, self._fillers, strict=True)):
            if filler.type != "constant" and blob.count:
                seed = (*self._seed, self.context.rank, self._passes, index)
                generator = functools.partial(np.random.default_rng, seed)
                blob.tensor().assign(fillers.fill(filler, blob.shape, generator))
        self._passes += 1

    def get_state(self) -> dict[str, Any]:
        return {"passes": self._passes, "seed": list(self._seed)}

    def set_state(self, state: dict[str, Any]) -> None:
        if "passes" in state:
            self._passes, self._seed = state["passes"], tuple(state["seed"])

    def _declared_shape(self, top: int) -> Shape:
        settings = self.layer_param.dummy_data_param
        if settings.shape:
            return tuple(settings.shape[top % len(settings.shape)].dim)
        sizes = (getattr(settings, name) for name in _OLD_SIZES)
        return tuple(given[top % len(given)] for given in sizes)

    def constant(self, top: int) -> float | None:
        """The value that fills a top, unless it is drawn anew on every pass."""
        filler = self._fillers[top]
        return filler.value if filler.type == "constant" else None

    def to_onnx(self, onnx: OnnxBuilder) -> list[str]:
        if any(filler.type != "constant" for filler in self._fillers):
            raise onnx.refuse("only a constant filler can be stored", _BLOCK)
        tops = zip(self._fillers, onnx.top, strict=True)
        return [onnx.op("Expand", filler.value, top.shape) for filler, top in tops]
