"""The objects in a picture: from Pascal VOC's XML, COCO's JSON, and the files of the SSD fork."""

from __future__ import annotations

import json
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError
from xml.parsers import expat

import numpy as np
from numpy.typing import NDArray

from caffelike.config.text import INVISIBLE, UNDECODED, StrPath, as_western, read_source
from caffelike.diagnostics import DataError, Source, Span, shown
from caffelike.formats.lists import NUMBER
from caffelike.formats.tables import tidy

Size = tuple[int, int]  # height and width
_SIDES = ("xmin", "ymin", "xmax", "ymax")
_NO, _YES = ("", "0", "false", "no", "none", "unspecified"), ("1", "true", "yes")
_DECLARATION = re.compile(rf"[\s{INVISIBLE}]*(<\?xml[^>]*>)?")
_LARGEST = 2**31  # pixels


@dataclass(frozen=True, slots=True)
class Objects:
    """What `file` says of one picture. `corners` are (left, top, right, bottom) in pixels.

    `size` and `picture` are the size and the file name that it states, if it does.
    """

    file: str
    names: tuple[str, ...]
    corners: NDArray[np.float64]
    difficult: NDArray[np.bool_]
    titles: tuple[str, ...]  # how each is found in the file, as in "object 3"
    size: Size | None = None
    picture: str = ""
    first_pixel: int = 0  # with 1, as in Pascal VOC, a box includes its first and its last pixel

    def describe(self, index: int) -> str:
        return _described(self.titles[index], self.names[index], self.file)

    def spelled(self, index: int) -> str:
        return "({:g}, {:g}) to ({:g}, {:g})".format(*self.corners[index])


class _Object(NamedTuple):
    title: str
    name: str
    corners: Sequence[float]
    difficult: bool = False


def _described(title: str, name: str, file: str) -> str:
    return f"{title}{f' ({shown(name)})' if name else ''} of `{file}`"


def _error(message: str, at: Span | None = None, hint: str | None = None) -> DataError:
    return DataError(message, code="bad-annotation", at=at, hint=hint)


def _gathered(file: str, found: list[_Object], size: Size | None, picture: str = "") -> Objects:
    objects = Objects(
        file,
        tuple(item.name for item in found),
        np.array([item.corners for item in found], np.float64).reshape(-1, 4),
        np.array([item.difficult for item in found], bool),
        tuple(item.title for item in found),
        size,
        picture,
    )
    if (objects.corners <= 1).all() and (objects.corners % 1).any():
        message = f"{objects.describe(0)} is in shares of its picture, as YOLO has them"
        raise _error(message, hint="give its corners in pixels")
    for index, (_, _, (left, top, right, bottom), _) in enumerate(found):
        if right < left or bottom < top:
            raise _error(
                f"{objects.describe(index)} ends before it starts: {objects.spelled(index)}"
            )
    return objects


def _number(value: Any, field: str, owner: str) -> float:
    if value is None:
        raise _error(f"{owner} has no `{field}`")
    if isinstance(value, str) and NUMBER.fullmatch(tidy(value)):
        value = float(tidy(value))
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < _LARGEST:
        raise _error(f"{owner} has {shown(str(value))} for `{field}`, which is no number of pixels")
    return float(value)


def _flag(value: Any, field: str, owner: str) -> bool:
    if (word := tidy(str(value)).lower().removesuffix(".0")) not in (*_NO, *_YES):
        raise _error(f"{owner} has {shown(str(value))} for `{field}`, which is 0 or 1")
    return word in _YES


def _size(height: Any, width: Any, owner: str) -> Size | None:
    """Some labelling tools write 0 for a picture that they could not measure."""
    if not (height and width):
        return None
    size = round(_number(height, "height", owner)), round(_number(width, "width", owner))
    return size if min(size) > 0 else None


# Pascal VOC


def read_voc(path: StrPath) -> Objects:
    """The corners are as written. The parts of an object, such as a person's head, do not count."""
    file, root = os.fspath(path), _xml(read_source(path))
    if (tag := root.tag.rpartition("}")[2]) != "annotation":
        raise _error(f"`{file}` is not Pascal VOC's XML: it holds {shown(tag)}, not `annotation`")
    found = []
    for number, element in enumerate(root.iterfind(".//{*}object"), 1):
        title, name = f"object {number}", _text(element, "name") or ""
        owner = _described(title, name, file)
        if not name or (box := element.find("{*}bndbox")) is None:
            raise _error(f"{owner} has no `{'bndbox' if name else 'name'}`")
        corners = [_number(_text(box, side), side, owner) for side in _SIDES]
        is_difficult = _flag(_text(element, "difficult"), "difficult", owner)
        found.append(_Object(title, name, corners, is_difficult))
    size = _size(_text(root, "size/{*}height"), _text(root, "size/{*}width"), f"`{file}`")
    return _gathered(file, found, size, _text(root, "filename") or "")


def _text(element: Element, tag: str) -> str | None:
    return tidy(element.findtext("{*}" + tag) or "") or None


def _xml(source: Source) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    start = _DECLARATION.match(source.text)
    assert start
    text = _in_declared_encoding(source.text[start.end() :], start[0]).rstrip(INVISIBLE + " \n")
    try:
        return ElementTree.fromstring(text)
    except DefusedXmlException:
        message = f"`{source.name}` declares XML entities, which are not read"
        raise _error(message, hint="write their text in their place") from None
    except ParseError as error:
        line = min(error.position[0] + start[0].count("\n"), len(source.line_starts))
        at = Span(source, source.line_starts[line - 1], max(1, len(source.line(line))))
        reason = expat.ErrorString(error.code) if text else "it is empty"
        raise _error(f"`{source.name}` is not well-formed XML: {reason}", at) from None


def _in_declared_encoding(text: str, declaration: str) -> str:
    """Valid UTF-8 is taken for that, since editors change an encoding and not its declaration."""
    if UNDECODED.search(text) and (named := re.search(r"encoding\W+([\w-]+)", declaration)):
        try:
            return text.encode(errors="surrogateescape").decode(named[1])
        except (LookupError, ValueError):
            pass
    return as_western(text)


# COCO


@dataclass
class Coco:
    """A file of COCO's for a whole set. Crowds count as difficult."""

    file: str
    images: dict[str, dict[str, Any]]  # by id
    annotations: dict[str, list[tuple[int, dict[str, Any]]]]  # by image, with their places
    categories: dict[str, str]

    @classmethod
    def read(cls, path: StrPath) -> Coco:
        file, content = os.fspath(path), read_json(path)
        if not is_coco(content):
            raise _error(
                f"`{file}` is not COCO's JSON, which lists `images`, `annotations` and `categories`"
            )
        return cls.of(file, content)

    @classmethod
    def of(cls, file: str, content: dict[str, Any]) -> Coco:
        images = _by_id(content, "images", "file_name", file)
        categories = _by_id(content, "categories", "name", file)
        annotations = defaultdict(list)
        for place, item in _items(content, "annotations", file):
            annotations[_id(item.get("image_id"))].append((place, item))
        names = {key: tidy(str(item["name"])) for key, item in categories.items()}
        return cls(file, images, dict(annotations), names)

    def strays(self) -> Iterator[DataError]:
        """An error for each image that has annotations, but is not listed."""
        for image, ((place, item), *_) in self.annotations.items():
            if image not in self.images:
                owner = _described(_title(place, item), "", self.file)
                yield _error(f"{owner} has the `image_id` {shown(image)}, which `images` lacks")

    def objects(self, image: str) -> Objects:
        about, found = self.images[image], []
        picture = str(about["file_name"])
        for place, item in self.annotations.get(image, ()):
            title, category = _title(place, item), _id(item.get("category_id"))
            if not (name := self.categories.get(category)):
                owner = _described(title, "", self.file)
                raise _error(
                    f"{owner} has the `category_id` {shown(category)}, which `categories` lacks"
                )
            found.append(_coco_object(item, title, name, self.file))
        size = _size(about.get("height"), about.get("width"), f"`{picture}` in `{self.file}`")
        return _gathered(self.file, found, size, picture)


def read_json(path: StrPath) -> Any:
    source = read_source(path)
    try:
        return json.loads(as_western(source.text).rstrip(INVISIBLE + " \n"))
    except json.JSONDecodeError as error:
        at = Span(source, min(error.pos, max(0, len(source.text) - 1)))
        raise _error(f"`{source.name}` is not well-formed JSON: {error.msg}", at) from None
    except (RecursionError, ValueError):
        raise _error(f"`{source.name}` is nested too deeply, or has an absurd number") from None


def is_coco(content: Any) -> bool:
    return isinstance(content, dict) and {"images", "annotations", "categories"} <= set(content)


def _items(content: dict[str, Any], key: str, file: str) -> Iterator[tuple[int, dict[str, Any]]]:
    if not isinstance(items := content.get(key) or [], list):
        raise _error(f"`{key}` of `{file}` is not a list")
    for place, item in enumerate(items, 1):
        if not isinstance(item, dict):
            raise _error(f"entry {place} of `{key}` in `{file}` is {shown(json.dumps(item))}")
        yield place, item


def _by_id(content: dict[str, Any], key: str, needed: str, file: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for place, item in _items(content, key, file):
        owner = f"entry {place} of `{key}` in `{file}`"
        if lacking := [field for field in ("id", needed) if item.get(field) in (None, "")]:
            raise _error(f"{owner} has no `{lacking[0]}`")
        if found.setdefault(_id(item["id"]), item) != item:
            raise _error(f"{owner} has the `id` {shown(_id(item['id']))} of an earlier one")
    return found


def _id(value: Any) -> str:
    """Exporters write 7, 7.0 or "7"."""
    is_whole = isinstance(value, float) and math.isfinite(value) and value.is_integer()
    return str(int(value)) if is_whole else str(value).strip()


def _title(place: int, item: dict[str, Any]) -> str:
    return f"the annotation with id {_id(item['id'])}" if "id" in item else f"annotation {place}"


def _coco_object(item: dict[str, Any], title: str, name: str, file: str) -> _Object:
    owner = _described(title, name, file)
    if not isinstance(box := item.get("bbox"), list) or len(box) != 4:
        raise _error(f"{owner} needs a `bbox` of four numbers: left, top, width and height")
    left, top, width, height = (_number(value, "bbox", owner) for value in box)
    is_crowd = _flag(item.get("iscrowd"), "iscrowd", owner)
    return _Object(title, name, (left, top, left + width, top + height), is_crowd)


# The SSD fork


def read_picture_json(path: StrPath) -> Objects:
    """One picture's part of COCO's JSON. The names are the ids of its categories."""
    file, content = os.fspath(path), read_json(path)
    if not (isinstance(content, dict) and {"image", "annotation"} & set(content)):
        hint = "`caffelike new detect` reads a whole set's file" if is_coco(content) else None
        raise _error(f"`{file}` needs an `image` and a list `annotation`", hint=hint)
    found = []
    for place, item in _items(content, "annotation", file):
        if "category_id" not in item:
            raise _error(f"object {place} of `{file}` has no `category_id`")
        found.append(_coco_object(item, f"object {place}", _id(item["category_id"]), file))
    about = content["image"] if isinstance(content.get("image"), dict) else {}
    return _gathered(file, found, _size(about.get("height"), about.get("width"), f"`{file}`"))


def read_box_lines(path: StrPath) -> Objects:
    """Lines of a class's number and four corners. The names are those numbers."""
    file, source = os.fspath(path), read_source(path)
    found: list[_Object] = []
    for number, start in enumerate(source.line_starts, 1):
        if not (words := tidy(line := source.line(number)).split()) or words[0].startswith("#"):
            continue
        title, at = f"object {len(found) + 1}", Span(source, start, len(line))
        if len(words) != 5 or not re.fullmatch(r"\+?[0-9]{1,9}(\.0*)?", words[0]):
            message = f"{title} of `{file}` needs a class's number, then xmin, ymin, xmax and ymax"
            raise _error(message, at, hint="separate them with spaces or tabs")
        name = _id(float(words[0]))
        try:
            owner = _described(title, name, file)
            corners = [_number(x, side, owner) for x, side in zip(words[1:], _SIDES, strict=True)]
        except DataError as error:
            raise error.located(at) from None
        found.append(_Object(title, name, corners))
    return _gathered(file, found, None)
