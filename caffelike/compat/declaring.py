"""What `help` says of the functions that declare layers for a `NetSpec`."""

from __future__ import annotations

import functools
import inspect
import textwrap
from typing import Any

from caffelike.config.binding import is_repeated
from caffelike.layers.registry import LayerType
from caffelike.proto import pb
from caffelike.proto.comments import comment_on

_OTHER_KEYWORDS = """\
Any other field of a layer, such as `param` or `include`, is a keyword too, and a dict fills a
block. `ntop` is the number of tops, and `in_place=True` gives them the names of the bottoms."""
_MEANING = textwrap.TextWrapper(92, initial_indent=" " * 8, subsequent_indent=" " * 8)


def settings_by_name(kind: LayerType) -> dict[str, Any]:
    """The descriptor of each field in the blocks that the type reads. The first of a name wins."""
    fields: dict[str, Any] = {}
    for block in getattr(kind.cls, "blocks", ()):
        fields |= {
            field.name: field
            for field in getattr(pb.LayerParameter(), block).DESCRIPTOR.fields
            if field.name not in fields
        }
    return fields


@functools.cache
def describe_type(kind: LayerType) -> str:
    """The docstring of the function that declares such a layer."""
    summary = inspect.cleandoc(kind.cls.__doc__ or f"Declares a layer of the type {kind.name}.")
    settings = "".join(
        f"\n{line}"
        for field in settings_by_name(kind).values()
        for line in [f"    {_setting(field)}", *_MEANING.wrap(comment_on(field))]
    )
    return "\n\n".join(
        filter(None, [summary, settings and f"Settings:{settings}", _OTHER_KEYWORDS])
    )


def _setting(field: Any) -> str:
    text: str = field.name
    default = field.default_value
    if field.has_default_value:
        if field.enum_type:
            default = field.enum_type.values_by_number[default].name
        text += f"={default:g}" if isinstance(default, float) else f"={default}"
    if field.enum_type:
        return f"{text} ({', '.join(value.name for value in field.enum_type.values)})"
    return text + " (a dict)" * bool(field.message_type) + " (one or a list)" * is_repeated(field)
