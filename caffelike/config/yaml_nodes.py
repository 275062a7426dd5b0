"""YAML text to nodes with positions, within the limits, whatever the file was saved with."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import yaml

from caffelike.config.limits import MAX_ALIASED_VALUES, MAX_NESTING, check_nesting
from caffelike.config.scalars import backslash_error
from caffelike.config.text import INVISIBLE, as_western
from caffelike.diagnostics import ConfigError, Report, Source, Span, did_you_mean, shown

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_PLAIN_TAGS = re.compile(r"!|tag:yaml.org,2002:(str|int|float|bool|null|map|seq|merge)")
_REFUSED_BY_YAML = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")
_MARGIN = re.compile(rf"[^\S\n]*(?:[-{INVISIBLE}](?=\s|$)[^\S\n]*|[{INVISIBLE}][^\S\n]*)*")
_TAB_WIDTHS = (2, 4, 8, 1)
_MAX_ATTEMPTS = 20
_HINTS = {
    "mapping values are not allowed": "check the indentation; a value with `: ` in it needs quotes",
    "could not find expected ':'": "a key needs a colon and then a space",
    "expected key": "line it up with the other keys of its block",
    "expected <block end>": "line it up with the other keys of its block",
    "expected '-' indicator": "line it up with the other keys of its block",
    "cannot start any token": "put the value in quotes",
    "end of stream": "a quote or bracket is never closed",
    "expected ',' or": "a comma or a closing bracket is missing",
}


@dataclass(slots=True)
class Node:
    """A scalar's text, a sequence's items or a mapping's pairs. `size` counts through aliases."""

    span: Span
    text: str | None = None
    items: list[Node] | None = None
    pairs: list[tuple[Node, Node]] | None = None
    is_quoted: bool = False
    has_anchor: bool = False
    size: int = 1
    depth: int = 1


class _Text:
    """A source's lines as YAML accepts them, with the way back to the source's offsets."""

    def __init__(self, source: Source, tab_width: int) -> None:
        self.source = source
        self.lines = _REFUSED_BY_YAML.sub(" ", as_western(source.text)).split("\n")
        self.shifts = [0] * len(self.lines)
        for number, line in enumerate(self.lines if tab_width else ()):
            margin = _margin(line)
            plain = re.sub(r"[^\t-]", " ", re.sub(f"[{INVISIBLE}]", "", margin))
            plain = plain.expandtabs(tab_width)
            rest = re.sub(r"\s+", _between_words, line[len(margin) :])
            self.lines[number], self.shifts[number] = plain + rest, len(plain) - len(margin)

    def offset(self, mark: Any) -> int:
        if mark.line >= len(self.lines):
            return len(self.source.text)
        column = max(0, mark.column - self.shifts[mark.line])
        return min(self.source.line_starts[mark.line] + column, len(self.source.text))

    def span(self, event: Any) -> Span:
        start = self.offset(event.start_mark)
        return Span(self.source, start, max(1, self.offset(event.end_mark) - start))

    def compose(self) -> Node | None:
        return _Composer(self).document()

    def outline(self) -> list[tuple[type, Any]] | None:
        """What the text says, apart from positions, or None if it is not YAML."""
        try:
            self.compose()
        except yaml.MarkedYAMLError:
            return None
        events = yaml.parse("\n".join(self.lines), _LOADER)
        return [(type(event), getattr(event, "value", None)) for event in events]


def _between_words(gap: re.Match[str]) -> str:
    """Plain spaces for a gap that separates, rather than one that is part of a value."""
    before, after = gap.string[gap.start() - 1], gap.string[gap.end() : gap.end() + 1]
    return " " * len(gap[0]) if before in ":," or after in ("", "#") else gap[0]


def _margin(line: str) -> str:
    match = _MARGIN.match(line)
    return match[0] if match else ""


class _Composer:
    """Builds nodes from events. PyYAML's own composer knows no limits."""

    def __init__(self, text: _Text) -> None:
        self.text = text
        self.events: Iterator[Any] = yaml.parse("\n".join(text.lines), _LOADER)
        self.anchors: dict[str, Node] = {}
        self.aliased = 0

    def document(self) -> Node | None:
        root = None
        for event in self.events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self.node(event, 1)
            if node.text != "" and root is not None:
                message = "the file holds more than one YAML document"
                raise ConfigError(message, code="syntax", at=node.span, hint="delete the `---`")
            root = root if node.text == "" else node
        return root

    def node(self, event: Any, depth: int) -> Node:
        span = self.text.span(event)
        check_nesting(depth, span)
        if isinstance(event, yaml.AliasEvent):
            return self.alias(str(event.anchor), span, depth)
        if event.tag and not _PLAIN_TAGS.fullmatch(event.tag):
            message = f"the YAML tag {shown(event.tag)} is not allowed: a config holds only data"
            raise ConfigError(message, code="syntax", at=span, hint="delete the tag")
        node = Node(span, has_anchor=event.anchor is not None)
        if isinstance(event, yaml.ScalarEvent):
            node.text, node.is_quoted = event.value, bool(event.style)
        else:
            children = []
            while not isinstance(inner := next(self.events), yaml.CollectionEndEvent):
                children.append(self.node(inner, depth + 1))
            node.size += sum(child.size for child in children)
            node.depth += max((child.depth for child in children), default=0)
            if isinstance(event, yaml.MappingStartEvent):
                node.pairs = list(zip(children[::2], children[1::2], strict=True))
            else:
                node.items = children
        if event.anchor is not None:
            self.anchors[event.anchor] = node
        return node

    def alias(self, name: str, span: Span, depth: int) -> Node:
        if name not in self.anchors:
            hint = did_you_mean(name, self.anchors) or f"mark a value above with `&{name}`"
            message = f"no anchor named {shown(name)} is complete at this point"
            raise ConfigError(message, code="syntax", at=span, hint=hint)
        node = self.anchors[name]
        check_nesting(depth + node.depth, span)
        self.aliased += node.size
        if self.aliased > MAX_ALIASED_VALUES:
            message = f"the aliases expand to more than {MAX_ALIASED_VALUES:,} values"
            raise ConfigError(message, code="too-large", at=span)
        return replace(node, has_anchor=False)


def compose(source: Source, report: Report) -> tuple[Node | None, list[Span]]:
    """The document, and the lines that had to be left out to read it."""
    text = _spaced(source)
    skipped: list[Span] = []
    reported: set[int] = set()
    for _ in range(_MAX_ATTEMPTS):
        try:
            return text.compose(), skipped
        except yaml.MarkedYAMLError as error:
            number, found = _located(error, text)
        # One report for each layer, or for each of a solver's fields.
        start = _entry_start(text.lines, number)
        if not reported & {start, number - 1}:
            report.add(found)
        reported |= {start, number}
        margin = _margin(text.lines[number])
        if text.lines[number][len(margin) :].startswith("-"):  # `-name`, which lacks its space
            margin += "- "
        # The start of a list item is kept, and the loss is then that of the lines that follow.
        last = min(number + ("-" in margin), len(text.lines) - 1)
        first, end = source.line_starts[number], source.line_starts[last]
        skipped.append(Span(source, first, end + len(source.line(last + 1)) - first))
        text.lines[number] = margin if margin != text.lines[number] else ""
    return None, [Span(source)]


def _spaced(source: Source) -> _Text:
    """The text with spaces for tabs, unless what it says depends on how wide a tab is."""
    odd = re.search(rf"[^\S \n]|[{INVISIBLE}]", source.text)
    if odd is None:
        return _Text(source, 0)
    if (untouched := _Text(source, 0)).outline() is not None and odd[0] == "\t":
        return untouched
    readings = [(text, text.outline()) for text in (_Text(source, n) for n in _TAB_WIDTHS)]
    valid = [(text, outline) for text, outline in readings if outline is not None]
    if any(outline != valid[0][1] for _, outline in valid):
        raise ConfigError(
            "tabs and spaces are mixed so that the nesting depends on the width of a tab",
            code="syntax",
            at=Span(source, source.text.index("\t")),
            hint="indent with spaces",
        )
    return (valid or readings)[0][0]


def _located(error: yaml.MarkedYAMLError, text: _Text) -> tuple[int, ConfigError]:
    """The index of the line to blame, and the error."""
    problem, context = str(error.problem), error.context or ""
    starts_earlier = "flow" in context or "simple key" in context or "quoted" in context
    mark = error.context_mark if starts_earlier and "escape" not in problem else error.problem_mark
    at = Span(text.source, text.offset(mark or error.problem_mark))
    above = text.lines[at.line - 2] if at.line > 1 else ""
    if "mapping values" in problem and re.fullmatch(r"[\s-]*\w+(:\S|[ =]+[^:\s])[^:]*", above):
        at = Span(text.source, text.source.line_starts[at.line - 2] + len(_margin(above)))
        problem = "could not find expected ':'"
    if "escape" in problem or "hexdecimal" in problem or "hexadecimal" in problem:
        at = Span(text.source, text.offset(error.problem_mark))
        return at.line - 1, backslash_error("this string has an unknown escape", at)
    if "nesting depth" in problem:
        check_nesting(MAX_NESTING + 1, at)
    hint = next((hint for words, hint in _HINTS.items() if words in problem), None)
    if "flow" in context and re.search(r"""[\s\[,]\$(\{|\([^)]*[\[:])""", text.lines[at.line - 1]):
        hint = "between `{ }` or `[ ]`, write `$name`, or put the whole `$(...)` in quotes"
    message = f"this is not valid YAML: {problem}"
    return at.line - 1, ConfigError(message, code="syntax", at=at, hint=hint)


def _entry_start(lines: list[str], number: int) -> int:
    """The line that starts the list item, or else the top-level field, around a line."""
    for index in range(number, -1, -1):
        if re.match(r"\w| {0,4}-( |$)", lines[index]):
            return index
    return 0
