"""The operations that formulas are made of, and all that is known about each.

A new one takes a row here, a function in `formula.py` and vector code in `cpu/codegen/sweep.py`.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from caffelike.engines.erf import erf
from caffelike.engines.formula import Expr, Term, cos, equal, exp, log, power, sin, where

_CHEAP = 0.3


@dataclass(frozen=True)
class Primitive:
    arity: int
    numpy: Callable[..., Any]
    cuda: str
    """C, with `{}` for each argument."""
    onnx: str | Callable[..., Expr]
    """The operator's name, or the same value in primitives that have one."""
    derivative: Callable[..., tuple[Term, ...]] | None = None
    """From the result and the arguments, the slope along each argument; None if it is flat.

    A slope of `where(condition, ..., 0)` lets nothing through elsewhere, not even NaN.
    """
    cost: float = _CHEAP
    """About the CPU's cycles for one vector."""

    @property
    def is_expensive(self) -> bool:
        """Whether storing its result beats computing it twice."""
        return self.cost > _CHEAP


def _share(loses: Expr, ties: Expr) -> Expr:
    """Equal candidates for a maximum or minimum get half of the gradient each."""
    return where(~loses, where(ties, 0.5, 1), 0)


def _exp_slope(y: Expr, x: Expr) -> tuple[Expr]:
    """Finite, so that a saturated `1 / (1 + exp(x))` has the slope 0, not 0 times infinity."""
    return (where(equal(y, math.inf), float(np.finfo(np.float32).max), y),)


def _power_slopes(y: Expr, base: Expr, exponent: Expr) -> tuple[Expr, Expr]:
    return (
        where(~equal(exponent, 0), exponent * power(base, exponent - 1), 0),
        where(~(equal(base, 0) & (exponent >= 0)), y * log(base), 0),
    )


def _log1p_by_log(x: Expr) -> Expr:
    rounded = x + 1
    return where(equal(rounded, 1) | equal(x, math.inf), x, log(rounded) * (x / (rounded - 1)))


# fmt: off
PRIMITIVES = {
    "add": Primitive(2, np.add, "{} + {}", "Add", lambda y, a, b: (1, 1)),
    "subtract": Primitive(2, np.subtract, "{} - {}", "Sub", lambda y, a, b: (1, -1)),
    "multiply": Primitive(2, np.multiply, "{} * {}", "Mul", lambda y, a, b: (b, a)),
    "divide": Primitive(2, np.divide, "{} / {}", "Div", lambda y, a, b: (1 / b, -y / b), cost=4),
    "negative": Primitive(1, np.negative, "-{}", "Neg", lambda y, x: (-1,)),
    "abs": Primitive(1, np.abs, "fabsf({})", "Abs",
                     lambda y, x: (where(~equal(x, 0), where(x < 0, -1, 1), 0),)),
    "floor": Primitive(1, np.floor, "floorf({})", "Floor"),
    "maximum": Primitive(2, np.maximum, "maximum({}, {})", "Max",
                         lambda y, a, b: (_share(a < b, equal(a, b)), _share(b < a, equal(a, b)))),
    "minimum": Primitive(2, np.minimum, "minimum({}, {})", "Min",
                         lambda y, a, b: (_share(b < a, equal(a, b)), _share(a < b, equal(a, b)))),
    "where": Primitive(3, np.where, "{} ? {} : {}", "Where",
                       lambda y, chosen, a, b: (0, where(chosen, 1, 0), where(~chosen, 1, 0))),

    "sqrt": Primitive(1, np.sqrt, "sqrtf({})", "Sqrt", lambda y, x: (0.5 / y,), cost=6),
    "power": Primitive(2, np.power, "powf({}, {})", "Pow", _power_slopes, cost=30),
    "exp": Primitive(1, np.exp, "expf({})", "Exp", _exp_slope, cost=12),
    "log": Primitive(1, np.log, "logf({})", "Log", lambda y, x: (1 / x,), cost=12),
    "log1p": Primitive(1, np.log1p, "log1pf({})", _log1p_by_log,
                       lambda y, x: (1 / (1 + x),), cost=16),
    "tanh": Primitive(1, np.tanh, "tanhf({})", "Tanh", lambda y, x: (1 - y * y,), cost=20),
    "erf": Primitive(1, erf, "erff({})", "Erf",
                     lambda y, x: (2 / math.sqrt(math.pi) * exp(-(x * x)),), cost=22),
    "sin": Primitive(1, np.sin, "sinf({})", "Sin", lambda y, x: (cos(x),), cost=14),
    "cos": Primitive(1, np.cos, "cosf({})", "Cos", lambda y, x: (-sin(x),), cost=14),

    "less": Primitive(2, np.less, "{} < {}", "Less"),
    "less_equal": Primitive(2, np.less_equal, "{} <= {}", "LessOrEqual"),
    "equal": Primitive(2, np.equal, "{} == {}", "Equal"),
    "and": Primitive(2, np.logical_and, "{} && {}", "And"),
    "or": Primitive(2, np.logical_or, "{} || {}", "Or"),
    "not": Primitive(1, np.logical_not, "!{}", "Not"),
}
# fmt: on
