"""Running a net on one picture after another, and reading its outputs."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from caffelike.blobs.blob import tensor_of
from caffelike.config import StrPath
from caffelike.deploy import DeployConfig, build_model
from caffelike.deploy.inputs import image_input, reader_of
from caffelike.deploy.pictures import Overrides, Prepared, Preprocessor
from caffelike.diagnostics import ShapeError, UsageError
from caffelike.engines.tensor import Array, Shape
from caffelike.layers.traits import Role, Traits
from caffelike.model import Model

logger = logging.getLogger("caffelike")


@dataclass(frozen=True)
class Finding:
    """A class with its score; for a detection, also (left, top, right, bottom) in pixels."""

    index: int
    label: str | None
    score: float
    box: tuple[float, ...] | None = None


@dataclass
class Prediction:
    """A net's outputs for a picture, by blob name, each read as what it is."""

    image: Path
    classes: dict[str, list[Finding]] = field(default_factory=dict)
    boxes: dict[str, list[Finding]] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """How outputs are read."""

    labels: dict[int, str] = field(default_factory=dict)
    top: int = 5
    threshold: float = 0.5
    as_arrays: bool = False


class Predictor:
    """The net is built for the first picture, which may be all there is to tell its size."""

    def __init__(
        self, deploy: DeployConfig, weights: StrPath, overrides: Overrides, reading: Reading
    ) -> None:
        self.deploy, self.weights, self.reading = deploy, weights, reading
        names = ", ".join(f"`{feed.name}`" for feed in deploy.feeds)
        expected = image_input(deploy, weights) if len(deploy.feeds) == 1 else None
        if expected is None:
            raise UsageError(
                f"`predict` needs a net with one input (N, C, H, W), but this one takes {names}",
                at=deploy.feeds[-1].source.origin.where("top") if deploy.feeds else None,
                hint="run it from a script, with `caffelike.Net`",
            )
        self.preprocess = Preprocessor(expected, overrides, rgb=reader_of(deploy.feeds[0]).is_rgb)
        self._declared_batch, self._declared_size = expected.batch, expected.size
        self._writers = {top: item.traits for item in deploy.layers for top in item.param.top}
        self._model: Model | None = None
        self._batch = 1
        self._labels_checked = False

    def _build(self, shape: Shape) -> Model:
        batch, outputs = self._declared_batch, self.deploy.outputs
        try:
            config = self.deploy.with_shapes(
                [(batch, shape[0], *(self._declared_size or shape[1:]))]
            )
            model = build_model(config, self.weights, keep=outputs)
        except ShapeError as error:
            if self._declared_size is None:
                hint = "without the training data, give the size of its pictures with `--size`"
                error.diagnostics = tuple(replace(item, hint=hint) for item in error.diagnostics)
            raise
        blob = model.graph.blobs[model.graph.inputs[0]]
        try:
            blob.reshape(1, *blob.shape[1:])
            model.reshape()
        except ShapeError:  # a layer names the batch size, so the picture fills a whole batch
            self._batch = batch
        return model

    def __call__(self, path: Path, prepared: Prepared) -> Prediction:
        model = self._model = self._model or self._build(prepared.values.shape)
        batch = np.broadcast_to(prepared.values, (self._batch, *prepared.values.shape))
        model.graph.blobs[model.graph.inputs[0]].reshape(batch.shape)
        tensor_of(model.graph.blobs[model.graph.inputs[0]]).assign(batch)
        model.forward()
        prediction = Prediction(path)
        for name in self.deploy.outputs:
            self._read(name, model.read(name), prepared, prediction)
        return prediction

    def _read(self, name: str, values: Array, prepared: Prepared, into: Prediction) -> None:
        writer, interpret = self._writers.get(name, Traits), not self.reading.as_arrays
        if interpret and writer.role is Role.DETECTION:
            into.boxes[name] = self._boxes(values[0, 0], prepared)
            return
        item = values[0] if values.shape[:1] == (self._batch,) else values
        is_vector = item.ndim and item.size == len(item) > 1
        if (
            interpret
            and is_vector
            and (writer.gives_probabilities or len(self.deploy.outputs) == 1)
        ):
            into.classes[name] = self._classes(name, item.ravel())
        else:
            into.arrays[name] = item

    def _classes(self, name: str, scores: Array) -> list[Finding]:
        labels = self.reading.labels
        if labels and len(labels) != len(scores) and not self._labels_checked:
            logger.warning(
                "`%s` has %d classes, but there are %d labels.", name, len(scores), len(labels)
            )
            self._labels_checked = True
        best = np.argsort(-scores, kind="stable")[: self.reading.top].tolist()
        return [Finding(index, labels.get(index), float(scores[index])) for index in best]

    def _boxes(self, rows: Array, prepared: Prepared) -> list[Finding]:
        rows = rows[(rows[:, 0] == 0) & (rows[:, 1] >= 0) & (rows[:, 2] >= self.reading.threshold)]
        rows = rows[np.argsort(-rows[:, 2], kind="stable")]
        corners = rows[:, 3:].clip(0, 1) * np.tile(prepared.extent, 2) + np.tile(prepared.corner, 2)
        return [
            Finding(int(index), self.reading.labels.get(int(index)), score, tuple(box))
            for (index, score), box in zip(rows[:, 1:3].tolist(), corners.tolist(), strict=True)
        ]
