"""Cutting a value's text into what stays and what is filled in: `$name` and `$(expression)`."""

from __future__ import annotations

import ast
import functools
import re
import warnings

from caffelike.config.limits import MAX_EXPRESSION
from caffelike.config.tree import Block, Scalar, Value
from caffelike.diagnostics import ConfigError, Span, shown

NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_PARENTHESIS = re.compile(r"""[()]|"[^"]*"|'[^']*'""")
_ESCAPE_HINT = "write `$$` for the character itself"

Part = str | ast.expr


class _Malformed(Exception):
    """The problem and a hint, which lack a place since parsed texts are shared."""


def parts_of(text: str, at: Span) -> tuple[Part, ...]:
    try:
        return _parts(text)
    except _Malformed as error:
        problem, hint = error.args
        raise ConfigError(problem, code="bad-expression", at=at, hint=hint) from None


def names_in(value: Value) -> set[str]:
    """The variables that a value reads."""
    if isinstance(value, Scalar):
        try:
            parts = _parts(value.text) if "$" in value.text else ()
        except _Malformed:
            return set()  # it is reported when it is filled in
        nodes = (node for part in parts if not isinstance(part, str) for node in ast.walk(part))
        return {node.id for node in nodes if isinstance(node, ast.Name)}
    inner = [field.value for field in value.fields] if isinstance(value, Block) else value
    return {name for item in inner for name in names_in(item)}


@functools.lru_cache(maxsize=4096)
def _parts(text: str) -> tuple[Part, ...]:
    parts: list[Part] = []
    done = 0
    while (start := text.find("$", done)) >= 0:
        parts.append(text[done:start])
        following = text[start + 1 : start + 2]
        if following == "$":
            parts.append("$")
            done = start + 2
        elif following == "(":
            done = _end_of_parentheses(text, start + 1)
            parts.append(_expression(text[start + 2 : done - 1]))
        elif name := NAME.match(text, start + 1):
            parts.append(ast.Name(name[0]))
            done = name.end()
        elif following == "{":
            raise _Malformed("a value is filled in by `$(...)`, not by `${...}`", _ESCAPE_HINT)
        else:
            raise _Malformed("a `$` must be followed by a name or by `(`", _ESCAPE_HINT)
    return tuple(part for part in (*parts, text[done:]) if part != "")


def _end_of_parentheses(text: str, start: int) -> int:
    depth = 0
    for mark in _PARENTHESIS.finditer(text, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if not depth:
            return mark.end()
    hint = "add the `)`; between YAML's `{ }` or `[ ]`, a value with a comma needs quotes"
    raise _Malformed("this `$(` is never closed", hint)


def _expression(text: str) -> ast.expr:
    """Python's parser only builds the tree. `expressions.py` walks the few nodes that it knows."""
    if len(text) > MAX_EXPRESSION:
        problem = f"this expression is longer than {MAX_EXPRESSION:,} characters"
        raise _Malformed(problem, "give its parts names under `variables`")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(" ".join(text.split("\n")).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = None
        if "$" in text:
            hint = "inside `$(...)` a name needs no `$`"
        elif re.search(r"&&|\|\||!(?!=)|\?", text):
            hint = "write `and`, `or`, `not` and `a if condition else b`"
        elif re.search(r"(?<![=!<>])=(?!=)", text):
            hint = "`==` compares"
        raise _Malformed(f"{shown(text)} is not an expression", hint) from None
