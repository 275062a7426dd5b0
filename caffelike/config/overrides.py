"""`--set name=value` for a solver: its fields, and the variables of it and its nets."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable
from typing import Any

from google.protobuf.message import Message

from caffelike.config.binding import bind, is_repeated
from caffelike.config.epochs import IN_EPOCHS
from caffelike.config.expansion import Expansion, outline_of
from caffelike.config.settings import (
    VARIABLE_PREFIX,
    Settings,
    settings_of,
    split_setting,
    unknown_variable,
    unquoted,
    warn_of_unread,
)
from caffelike.config.solver_paths import find_file
from caffelike.config.text import read_config_source
from caffelike.config.tree import Config, Field, Origin, Scalar
from caffelike.diagnostics import CaffelikeError, ConfigError, Report, Source, Span, closest
from caffelike.proto import pb

_FIELDS = pb.SolverParameter.DESCRIPTOR.fields_by_name.keys()
_NET_FILES = ("net", "train_net", "test_net")


class Overrides:
    """Tells fields from variables: the solver's own variables first, its fields, then its nets'.

    `offered` are all that may be the solver's variables, and `settings` those that are no fields.
    """

    def __init__(self, overrides: Iterable[str], report: Report) -> None:
        self.texts: list[tuple[str, str]] = []
        self.offered: Settings = {}
        self.settings: Settings = {}
        for text in overrides:
            try:
                name = split_setting(text, "base_lr=0.1")[1].strip()
                self.texts.append((name, text))
                if _is_field(name):
                    with contextlib.suppress(ConfigError):  # a field's value need not be YAML
                        self.offered |= settings_of([text])
                else:
                    self.settings |= settings_of([text])
            except ConfigError as error:
                report.add(error)
        self.offered |= self.settings

    def of_fields(self, own_variables: Collection[str]) -> list[str]:
        return [text for name, text in self.texts if _is_field(name) and name not in own_variables]

    def check(
        self, solver: Config[Any], stated: Settings, expansion: Expansion, report: Report
    ) -> None:
        """Refuse a setting that nothing takes, and warn of such a variable of the solver."""
        of_files = _variables_of_net_files(solver)
        declared = list(dict.fromkeys(expansion.declared + (of_files or [])))
        if of_files is not None:
            warn_of_unread(
                [it for it in expansion.unread if it.name not in of_files], declared, report
            )
        texts = {name: text for name, text in self.texts if name not in expansion.values}
        for name, setting in (stated | self.settings).items():
            if name in declared:
                continue
            is_like_field = closest(name, [*_FIELDS, *declared]) in _FIELDS
            if name in texts and (is_like_field or (of_files is not None and not declared)):
                override(solver, texts[name], report)  # which refuses it as a field
            elif of_files is not None:
                report.add(unknown_variable(setting, declared, "the solver, with its nets,"))
        for name in declared:
            if name in texts and _is_field(name) and name in self.offered.keys() - self.settings:
                message = f"`{name}` sets the solver's field, and not the net's variable"
                hint = f"for the variable, write `--set {VARIABLE_PREFIX}{name}=...`"
                report.warn("ambiguous-setting", message, at=self.offered[name].span, hint=hint)


def _is_field(name: str) -> bool:
    return name in _FIELDS or ("." in name and not name.startswith(VARIABLE_PREFIX))


def _variables_of_net_files(solver: Config[Any]) -> list[str] | None:
    """None if a net cannot be read, which is reported when it is loaded."""
    names: list[str] = []
    for field, value in solver.message.ListFields():
        paths = [value] if isinstance(value, str) else value
        for index, path in enumerate(paths if field.name in _NET_FILES else ()):
            try:
                source = read_config_source(find_file(solver, path, field.name, index, "net file"))
            except CaffelikeError:
                return None
            if (outline := outline_of(source)) is None:
                return None
            names += outline.variables
    return names


def override(config: Config[Any], setting: str, report: Report) -> None:
    """Replace one field. A dotted name reaches into a block, and commas separate a list."""
    source, path = split_setting(setting, "base_lr=0.1")
    message: Message = config.message
    origin, at = config.origin, Span(source, 0, len(path))
    *blocks, name = (part.strip() for part in path.split("."))
    for block in blocks:
        schema = message.DESCRIPTOR.fields_by_name.get(block)
        if schema is None or schema.message_type is None or is_repeated(schema):
            text = f"`{block}` is not a single block of a solver, so `--set` cannot reach into it"
            report.add(ConfigError(text, code="unknown-field", at=at))
            return
        message = getattr(message, block)
        origin = origin.fields.setdefault(block, [Origin(at)])[0]
    schema = message.DESCRIPTOR.fields_by_name.get(name)
    if schema is not None:
        for old in (name, *_other_unit(name)) if message is config.message else (name,):
            message.ClearField(old)
            origin.fields.pop(old, None)
    values = _values(source, len(path) + 1, schema is not None and is_repeated(schema))
    if schema is None and not values:
        values = [Scalar("empty", "", at)]
    bind([Field(name, at, value) for value in values], message, origin, report)


def _other_unit(name: str) -> list[str]:
    """The field that says the same in iterations or in epochs, and so is replaced as well."""
    return [other for pair in IN_EPOCHS.items() if name in pair for other in pair if other != name]


def _values(source: Source, start: int, is_list: bool) -> list[Scalar]:
    """The values after the `=`. There are none if the field is only to be cleared."""
    text, span = source.text[start:].strip(), Span(source, start, len(source.text) - start)
    if is_list:
        text = text.removeprefix("[").removesuffix("]")
    items = [item.strip() for item in (text.split(",") if is_list else [text])]
    return [Scalar("plain", unquoted(item), span) for item in items if item]
