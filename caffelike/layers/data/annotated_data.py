"""The layer that reads SSD's databases of pictures with boxes."""

from __future__ import annotations

import functools
import logging
import threading
from collections.abc import Callable, Iterator

import numpy as np

from caffelike.config import Origin
from caffelike.data import placing
from caffelike.data.boxes import Boxes, label_rows
from caffelike.data.chance import generator
from caffelike.data.parallel import default_threads, in_parallel
from caffelike.data.preparation import Preparation
from caffelike.data.read_ahead import Batch
from caffelike.data.samples import Sample
from caffelike.data.ssd_augmentation import SsdAugmentation
from caffelike.data.ssd_framing import SsdFraming
from caffelike.data.survey import Numbers
from caffelike.data.targets import Target
from caffelike.data.transformer import Transformer
from caffelike.diagnostics import CaffelikeError, DataError, Diagnostic, ShapeError
from caffelike.engines.tensor import Array, Shape
from caffelike.formats.datums import read_annotated
from caffelike.formats.images import Photo
from caffelike.formats.label_maps import names_by_label, read_label_map
from caffelike.layers.data.database import Data
from caffelike.layers.registry import register
from caffelike.proto import pb

_BLOCK = "annotated_data_param"
_MOST_CLASSES = 2**16
_DOUBTS_SHOWN = 20
_UNLISTED = placing.Misfit(
    "unseen-class",
    "is of a class that the label map lacks",
    "the database may have been made with another one",
)
logger = logging.getLogger("caffelike")


@register("AnnotatedData", bottoms=0, tops=(1, 2))
class AnnotatedData(Data):
    """Pictures with their boxes, from a database that `convert_annoset` has made.

    The labels are (1, 1, boxes, 8), in rows of (picture, class, instance, left, top, right, bottom,
    difficult) with corners from 0 to 1, or one row of -1. Records without a type give their labels.
    """

    comes_from = "SSD"
    blocks = ("data_param", "transform_param", _BLOCK)
    shuffles_in_step = False

    def configure(self) -> None:
        super().configure()
        self._augmentation = SsdAugmentation(self.layer_param, self.origin)
        self._threads = default_threads(self.context.workers)
        self._doubts: set[str] = set()  # that have been logged
        is_resized = self.layer_param.transform_param.HasField("resize_param")
        if is_resized and self.batch_size > 1 and not self._framing.has_one_size:
            message = "needs a `batch_size` of 1, since FIT_SMALL_SIZE keeps each picture's aspect"
            raise self.error(message, "data_param", "batch_size")

    def make_transformer(self, settings: pb.TransformationParameter, origin: Origin) -> Transformer:
        self._framing = SsdFraming(settings, self.phase, origin, self.context.probing)
        return self._framing.normalizer

    def open(self) -> list[Shape]:
        database, mean = self.open_database(), self.transformer.mean_values
        blame = functools.partial(database.bad_record, 0)
        planes, record = read_annotated(database.run(0, 1)[0], self.transformer.color, blame)
        is_stated = self.layer_param.annotated_data_param.HasField("anno_type")
        self.gives_boxes = is_stated or record.HasField("type")
        # Sets of photos hold a few grey ones, and the first may be one of them.
        is_stray = record.datum.encoded and len(planes) == 1 and len(mean) == 3
        self._record_shape = (3 if is_stray else len(planes), *planes.shape[1:])
        if (image := self.transformer.mean_image) is not None:
            mean = image.mean(axis=(1, 2))
        self._canvas = _red_first(mean).tolist()
        return [self._framing.output_shape(self._record_shape), ()]

    def gather(self, numbers: Numbers, start: int | None) -> Batch:
        records = self.records(numbers, start)
        draws = None if start is None else self.chance.draws(start, len(numbers))[:, 0]

        one_at_a_time = threading.Lock()

        def blame(index: int, reason: str) -> DataError:
            with one_at_a_time:
                return self._database.bad_record(int(numbers[index]), reason)

        def item(index: int) -> tuple[Array, Boxes, int]:
            random = None if draws is None else generator(draws[index])
            return self._item(records[index], functools.partial(blame, index), random)

        pictures, boxes, labels = zip(
            *in_parallel(item, range(len(numbers)), self._threads), strict=True
        )
        for index, picture in enumerate(pictures):
            if picture.shape != pictures[0].shape:
                raise blame(
                    index,
                    f"comes out as {picture.shape}, but its batch began with {pictures[0].shape}; "
                    "give a `resize_param`, or use a `batch_size` of 1",
                )
        return [
            np.stack(pictures),
            label_rows([x.table() for x in boxes])
            if self.gives_boxes
            else np.array(labels, np.float32),
        ]

    def _item(
        self, content: bytes, blame: Callable[[str], DataError], random: np.random.Generator | None
    ) -> tuple[Array, Boxes, int]:
        channels = self._record_shape[0]
        planes, record = read_annotated(content, self.transformer.color, blame)
        if record.datum.encoded and channels == 3 != len(planes):
            planes = planes[[0, 0, 0] if len(planes) < 3 else [0, 1, 2]]
        if len(planes) != channels:
            raise blame(
                f"has {len(planes)} channels, but the first has {channels}; set `force_color`"
            )
        boxes = Boxes.of_record(record)
        if not np.isfinite(boxes.corners).all():
            raise blame("has a box whose corners are not numbers")
        self._point_out(boxes, planes.shape, blame)
        if random and self._augmentation.is_random:
            photo = Photo(_red_first(planes).transpose(1, 2, 0), (planes.shape[1], planes.shape[2]))
            changed = self._augmentation(Sample(photo, boxes=boxes), self._canvas, random)
            assert changed.boxes is not None
            planes, boxes = _red_first(changed.photo.pixels.transpose(2, 0, 1)), changed.boxes
        try:
            return *self._framing(planes, boxes, random), record.datum.label
        except ShapeError as error:
            raise blame(f"does not fit: {error.diagnostics[0].message}") from None

    def _point_out(self, boxes: Boxes, shape: Shape, blame: Callable[[str], DataError]) -> None:
        """Only a warning, since the fork trains on such a database and nobody can edit one."""
        if len(self._doubts) >= _DOUBTS_SHOWN or self.context.probing:
            return
        for index, misfit in self._misfits(boxes, shape):
            corners = "({:.3g}, {:.3g}) to ({:.3g}, {:.3g})".format(*boxes.corners[index])
            box = f"object {index + 1} (class {boxes.classes[index]:g}), from {corners}"
            message = blame(f"has {box}, which {misfit.words}").diagnostics[0].message
            if message not in self._doubts:
                self._doubts.add(message)
                hint = misfit.effect + "; no more are shown" * (len(self._doubts) == _DOUBTS_SHOWN)
                logger.warning("%s", Diagnostic("warning", misfit.code, message, hint=hint))
            if len(self._doubts) >= _DOUBTS_SHOWN:
                return

    def _misfits(self, boxes: Boxes, shape: Shape) -> Iterator[tuple[int, placing.Misfit]]:
        yield from placing.misfits(boxes.corners, (shape[1], shape[2]))
        for index, label in enumerate(boxes.classes.tolist()):
            if self._label_map and label not in self._label_map:
                yield index, _UNLISTED

    def pixels(self, number: int) -> Array:
        self._read_ahead.stop()
        blame = functools.partial(self._database.bad_record, number)
        planes, _ = read_annotated(self._database.run(number, 1)[0], self.transformer.color, blame)
        return _red_first(planes[: 3 if len(planes) > 2 else 1]).transpose(1, 2, 0)

    def preparation(self) -> Preparation | None:
        inputs = self._framing.picture_input(self._record_shape)
        count = min(max(self._label_map, default=-1) + 1, _MOST_CLASSES)
        names = tuple(self._label_map.get(label, str(label)) for label in range(count))
        target = Target("detect", names) if self.gives_boxes else Target()
        return Preparation(inputs, target) if inputs else None

    @functools.cached_property
    def _label_map(self) -> dict[int, str]:
        """The fork never opens the label map, so nets name one that is not there."""
        name = self.layer_param.annotated_data_param.label_map_file
        try:
            return names_by_label(read_label_map(self.origin.find(name, _BLOCK, "label_map_file")))
        except CaffelikeError:
            return {}

    def moves_alone(self, top: int) -> str | None:
        return None

    @classmethod
    def sizes_differ(cls, param: pb.LayerParameter, origin: Origin) -> bool:
        return cls.declared_size(param) is None

    @classmethod
    def declared_size(cls, param: pb.LayerParameter) -> tuple[int, int] | None:
        resize = param.transform_param.resize_param
        return (resize.height, resize.width) if resize.height and resize.width else None


def _red_first(channels: Array) -> Array:
    """From OpenCV's order of colours along the first axis, or back to it."""
    return channels[::-1] if len(channels) == 3 else channels
