"""A file together with those that it imports: their blocks, variables, layers and other fields."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from caffelike.config.expansion.budget import TooLarge
from caffelike.config.expansion.definitions import (
    Definition,
    Namespace,
    definition_of,
    mappings_of,
    named_values,
)
from caffelike.config.expansion.templates import names_in
from caffelike.config.expansion.values import as_text, is_null
from caffelike.config.language import FILE_KEYS, opts_in
from caffelike.config.limits import MAX_FILE_BYTES, MAX_IMPORTS, MAX_USE_DEPTH
from caffelike.config.reading import read_fields
from caffelike.config.text import read_config_source
from caffelike.config.tree import Field, Scalar, items_of, similar_file
from caffelike.diagnostics import (
    CaffelikeError,
    ConfigError,
    MissingFileError,
    Report,
    Source,
    Span,
    did_you_mean,
    shown,
)

LIBRARY = Path(__file__).parent.parent / "library"
_BLOCK_IN_LIBRARY = re.compile(r"^  - name: (\w+)$", re.MULTILINE)
_ADDED_UP = ("layer", "layers", "input", "input_shape", "input_dim")


class Imported(NamedTuple):
    """A field with its file's blocks. A plain Caffe file has None, and is taken as it stands."""

    field: Field
    namespace: Namespace | None


@dataclass(eq=False)
class File:
    namespace: Namespace
    variables: dict[str, list[Field]] = field(default_factory=dict)
    fields: list[Imported] = field(default_factory=list)


def library_names() -> list[str]:
    return sorted(path.stem for path in LIBRARY.glob("*.yaml"))


def library_blocks() -> dict[str, str]:
    """The name of each block of the library, with that of its file."""
    return {
        block: file
        for file in library_names()
        for block in _BLOCK_IN_LIBRARY.findall((LIBRARY / f"{file}.yaml").read_text("utf-8"))
    }


def is_from_library(source: Source) -> bool:
    return Path(source.name).parent == LIBRARY


class Importer:
    """Reads each file once. What a file says itself replaces what it imports, but layers add up."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.definitions: list[Definition] = []
        self.names_read: set[str] = set()
        self._files: dict[str, File] = {}
        self._open: list[Source] = []
        self._size = 0

    def file(self, source: Source, fields: list[Field], around: File | None = None) -> File:
        """`around` is the solver that an inline net stands in."""
        self._open.append(source)
        paths = [item for one in fields if one.name == "import" for item in items_of(one.value)]
        imports = [self._imported(path, source) for path in paths if not is_null(path)]
        self._open.pop()
        if not is_from_library(source):
            self.names_read.update(name for one in fields for name in names_in(one.value))
        file = File(Namespace(source, {}))
        self._gather_blocks(file, fields, imports, around)
        for other in imports:
            _merge(file.variables, other.variables)
        own = named_values([one for one in fields if one.name == "variables"])
        file.variables.update({name: [value] for name, value in own.items()})
        namespace = file.namespace if not self._open or opts_in(fields) else None
        stated = [Imported(one, namespace) for one in fields if one.name not in FILE_KEYS]
        for later in (*(other.fields for other in imports), stated):
            replaced = {one.name for one, _ in later if one.name not in _ADDED_UP}
            kept = [item for item in file.fields if item.field.name not in replaced]
            file.fields = list({id(item.field): item for item in (*kept, *later)}.values())
        return file

    def _gather_blocks(
        self, file: File, fields: list[Field], imports: list[File], around: File | None
    ) -> None:
        blocks = file.namespace.blocks
        for other in imports:
            _merge(blocks, other.namespace.blocks)
        for name, found in blocks.items():  # so that a block new to the library breaks no config
            blocks[name] = [it for it in found if not is_from_library(it.span.source)] or found
        for name, found in around.namespace.blocks.items() if around else ():
            blocks.setdefault(name, found)
        own: dict[str, Definition] = {}
        for block in (it for one in fields if one.name == "block" for it in mappings_of(one)):
            definition = definition_of(block, file.namespace)
            if first := own.get(definition.name):
                message = f"the block {shown(first.name)} is defined twice"
                hint = f"the first is on line {first.span.line}"
                raise ConfigError(message, code="duplicate-name", at=definition.span, hint=hint)
            own[definition.name], blocks[definition.name] = definition, [definition]
        self.definitions += own.values()

    def _imported(self, written: Any, importer: Source) -> File:
        at = written.span
        path = _path_of(as_text(written, "`import`", at), written, importer)
        real, opened = os.path.realpath(path), [os.path.realpath(it.name) for it in self._open]
        if real in opened:
            names = [*(source.name for source in self._open[opened.index(real) :]), str(path)]
            message = f"the file imports itself: {' -> '.join(map(os.path.basename, names))}"
            raise ConfigError(message, code="cycle", at=at)
        if real in self._files:
            return self._files[real]
        if len(opened) > MAX_USE_DEPTH or len(self._files) >= MAX_IMPORTS:
            message = f"a config may import {MAX_IMPORTS} files, at most {MAX_USE_DEPTH} deep"
            raise TooLarge(message, at=at)
        try:
            source, report = read_config_source(path), Report()
            self._size += len(source.text)
            if self._size > MAX_FILE_BYTES:
                raise TooLarge(f"the imported files hold more than {MAX_FILE_BYTES >> 20} MiB")
            fields = read_fields(source, self.schema, report).fields
            report.raise_errors()
            self._files[real] = self.file(source, fields)
        except CaffelikeError as error:
            raise _imported_at(error, at) from None
        return self._files[real]


def _imported_at(error: CaffelikeError, at: Span) -> CaffelikeError:
    """The error, with the import as one more of the steps that led to it."""
    error.diagnostics = tuple(
        replace(item, span=item.span.imported_at(at) if item.span else at)
        for item in error.diagnostics
    )
    return error


def _merge(into: dict[str, list[Any]], other: dict[str, list[Any]]) -> None:
    for name, found in other.items():
        into[name] = list({id(item): item for item in (*into.get(name, ()), *found)}.values())


def _path_of(name: str, written: Scalar, importer: Source) -> Path:
    """A bare name is one of the library's files. Any other is relative to the importing file."""
    at, folder = written.span, Path(importer.name).parent
    if name.isidentifier():
        if name in (names := library_names()):
            return LIBRARY / f"{name}.yaml"
        hint = did_you_mean(name, names) or f"it has {', '.join(names)}"
        hint += f"; a file of your own is named with its suffix, as in `{name}.yaml`"
        raise MissingFileError(f"the library has no file {shown(name)}", at=at, hint=hint)
    path = folder / os.path.expanduser(name.replace("\0", "")).replace("\\", "/")
    if os.path.isfile(path):
        return path
    hint = f"looked for `{path.absolute()}`"
    if "$" in name:
        hint = "imports are read before variables, so their names cannot hold any"
    elif similar := similar_file(name, [folder]):
        hint = f"did you mean `{similar}`? {hint}"
    raise MissingFileError(f"cannot find the file {shown(name)} to import", at=at, hint=hint)
