"""YAML read into the same tree as prototxt. Scalars stay text until the schema gives a type."""

from __future__ import annotations

import re
from typing import Any

from caffelike.config.language import FILE_KEYS, opts_in
from caffelike.config.tokens import CURLY_QUOTES
from caffelike.config.tree import Block, Field, Parsed, Scalar, Value
from caffelike.config.yaml_nodes import Node, compose
from caffelike.diagnostics import ConfigError, Report, Source, Span, shown

TEMPLATE_PREFIXES = ("x-", ".", "_")
_NUMBER_RUN = re.compile(r"\(?-?[\d., ]{1,99}\)?")


def parse_yaml(source: Source, schema: Any, report: Report) -> Parsed:
    root, skipped = compose(source, report)
    if root is None:
        return Parsed([], skipped)
    if root.pairs is None:
        raise ConfigError(
            "a config is made of `name: value` pairs",
            code="syntax",
            at=root.span,
            hint="a list of layers stands under `layer:`" if root.items else None,
        )
    templates = [pair for pair in root.pairs if _is_template(*pair, schema)]
    root.pairs = [pair for pair in root.pairs if not _is_template(*pair, schema)]
    reader = _Reader(report, skipped)
    fields = reader.fields(root)
    if opts_in(fields):  # in a plain file, even these keys may be there only for their anchors
        root.pairs = [(key, value) for key, value in templates if key.text in FILE_KEYS]
        fields = reader.fields(root) + fields
    return Parsed(fields, skipped)


def parse_yaml_value(source: Source, report: Report) -> Value:
    root, skipped = compose(source, report)
    return _Reader(report, skipped).value(root, root.span) if root else []


def _is_template(key: Node, value: Node, schema: Any) -> bool:
    """Whether a top-level key is only there to hold anchors."""
    name = key.text or ""
    if name == "<<" or (name.isascii() and name in schema.fields_by_name):
        return False
    parts = [inner for _, inner in value.pairs or ()] + (value.items or [])
    holds_anchors = value.has_anchor or (bool(parts) and all(part.has_anchor for part in parts))
    return holds_anchors or name.startswith(TEMPLATE_PREFIXES)


class _Reader:
    def __init__(self, report: Report, skipped: list[Span]) -> None:
        self.report, self.skipped = report, skipped

    def refuse(self, message: str, at: Span, code: str = "syntax", hint: str | None = None) -> None:
        self.report.add(ConfigError(message, code=code, at=at, hint=hint))
        self.skipped.append(at)

    def fields(self, mapping: Node) -> list[Field]:
        """A mapping's own fields, after those that `<<` merges in and that it does not replace."""
        own: dict[str, Field] = {}
        merged: dict[str, Field] = {}
        for key, node in _with_numbers_rejoined(mapping.pairs or []):
            if key.text is None:
                self.refuse("a key must be a name", key.span)
            elif key.text == "<<" and not key.is_quoted:
                for field in self.merged(key, node):
                    merged.setdefault(field.name, field)
            elif key.text in own:
                first = own[key.text].span.line
                hint = f"it is first set on line {first}; several values go in one list"
                self.refuse(f"{shown(key.text)} is set twice", key.span, "duplicate-field", hint)
                self.skipped.append(node.span)
            else:
                own[key.text] = Field(key.text, key.span, self.value(node, key.span))
        return list((merged | own).values())

    def merged(self, key: Node, node: Node) -> list[Field]:
        sources = [node] if node.items is None else node.items
        if any(source.pairs is None for source in sources):
            self.refuse("`<<` merges a mapping, or a list of them", key.span, hint="`<<: *name`")
            return []
        return [field for source in sources for field in self.fields(source)]

    def value(self, node: Node, key: Span) -> Value:
        if node.items is None:
            return self.item(node, key)
        if nested := next((item for item in node.items if item.items is not None), None):
            hint = "a shape is written `{dim: [1, 3, 224, 224]}`"
            self.refuse("a list cannot hold another list", nested.span, hint=hint)
            return []
        items = [part for item in node.items for part in self.run_together(item)]
        return [self.item(item, _first_key(item)) for item in items]

    def run_together(self, item: Node) -> list[Node]:
        """A list item with two types is two layers, of which the second lacks its dash."""
        keys = [key.text for key, _ in item.pairs or ()]
        if item.pairs is None or keys.count("type") != 2 or keys.count("top") != 2:
            return [item]
        seen: set[str | None] = set()
        cut = 0
        while keys[cut] not in seen:
            seen.add(keys[cut])
            cut += 1
        at = item.pairs[cut][0].span
        message = f"{shown(keys[cut] or '')} is set twice, as if a new layer began here"
        hint = "start each layer with `- `"
        if not any(item.span.offset < lost.offset < at.offset for lost in self.skipped):
            self.report.add(ConfigError(message, code="duplicate-field", at=at, hint=hint))
        return [Node(item.span, pairs=item.pairs[:cut]), Node(at, pairs=item.pairs[cut:])]

    def item(self, node: Node, name: Span) -> Scalar | Block:
        if node.text is None:
            return Block(self.fields(node), name)
        if not (node.text or node.is_quoted):
            return Scalar("empty", "", name)
        if not node.is_quoted and node.text[0] in CURLY_QUOTES:
            return Scalar("curly", node.text[1:-1], node.span)
        return Scalar("plain", node.text, node.span)


def _with_numbers_rejoined(pairs: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
    """Between braces YAML cuts `0,5` or `(3, 3)` at the comma, and takes the rest for a key."""
    joined: list[tuple[Node, Node]] = []
    for key, node in pairs:
        if joined and node.text == "" and re.fullmatch(r"[\d.]+\)?", key.text or ""):
            name, value = joined[-1]
            source, start = value.span.source, value.span.offset
            if run := _NUMBER_RUN.fullmatch(source.text, start, key.span.offset + key.span.length):
                joined[-1] = name, Node(Span(source, start, len(run[0])), run[0])
                continue
        joined.append((key, node))
    return joined


def _first_key(node: Node) -> Span:
    return node.pairs[0][0].span if node.pairs else node.span
