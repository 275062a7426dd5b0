"""A JSON Schema of YAML configs, made from the protobuf schema, for editors to work with."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from caffelike.config.binding import is_repeated, required_fields
from caffelike.config.expansion.imports import library_blocks
from caffelike.config.free_fields import FREE_FIELD
from caffelike.config.scalars import INTEGER_RANGES
from caffelike.config.writing import shortest
from caffelike.proto import pb
from caffelike.proto.comments import comment_on

Json = dict[str, Any]
# Readers of YAML 1.1 take 1e-4 for a string, and those of 1.2 do so with `yes` and 10_000.
_NUMBER_AS_TEXT = r"^[-+]?([0-9][0-9_]*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_FILLED_IN = {"type": "string", "pattern": r"\$"}
_NAME = {"type": "string", "pattern": r"^[A-Za-z_]\w*$"}
_BOOLEANS = [True, False, "yes", "no", "on", "off", 0, 1]


def json_schema(
    kind: str | None, layer_types: Iterable[str], choices: dict[str, list[str]]
) -> Json:
    """The schema of a "net", of a "solver", or of either.

    `choices` has the values of string fields, by names such as `SolverParameter.type`.
    """
    roots = {"net": pb.NetParameter.DESCRIPTOR, "solver": pb.SolverParameter.DESCRIPTOR}
    chosen = [schema for name, schema in roots.items() if kind in (name, None)]
    definitions: Json = {}
    for schema in chosen:
        _define(schema, definitions, choices)
        definitions[schema.name]["patternProperties"] = {"^(x-|[._])": {}}
    definitions["LayerParameter"]["properties"]["type"] |= _suggesting(layer_types)
    _add_language(definitions)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"caffelike {kind or 'net or solver'}",
        "anyOf": [_reference(schema) for schema in chosen],
        "definitions": definitions,
    }


def _suggesting(names: Iterable[str]) -> Json:
    """A user may have more of their own."""
    return {"anyOf": [{"enum": sorted(names)}, {"type": "string"}]}


def _one_or_list(one: Json) -> Json:
    return {"anyOf": [one, {"type": "array", "items": one}]}


def _add_language(definitions: Json) -> None:
    """The words of docs/guides/blocks.md."""

    def described(text: str, schema: Json) -> Json:
        return {"description": text, **schema}

    values = {"type": ["object", "null"], "propertyNames": {"pattern": r"^([A-Za-z_]\w*|<<)$"}}
    blobs = _one_or_list({"type": ["string", "number", "boolean", "null"]})
    layers = _one_or_list(_reference(pb.LayerParameter.DESCRIPTOR))
    library = library_blocks()
    count = {"anyOf": [{"type": "integer", "minimum": 0}, {"type": "array"}, _FILLED_IN]}
    entry = definitions["LayerParameter"]
    entry["properties"] |= {
        "bottom": blobs,
        "top": blobs,
        "use": described("The block to write out here.", _suggesting(library)),
        "with": described("The block's arguments.", {"anyOf": [values, _FILLED_IN]}),
        "layer": described("The layers of a group.", layers),
        "repeat": described("A count, or a list with an item for each round.", count),
        "index": described("The variable that counts the rounds; by default i.", _NAME),
        "item": described("The variable for the list's item; by default item.", _NAME),
        "if": described(
            "Leave this out unless true.", {"anyOf": [{"enum": _BOOLEANS}, _FILLED_IN]}
        ),
    }
    entry["dependencies"] = {"with": ["use"], "index": ["repeat"], "item": ["repeat"]}
    definitions["Block"] = {
        "type": "object",
        "properties": {
            "name": described("What `use` calls it.", {"type": "string"}),
            "arguments": described("Their defaults, or `required`.", values),
            "variables": described("Values that the block works out for itself.", values),
            "input": described("Names for its bottoms.", blobs),
            "output": described("The blobs that it gives.", blobs),
            "layer": layers,
        },
        "required": ["name", "layer"],
        "additionalProperties": False,
    }
    files = _one_or_list(_suggesting(set(library.values())))
    for root in definitions.keys() & {"NetParameter", "SolverParameter"}:
        definitions[root]["properties"] |= {
            "import": described("Files, or bare names from the library.", files),
            "variables": described("Values for `$name`, which --set can replace.", values),
            "block": _one_or_list({"$ref": "#/definitions/Block"}),
        }


def _reference(schema: Any) -> Json:
    return {"$ref": f"#/definitions/{schema.name}"}


def _define(schema: Any, definitions: Json, choices: dict[str, list[str]]) -> None:
    if schema.name in definitions:
        return
    properties: Json = {"<<": {"type": ["object", "array"]}}
    definitions[schema.name] = {
        "type": ["object", "null"],
        "properties": properties,
        "additionalProperties": False,
    }
    if required := required_fields(schema):
        definitions[schema.name]["required"] = required
    for field in schema.fields:
        if field.message_type is not None:
            _define(field.message_type, definitions, choices)
            one = _reference(field.message_type)
        elif values := choices.get(f"{schema.name}.{field.name}"):
            one = {"enum": values}
        else:
            one = _scalar(field)
        if "enum" in one or field.type != field.TYPE_STRING:
            one = {"anyOf": [one, _FILLED_IN]}
        if is_repeated(field):
            one = _one_or_list(one)
        elif field.has_default_value:
            one["default"] = _default(field)
        comment = comment_on(field)
        properties[field.name] = {"description": comment, **one} if comment else one


def _scalar(field: Any) -> Json:
    if field is FREE_FIELD:
        return {"type": ["object", "string"]}
    if field.enum_type is not None:
        names = list(field.enum_type.values_by_name)
        any_case = "|".join("".join(f"[{c}{c.lower()}]" for c in name) for name in names)
        return {"anyOf": [{"enum": names}, {"type": "string", "pattern": f"^({any_case})$"}]}
    if field.type == field.TYPE_BOOL:
        return {"enum": _BOOLEANS}
    if field.type == field.TYPE_STRING:
        return {"type": ["string", "number", "boolean"]}  # a name such as `1` or `on` is text
    if field.type not in INTEGER_RANGES:
        return {"type": ["number", "string"], "pattern": _NUMBER_AS_TEXT}
    least, most = INTEGER_RANGES[field.type]
    limits = {"minimum": least, "maximum": most}
    return {"type": ["integer", "string"], "pattern": _NUMBER_AS_TEXT, **limits}


def _default(field: Any) -> Any:
    value = field.default_value
    if field.enum_type is not None:
        return field.enum_type.values_by_number[value].name
    return shortest(value) if field.type == field.TYPE_FLOAT else value
