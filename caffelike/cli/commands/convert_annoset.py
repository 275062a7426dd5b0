"""`caffelike convert_annoset`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from caffelike.cli.image_sets import Converter, image_set_parameters
from caffelike.cli.options import Whole
from caffelike.cli.output import echo
from caffelike.data import placing
from caffelike.data.sources import names_in
from caffelike.diagnostics import DataError, Diagnostic, FileError, Source, Span, did_you_mean
from caffelike.formats import images
from caffelike.formats.annotations import Objects, Size, read_box_lines, read_picture_json, read_voc
from caffelike.formats.label_maps import read_label_map
from caffelike.formats.lists import NUMBER, ImageList, Locator, read_image_list, read_words
from caffelike.formats.resizing import resize
from caffelike.proto import pb

_READERS = {"xml": read_voc, "json": read_picture_json, "txt": read_box_lines}
_WARNINGS_SHOWN = 20  # of each kind
_SIDE = Whole(0, 2**15)


@dataclass
class _Annotator:
    """Gives each listed picture its objects. Without `numbers`, their names are numbers."""

    listed: ImageList
    files: list[tuple[str, Span]]
    label_type: str
    numbers: dict[str, int] | None
    warnings: Counter[str] = field(default_factory=Counter)

    def groups(self, number: int, size: Size) -> list[pb.AnnotationGroup]:
        name, at = self.files[number]
        try:
            objects = _READERS[self.label_type](self.listed.locator.require(name, "annotation", at))
            labels = [self._label(objects, index) for index in range(len(objects.names))]
            facts = objects, size, images.read_orientation(self.listed.path(number))
            corners = placing.shares(*facts, None)
            doubts = [*placing.doubts(*facts, corners, may_stretch=True), *_doubts(*facts, labels)]
        except (FileError, DataError) as error:
            raise DataError.of(error.located(at).diagnostics) from None
        for doubt in doubts:
            self.warnings[doubt.code] += 1
            if self.warnings[doubt.code] <= _WARNINGS_SHOWN:
                echo(str(replace(doubt, span=at)), err=True)
        groups: dict[int, pb.AnnotationGroup] = {}
        for label, (xmin, ymin, xmax, ymax), difficult in zip(
            labels, corners.tolist(), objects.difficult.tolist(), strict=True
        ):
            box = pb.NormalizedBBox(xmin=xmin, ymin=ymin, xmax=xmax, ymax=ymax, difficult=difficult)
            group = groups.setdefault(label, pb.AnnotationGroup(group_label=label))
            group.annotation.add(instance_id=len(group.annotation), bbox=box)
        return list(groups.values())

    def _label(self, objects: Objects, index: int) -> int:
        name = objects.names[index]
        if self.numbers is None:
            return int(name)
        if name not in self.numbers:
            raise DataError(
                f"{objects.describe(index)} is of a class that the label map lacks",
                code="bad-annotation",
                hint=did_you_mean(name, self.numbers) or "add an `item` for it",
            )
        return self.numbers[name]


def _doubts(
    objects: Objects, size: Size, orientation: int, labels: list[int]
) -> Iterator[Diagnostic]:
    if placing.is_turn_open(objects, size, orientation):
        message = (
            f"an EXIF tag turns the picture of `{objects.file}`, and the sizes do not tell if the "
            "boxes are turned already"
        )
        hint = "they are taken to be; if they are not, remove the tag"
        yield Diagnostic("warning", "turned-picture", message, hint=hint)
    if 0 in labels:
        message = f"{objects.describe(labels.index(0))} has the number 0, which is SSD's background"
        hint = "number the classes from 1, unless the net has another `background_label_id`"
        yield Diagnostic("warning", "background-object", message, hint=hint)


def _read_pairs(path: Path, locator: Locator) -> tuple[ImageList, list[tuple[str, Span]]]:
    lines = list(read_words(path, locator))
    if not lines:
        raise FileError(f"the list `{path}` names no images")
    source, pictures, files = Source(str(path), lines[0].string), [], []
    for line in lines:
        *names, last = names_in(line[0], "detect")
        if len(names) != 1 or NUMBER.fullmatch(last):
            at = Span(source, line.start(), len(line[0]))
            message = "this line needs a picture and the file of its annotation"
            raise DataError(message, code="bad-record", at=at, hint="separate them with a space")
        pictures.append(names[0])
        files.append((last, Span(source, line.start() + line[0].rindex(last), len(last))))
    labels, offsets = np.full((len(lines), 1), -1.0), [line.start() for line in lines]
    return ImageList(pictures, labels, locator, source, offsets), files


def _numbers(label_map_file: str, label_type: str, check_label: bool) -> dict[str, int] | None:
    if not label_map_file:
        if label_type != "txt":
            raise click.UsageError("give --label_map_file, which has the number of each class")
        return None
    items = read_label_map(label_map_file, check_label).item
    return {str(x.label) if label_type == "txt" else x.name: x.label for x in items}


def _within(image: images.Pixels, min_dim: int, max_dim: int) -> images.Pixels:
    shorter, longer = sorted(image.shape[1:])
    zoom = max(1, min_dim / shorter)
    zoom = float(np.float32(min(zoom, max_dim / longer) if max_dim else zoom))
    height, width = (max(1, round(side * zoom)) for side in image.shape[1:])
    return resize(image, height, width, zoom)


@click.command()
@image_set_parameters
@click.option(
    "--anno_type",
    type=click.Choice(["classification", "detection"]),
    default="classification",
    show_default=True,
    help="Whether a line ends in a class number, or in the file of an annotation.",
)
@click.option(
    "--label_type",
    type=click.Choice(list(_READERS)),
    default="xml",
    show_default=True,
    help="The annotations' format.",
)
@click.option("--label_map_file", default="", help="The name and number of each class.")
@click.option("--check_label", is_flag=True, help="Refuse a label map that has a name twice.")
@click.option("--min_dim", type=_SIDE, default=0, help="Enlarge until the shorter side is this.")
@click.option("--max_dim", type=_SIDE, default=0, help="Shrink until the longer side is this.")
def command(min_dim: int, max_dim: int, **options: Any) -> None:
    """Make a database of pictures with their boxes, as SSD trains on.

    Each line of LIST_FILE has a picture and its annotation, both under ROOT_FOLDER.
    DATABASE must not exist yet.
    """
    if (min_dim or max_dim) and (options["resize_height"] or options["resize_width"]):
        raise click.UsageError("give either --min_dim and --max_dim, or a size to resize to")
    path, annotator = options["list_file"], None
    locator = Locator([path.parent], options["root_folder"])
    if options["anno_type"] == "detection":
        numbers = _numbers(options["label_map_file"], options["label_type"], options["check_label"])
        annotator = _Annotator(*_read_pairs(path, locator), options["label_type"], numbers)
    converter = Converter(annotator.listed if annotator else _classified(path, locator), options)
    converter.packs_anew = (".png",)  # as the fork does; with a JPEG that would lose detail

    def record(number: int) -> bytes:
        image, whole = converter.read(number), pb.AnnotatedDatum()
        if annotator:
            whole.type = whole.BBOX
            whole.annotation_group.extend(
                annotator.groups(number, (image.shape[1], image.shape[2]))
            )
        whole.datum.CopyFrom(converter.datum(number, _within(image, min_dim, max_dim)))
        return whole.SerializeToString()

    converter.store(record)
    for code, count in annotator.warnings.items() if annotator else ():
        if count > _WARNINGS_SHOWN:
            echo(f"warning[{code}]: {count} in all, of which {_WARNINGS_SHOWN} are shown", err=True)


def _classified(path: Path, locator: Locator) -> ImageList:
    try:
        return read_image_list(path, locator)
    except DataError as error:
        if error.diagnostics[0].message.endswith("is not a number"):
            hint = "for files of annotations, give `--anno_type=detection`"
            error.diagnostics = (replace(error.diagnostics[0], hint=hint),)
        raise
