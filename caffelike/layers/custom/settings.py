"""A fast layer's settings: typed attributes of its class, filled from the config."""

from __future__ import annotations

import collections.abc
import enum
import inspect
import re
import types
import typing
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from caffelike.config import Origin
from caffelike.config.free_fields import fields_of_text, typed_value
from caffelike.config.tree import Block, Field, Scalar, items_of
from caffelike.diagnostics import (
    ConfigError,
    Diagnostic,
    Report,
    Span,
    UsageError,
    counted,
    did_you_mean,
    shown,
)
from caffelike.layers.custom.arrays import Array
from caffelike.layers.custom.source_lines import span_of_member
from caffelike.proto import pb

_TAKEN = ("forward", "setup", "phase")
_PLAIN_TYPES = (int, float, bool, str)
_NONE = ("null", "None", "~")


@dataclass(frozen=True)
class _Type:
    """What an annotation allows. A list of any length has one of `items`, and no `length`."""

    plain: type | None = None
    choices: dict[str, Any] | None = None
    items: tuple[_Type, ...] = ()
    container: type = list
    length: int | None = None
    may_be_none: bool = False

    @classmethod
    def of(cls, hint: Any) -> _Type | None:
        origin, args = typing.get_origin(hint), typing.get_args(hint)
        if hint in _PLAIN_TYPES:
            return cls(hint)
        if origin is Literal:
            return cls(choices={str(value): value for value in args})
        if isinstance(hint, enum.EnumType):
            members: dict[str, Any] = dict(hint.__members__)
            by_value = {m.value: m for m in members.values() if isinstance(m.value, str)}
            return cls(choices=members | by_value)
        if origin in (typing.Union, types.UnionType) and len(args) == 2 and type(None) in args:
            inner = cls.of(args[args[0] is type(None)])
            return inner and replace(inner, may_be_none=True)
        if origin in (list, tuple, collections.abc.Sequence) and args:
            found = [cls.of(arg) for arg in args if arg is not ...]
            items = tuple(item for item in found if item and not item.items)
            length = len(args) if origin is tuple and ... not in args else None
            if len(items) == len(found):
                return cls(items=items, container=list if origin is list else tuple, length=length)
        return None

    def read(self, field: Field, report: Report) -> Any:
        name, value = field.name, field.value
        if self.may_be_none and isinstance(value, Scalar) and value.text in _NONE:
            return None
        if self.items:
            values = items_of(value)
            if self.length not in (None, len(values)):
                wanted = counted(self.length or 0, "value")
                raise ConfigError(f"`{name}` takes {wanted}, not {len(values)}", at=field.span)
            kinds = self.items if self.length else self.items * len(values)
            pairs = zip(kinds, values, strict=True)
            return self.container(kind.read(replace(field, value=v), report) for kind, v in pairs)
        if not isinstance(value, Scalar):
            found = "a block" if isinstance(value, Block) else "several"
            raise ConfigError(f"`{name}` takes one value, not {found}", at=field.span)
        if self.choices is None:
            return typed_value(name, value, self.plain or str, report)
        alike = [choice for choice in self.choices if choice.casefold() == value.text.casefold()]
        if value.text not in self.choices and len(alike) != 1:
            raise ConfigError(
                f"{shown(value.text)} is not a value of `{name}`",
                code="unknown-value",
                at=value.span,
                hint=did_you_mean(value.text, self.choices)
                or f"choose one of {', '.join(self.choices)}",
            )
        return self.choices[value.text if value.text in self.choices else alike[0]]


def read_settings(
    cls: type, declaration: pb.LayerParameter, origin: Origin, report: Report
) -> dict[str, Any]:
    """The values that the config gives. Raises every mistake in them at once."""
    declared, values, errors = dict(_declared(cls)), {}, list[Diagnostic]()
    for field in _given(declaration, origin):
        try:
            if field.name not in declared:
                raise _unknown(cls, field, list(declared))
            values[field.name] = declared[field.name].read(field, report)
        except ConfigError as error:
            errors += error.diagnostics
    lacking = [name for name in declared if name not in values and not hasattr(cls, name)]
    if lacking and not errors:  # an error may be a misspelling of one of them
        raise ConfigError(
            f"`{declaration.name}` needs a value for {', '.join(map(shown, lacking))}",
            code="missing-field",
            at=origin.where("python_param", "settings"),
            hint=f"write `settings: {{ {lacking[0]}: ... }}` in its `python_param`",
        )
    if errors:
        raise ConfigError.of(errors)
    return values


def _given(declaration: pb.LayerParameter, origin: Origin) -> list[Field]:
    block = declaration.python_param
    if block.settings and block.param_str:
        raise ConfigError(
            f"`{declaration.name}` has both `settings` and `param_str`",
            at=origin.where("python_param", "param_str"),
            hint="put all its settings in one of them",
        )
    name = "settings" if block.settings else "param_str"
    return fields_of_text(getattr(block, name), origin.child("python_param", name))


def _unknown(cls: type, field: Field, names: list[str]) -> ConfigError:
    listed = f"its settings are {', '.join(names)}" if names else "it has none"
    hint = did_you_mean(field.name, names) or listed
    if isinstance(default := inspect.getattr_static(cls, field.name, None), _PLAIN_TYPES):
        hint = (
            f"a setting needs a type: write `{field.name}: {type(default).__name__} = {default!r}`"
        )
    message = f"`{cls.__name__}` has no setting {shown(field.name)}"
    return ConfigError(message, code="unknown-field", at=field.span, hint=hint)


def _declared(cls: type) -> Iterator[tuple[str, _Type]]:
    def refuse(name: str | None, message: str, hint: str) -> UsageError:
        at: Span | None = span_of_member(cls, name)
        return UsageError(message, code="bad-layer", at=at, hint=hint)

    try:
        hints = typing.get_type_hints(cls)
    except (NameError, TypeError, AttributeError) as error:
        message = f"the types in `{cls.__name__}` cannot be read: {error}"
        raise refuse(None, message, "import them at the top of the module") from None
    for name, hint in hints.items():
        is_array = isinstance(hint, type) and issubclass(hint, Array)
        if name.startswith("_") or is_array or ClassVar in (hint, typing.get_origin(hint)):
            continue
        members = [vars(base).get(name) for base in cls.__mro__]
        if name in _TAKEN or any(hasattr(member, "__get__") for member in members):
            message = f"the setting `{name}` hides the `{name}` that `{cls.__name__}` has already"
            raise refuse(name, message, "give the setting another name")
        if isinstance(getattr(cls, name, None), Array):
            continue
        if (kind := _Type.of(hint)) is None:
            written = re.sub(r"<\w+ '(.*)'>", r"\1", str(hint))
            raise refuse(
                name,
                f"the setting `{name}` has the type `{written}`, which a config cannot give",
                "use int, float, bool, str, a Literal, an enum or a list of one of these, such as "
                "`list[int]`; mark what is no setting as a `ClassVar`",
            )
        yield name, kind
