"""The pictures of a set with their objects: from Pascal VOC's XML files, or from COCO's JSON."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from caffelike.data.layouts import (
    ANNOTATION_FOLDERS,
    PICTURE_FOLDERS,
    counterparts,
    files_of_parts,
    inside,
    may_be_coco,
    part_of,
)
from caffelike.data.sources import Entry, Listing, names_in
from caffelike.diagnostics import DataError, FileError, Source, Span, counted, shown
from caffelike.formats.annotations import Coco, Objects, is_coco, read_json, read_voc
from caffelike.formats.class_folders import ClassFolders
from caffelike.formats.images import has_image_suffix
from caffelike.formats.lists import Locator, read_words
from caffelike.formats.tables import tidy

_PICTURES_TO_JUDGE = 32  # of which folder a JSON file speaks
_KINDS = {*PICTURE_FOLDERS, *ANNOTATION_FOLDERS}
_EMPTY = "a picture without objects needs an annotation too, which may be `<annotation/>`"


def list_annotated(path: Path, folders: Sequence[Path], first_pixel: int | None) -> Listing:
    """Without a `first_pixel`, XML counts from 1 unless a corner lies in the pixel before that."""
    listing = Listing()
    if path.is_dir():
        _read_folder(path, listing)
    elif path.suffix.lower() == ".json":
        _read_coco(Coco.read(path), listing)
    elif path.suffix.lower() == ".xml" or has_image_suffix(path.name):
        raise FileError(
            f"`{path}` is one file of a set", hint="name the folder that holds them all"
        )
    else:
        _read_list(path, folders, listing)
    objects = [x.objects for x in listing.entries if x.objects and _is_xml(x.target)]
    if objects:
        at_zero = next(filter(None, map(_object_at_zero, objects)), None)
        if first_pixel is None:
            first_pixel = int(at_zero is None)
        elif first_pixel and at_zero:
            listing.report.warn(
                "first-pixel",
                f"{at_zero} has a corner at 0, but `first_pixel` is 1",
                hint="if this set counts from 0, each box is taken a pixel too wide and too high",
            )
        listing.first_pixel = first_pixel
        listing.entries = [
            replace(x, objects=x.objects and replace(x.objects, first_pixel=first_pixel))
            for x in listing.entries
        ]
    return listing


def _object_at_zero(objects: Objects) -> str | None:
    """A corner further out is a flaw of its own box, and says nothing of the set."""
    is_at_zero = ((objects.corners >= 0) & (objects.corners < 1)).any(axis=1)
    return objects.describe(int(is_at_zero.argmax())) if is_at_zero.any() else None


def _is_xml(path: str) -> bool:
    return path.lower().endswith(".xml")


class _Files:
    """The pictures and annotations at any depth in a folder, or in the one that goes with it."""

    def __init__(self, folder: Path, listing: Listing) -> None:
        self._listing = listing
        self.xml: dict[str, str] = {}  # by path, its name within the folder
        self.json: list[Path] = []
        self.pictures: dict[str, str] = {}
        self._gather(folder)
        if not (self.xml or self.json):
            for other in counterparts(folder, PICTURE_FOLDERS, ANNOTATION_FOLDERS):
                self._gather(other)
        elif self.xml and not self.pictures:
            for other in counterparts(folder, ANNOTATION_FOLDERS, PICTURE_FOLDERS):
                self._gather(other)
        self._by_key: dict[str, list[str]] = defaultdict(list)
        for path, name in self.pictures.items():
            for key in _keys(name):
                self._by_key[key].append(path)

    def _gather(self, folder: Path) -> None:
        start = len(os.path.join(folder, ""))
        for path in ClassFolders(folder, also=(".xml", ".json")).read_all(self._listing.report):
            if not path.lower().endswith(".json"):
                (self.xml if _is_xml(path) else self.pictures)[path] = path[start:]
            elif may_be_coco(Path(path)):
                self.json.append(Path(path))

    def add(self, xml: str, at: Span | None = None) -> list[str]:
        """List an annotation with its picture. It gives the pictures that it is taken to be of."""
        keys = _keys(self.xml[xml])
        found = next(filter(None, map(self._by_key.get, keys)), [])
        try:
            objects = read_voc(xml)
        except (DataError, FileError) as error:
            self._listing.report.add(error.located(at))
            return found
        stated = PureWindowsPath(objects.picture).name
        found = found or self._by_key.get(_keys(stated)[-1], [])
        found = [x for x in found if os.path.basename(x) == stated] or found
        if len(found) == 1:
            self._listing.entries.append(_entry(self.pictures[found[0]], found[0], objects, at))
        elif found:
            self._listing.refuse(
                f"`{xml}` may be of `{found[0]}` or of `{found[1]}`", at, "keep one"
            )
        else:
            self._listing.refuse(f"`{xml}` has no picture of the same stem", at)
        return found


def _keys(name: str) -> list[str]:
    """What a picture and its annotation may have in common, from the most telling on."""
    *folders, stem = tidy(os.path.splitext(name)[0]).split(os.sep)
    others = [folder for folder in folders if folder.lower() not in _KINDS]
    return ["/".join(["", *folders, stem]), "/".join([".", *others, stem]), stem]


def _entry(name: str, picture: str, objects: Objects, at: Span | None = None) -> Entry:
    return Entry(name, picture, objects.file, at=at, objects=objects)


def _read_folder(folder: Path, listing: Listing) -> None:
    files = _Files(folder, listing)
    if not files.xml:
        return _read_cocos(folder, files.json or _json_elsewhere(folder), listing)
    paired = {picture for xml in files.xml for picture in files.add(xml)}
    homes = set(map(os.path.dirname, paired))
    lone = [path for path in files.pictures if path not in paired]
    for path in lone:
        if os.path.dirname(path) in homes:
            listing.refuse(f"`{path}` has no annotation of the same stem", hint=_EMPTY)
    if apart := [path for path in lone if os.path.dirname(path) not in homes]:
        listing.notes.append(
            f"Left out {counted(len(apart), 'picture')} in folders where none is annotated, "
            f"such as `{apart[0]}`."
        )


def _json_elsewhere(folder: Path) -> list[Path]:
    """`val2017` and `images/val2017` go with `annotations/instances_val2017.json`."""
    folder = Path(os.path.abspath(folder))
    root = folder.parent.parent if folder.parent.name.lower() in PICTURE_FOLDERS else folder.parent
    part = part_of(folder.name)
    if not (part or folder.name.lower() in PICTURE_FOLDERS):
        return []
    return [file for file in files_of_parts(root) if part_of(file.name) == part]


def _read_cocos(folder: Path, files: Iterable[Path], listing: Listing) -> None:
    owners: dict[str, str] = {}
    for file in files:
        if is_coco(content := read_json(file)):
            for entry in _read_coco(Coco.of(str(file), content), listing):
                if (other := owners.setdefault(entry.picture, str(file))) != str(file):
                    message = f"`{other}` and `{file}` both annotate `{entry.picture}`"
                    raise FileError(message, hint="name one of these files, and not the folder")
    if not (listing.entries or listing.report.errors):
        raise FileError(
            f"`{folder}` has no annotations",
            hint="it needs an XML file of Pascal VOC's for each picture, or COCO's JSON for all",
        )


def _read_coco(coco: Coco, listing: Listing) -> list[Entry]:
    names = {image: str(about["file_name"]) for image, about in coco.images.items()}
    folder, entries = _picture_folder(Path(coco.file), list(names.values())), []
    for error in coco.strays():
        listing.report.add(error)
    for image, name in names.items():
        try:
            objects = coco.objects(image)
        except DataError as error:
            listing.report.add(error)
            continue
        if picture := _find(folder, name):
            entries.append(_entry(name, picture, objects))
        else:
            hint = "keep the pictures beside it, in `images`, or in a folder named after its part"
            listing.refuse(f"cannot find the picture {shown(name)} of `{coco.file}`", hint=hint)
    listing.entries += entries
    return entries


def _find(folder: Path, name: str) -> str | None:
    """Labelling tools leave the folders of their own machine in a name."""
    locator = Locator([], os.path.join(folder, ""))
    return locator.find(name) or locator.find(PureWindowsPath(name).name)


def _picture_folder(file: Path, names: list[str]) -> Path:
    """The nearest folder that has most of a file's pictures. Parts may reuse each other's names."""
    file = Path(os.path.abspath(file))
    part = part_of(file.name) or part_of(file.parent.name)
    candidates: list[Path] = []
    for root in (file.parent, file.parent.parent, file.parent.parent.parent):
        homes = _with_picture_folders(root)
        own = [x for home in homes for x in inside(home) if part and part_of(x.name) == part]
        for folder in sorted(filter(Path.is_dir, own), key=lambda x: x.name not in file.name):
            candidates += _with_picture_folders(folder)
        candidates += homes
        if root.name.lower() not in ANNOTATION_FOLDERS and root != file.parent:
            break
    some = names[:: 1 + len(names) // _PICTURES_TO_JUDGE]

    def hits(folder: Path) -> float:
        return min(sum(bool(_find(folder, name)) for name in some), len(some) / 2)

    return max(candidates, key=hits)


def _with_picture_folders(folder: Path) -> list[Path]:
    return [*inside(folder, PICTURE_FOLDERS), folder]


def _read_list(path: Path, folders: Sequence[Path], listing: Listing) -> None:
    """Lines of a picture and its annotation, or of a stem as in VOC's `ImageSets`."""
    above = list(Path(os.path.abspath(path)).parents)[:3]
    locator = Locator([*above, *folders])
    lines = list(read_words(path, locator))
    source = Source(str(path), lines[0].string if lines else "")
    stems = []
    for line in lines:
        (picture, *rest), at = names_in(line[0], "detect"), Span(source, line.start(), len(line[0]))
        if not (rest and _is_xml(rest[0])):
            stems.append((line[0], at))
            continue
        try:
            found = locator.require(picture, "picture", at)
            objects = read_voc(locator.require(rest[0], "annotation", at))
            listing.entries.append(_entry(picture, found, objects, at))
        except (DataError, FileError) as error:
            listing.report.add(error.located(at))
    if stems:
        root = next((folder for folder in above if inside(folder, ANNOTATION_FOLDERS)), above[0])
        _read_stems(_Files(root, listing), stems, root, listing)


def _read_stems(files: _Files, stems: list[tuple[str, Span]], root: Path, listing: Listing) -> None:
    by_key = defaultdict(list)
    for xml, name in files.xml.items():
        for key in _keys(name):
            by_key[key].append(xml)
    for stem, at in stems:
        name = stem.replace("\\", "/") + "." * (not has_image_suffix(stem))
        match next(filter(None, map(by_key.get, _keys(name))), []):
            case [xml]:
                files.add(xml, at)
            case [first, second, *_]:
                listing.refuse(f"{shown(stem)} may be `{first}` or `{second}`", at)
            case _:
                listing.refuse(f"{shown(stem)} has no annotation in `{root}`", at, _EMPTY)
