"""Differentiating expressions, and tidying the result."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from caffelike.engines.formula import Expr, Formula, Term, nodes, number
from caffelike.engines.primitives import PRIMITIVES

ZERO, _ONE, _MINUS_ONE = number(0), number(1), number(-1)
_TRUE, _FALSE = Expr("equal", (ZERO, ZERO)), Expr("less", (ZERO, ZERO))


class _Flow(NamedTuple):
    """A gradient that counts only where `gate` holds.

    Gates are applied last, by selection. Multiplying by 0 on the way would turn an infinite or NaN
    slope on the side of a `where` that is not taken into a NaN gradient.
    """

    gate: Expr
    amount: Expr

    @property
    def gated(self) -> Expr:
        return _node("where", self.gate, self.amount, ZERO)

    def times(self, slope: Expr) -> _Flow:
        if slope.op == "where" and slope.args[2] is ZERO:
            return _Flow(_node("and", self.gate, slope.args[0]), self.amount).times(slope.args[1])
        if slope.op == "divide" and slope.args[0] is _ONE:
            return _Flow(self.gate, _node("divide", self.amount, slope.args[1]))
        return _Flow(self.gate, _node("multiply", self.amount, slope))

    def plus(self, other: _Flow) -> _Flow:
        if self.gate is other.gate:
            return _Flow(self.gate, _node("add", self.amount, other.amount))
        if _are_opposite(self.gate, other.gate):
            return _Flow(_TRUE, _node("where", self.gate, self.amount, other.amount))
        return _Flow(_node("or", self.gate, other.gate), _node("add", self.gated, other.gated))


def gradients(root: Expr, leaves: Sequence[Expr], upstream: Term = 1) -> list[Expr]:
    """`upstream` times the derivative of `root` by each leaf; `ZERO` where it has no effect.

    An `upstream` of `where(condition, ..., 0)` gives exactly 0 wherever the condition fails.
    """
    root = simplified(root)
    flows: dict[Expr, list[_Flow]] = defaultdict(list)
    flows[root].append(_Flow(_TRUE, _ONE).times(simplified(number(upstream))))
    for node in reversed(nodes([root])):
        derivative = PRIMITIVES[node.op].derivative if node.args else None
        if derivative and flows[node]:
            flow = functools.reduce(_Flow.plus, flows[node])
            for arg, slope in zip(node.args, derivative(node, *node.args), strict=True):
                if (slope := simplified(number(slope))) is not ZERO:
                    flows[arg].append(flow.times(slope))
    return [functools.reduce(_Flow.plus, flows[x]).gated if flows[x] else ZERO for x in leaves]


@functools.cache
def gradient_of(function: Formula) -> Formula:
    """`gradient(dy, x, *others)`, by `x`, for a `function(x, *others)`."""

    def gradient(dy: Expr, x: Expr, *others: Expr) -> Expr:
        return gradients(function(x, *others), [x], dy)[0]

    derived = Formula(gradient)
    derived.name, derived.arity = f"{function.name}_gradient", function.arity + 1
    return derived


def simplified(root: Expr) -> Expr:
    """The same values in fewer operations. Only rounding and the sign of a zero may differ."""
    done: dict[Expr, Expr] = {}
    for node in nodes([root]):
        done[node] = _node(node.op, *(done[arg] for arg in node.args)) if node.args else node
    return done[root]


def _are_opposite(a: Expr, b: Expr) -> bool:
    return a is _node("not", b)


def _node(op: str, *args: Expr) -> Expr:
    """An operation on simplified arguments. `x * 0` stays, since `x` may be NaN."""
    if all(arg.op == "constant" or arg in (_TRUE, _FALSE) for arg in args):
        with np.errstate(all="ignore"):
            value = PRIMITIVES[op].numpy(*(np.float64(arg.value or arg is _TRUE) for arg in args))
        return (_TRUE if value else _FALSE) if value.dtype == bool else number(float(value))
    for order in (args, args[::-1]) if op in ("add", "multiply", "and", "or") else (args,):
        if (shorter := _shortened(op, *order)) is not None:
            return shorter
    return Expr(op, args)


def _shortened(op: str, *args: Expr) -> Expr | None:
    first, last = args[0], args[-1]
    match op:
        case "add" | "subtract" if last is ZERO:
            return first
        case "add" if last.op == "negative":
            return _node("subtract", first, last.args[0])
        case "multiply" | "divide" if last is _ONE:
            return first
        case "multiply" if last is _MINUS_ONE:
            return _node("negative", first)
        case "negative" | "not" if first.op == op:
            return first.args[0]
        case "power" if last.op == "constant":
            return first**last.value
        case "where" if first in (_TRUE, _FALSE) or args[1] is last:
            return args[1] if first is _TRUE else last
        case "and" if last in (_TRUE, _FALSE, first):
            return first if last is _TRUE else last
        case "or" if last in (_TRUE, _FALSE, first):
            return first if last is _FALSE else last
    return None
