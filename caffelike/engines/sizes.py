"""Traced sizes: numbers that remember how they follow from a net's input shapes.

Planning is ordinary integer code. Run once on `Size`s, it leaves a `Trace`: a list of arithmetic
steps that gives every extent, stride and task count for other input shapes, and the conditions
under which planning would have gone the same way.

    arithmetic, `smaller`, `larger`, `choose`,      is traced
    `root`, `as_float`, `math.floor`, `math.ceil`
    `if`, `min`, `max`, sorting                     adds a condition
    `int`, `float`, `range`, hashing, NumPy,        ties the plan to this very value
    `//` and `%` of fractions

Whatever planning does, the result is right. But each condition that fails costs a new plan, so
rules about batch, height and width should keep to the first row. All functions here take plain
numbers too, and type annotations say `int` or `float` for both.
"""

from __future__ import annotations

import enum
import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Number = TypeVar("Number", int, float)
Registers = NDArray[np.float64]
"""The value of each step of a trace. Doubles hold whole numbers up to 2^53 exactly."""


class Untraceable(Exception):
    """Planning has met something that only a plan for one size can hold."""


class Op(enum.IntEnum):
    GIVEN = 0  # an input or a constant, whose register is filled beforehand
    ADD = 1
    SUBTRACT = 2
    MULTIPLY = 3
    DIVIDE = 4
    FLOOR_DIVIDE = 5
    SMALLER = 6
    LARGER = 7
    LESS = 8
    EQUAL = 9
    ROOT = 10
    CHOOSE = 11


_FUNCTIONS: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUBTRACT: operator.sub,
    Op.MULTIPLY: operator.mul,
    Op.DIVIDE: operator.truediv,
    Op.FLOOR_DIVIDE: lambda a, b: a // b if isinstance(a + b, int) else math.floor(a / b),
    Op.SMALLER: min,
    Op.LARGER: max,
    Op.LESS: operator.lt,
    Op.EQUAL: operator.eq,
    Op.ROOT: math.sqrt,
    Op.CHOOSE: lambda condition, a, b: a if condition else b,
}
_COMMUTATIVE = frozenset({Op.ADD, Op.MULTIPLY, Op.SMALLER, Op.LARGER, Op.EQUAL})


class Trace:
    """Steps of arithmetic, each on the results of earlier ones. Equal steps are listed once."""

    def __init__(self) -> None:
        self.steps: list[tuple[int, ...]] = []  # an `Op` and up to three earlier steps
        self.values: list[float] | Registers = []  # for the present input shapes
        self.filled: dict[int, Any] = {}  # words already worked out from those, by their address
        self.conditions: dict[int, bool] = {}  # the outcomes of comparisons that planning saw
        self.is_open = True  # whether planning is under way
        self._known: dict[tuple[object, ...], Size] = {}

    def given(self, value: float) -> Size:
        """A new input."""
        return self._append((Op.GIVEN,), value, type(value))

    def apply(self, op: Op, *terms: Any, kind: type | None = None) -> Any:
        if not self.is_open:  # a closure that runs with the plan, such as an error's message
            return _FUNCTIONS[op](*map(tied, terms))
        sizes = [term if isinstance(term, Size) else self._constant(term) for term in terms]
        if op in _COMMUTATIVE and sizes[0].index > sizes[1].index:
            sizes.reverse()
        step = (op, *[size.index for size in sizes])
        if (known := self._known.get(step)) is None:
            value = _FUNCTIONS[op](*[size.value for size in sizes])
            kind = kind or (float if any(size.kind is float for size in sizes) else int)
            known = self._known[step] = self._append(step, value, kind)
        return known

    def register_of(self, number: float) -> int:
        return (number if isinstance(number, Size) else self._constant(number)).index

    def require(self, comparison: Size) -> bool:
        """The outcome of a comparison, which the plan now depends on."""
        outcome = self.conditions[comparison.index] = bool(comparison.value)
        return outcome

    def _constant(self, value: Any) -> Size:
        plain = int(value) if isinstance(value, numbers.Integral | np.bool_) else float(value)
        if (key := (repr(plain),)) not in self._known:
            self._known[key] = self.given(plain)
        return self._known[key]

    def _append(self, step: tuple[int, ...], value: float, kind: type) -> Size:
        if not isinstance(self.values, list):
            self.values = self.values.tolist()
        self.steps.append(step)
        cast(list[float], self.values).append(value)
        return Size(self, len(self.steps) - 1, kind)


def _binary(method: Callable[[Size, Any], Any]) -> Callable[[Size, Any], Any]:
    """An operator that takes numbers, and leaves any other operand to act on the plain value."""

    def checked(self: Size, other: Any) -> Any:
        if type(other) in (int, Size, float, bool) or isinstance(other, np.integer | np.bool_):
            return method(self, other)
        if isinstance(other, numbers.Number | np.ndarray) or method.__name__.endswith("mul__"):
            return _on_plain_value(method.__name__, self.tied(), other)
        if type(other).__name__ == "Expr":  # a formula takes it as a constant
            return _on_plain_value(method.__name__, self.tied(), other)
        return NotImplemented

    return checked


def _on_plain_value(method: str, value: float, other: Any) -> Any:
    if hasattr(operator, method):
        return getattr(operator, method)(value, other)
    return getattr(operator, method.replace("__r", "__", 1))(other, value)


def _is(term: Any, constant: int) -> bool:
    return type(term) is int and term == constant


class Size:
    """The result of one step of a trace. It acts as a number of its `kind`: int, float or bool."""

    __slots__ = ("index", "kind", "trace")

    def __init__(self, trace: Trace, index: int, kind: type) -> None:
        self.trace, self.index, self.kind = trace, index, kind

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(size, int)` holds, and code that asks takes its usual way."""
        return self.kind

    @property
    def value(self) -> Any:
        """For the present input shapes. Planning must not depend on it: see `tied`."""
        return self.kind(self.trace.values[self.index])

    def tied(self) -> Any:
        """The plain value, on the condition that it stays the same."""
        if self.trace.is_open:
            bool(self if self.kind is bool else self == self.value)
        return self.value

    def _compare(self, op: Op, a: Any, b: Any) -> Any:
        return op is Op.EQUAL if a is b else self.trace.apply(op, a, b, kind=bool)

    def _is_whole_with(self, other: Any) -> bool:
        kind = other.kind if isinstance(other, Size) else type(other)
        return self.kind is not float and kind is not float

    @_binary
    def __add__(self, other: Any) -> Any:
        return self if _is(other, 0) and self.kind is int else self.trace.apply(Op.ADD, self, other)

    __radd__ = __add__

    @_binary
    def __sub__(self, other: Any) -> Any:
        return self if _is(other, 0) else self.trace.apply(Op.SUBTRACT, self, other)

    @_binary
    def __rsub__(self, other: Any) -> Any:
        return self.trace.apply(Op.SUBTRACT, other, self)

    @_binary
    def __mul__(self, other: Any) -> Any:
        if self.kind is int and (_is(other, 0) or _is(other, 1)):
            return self if other else 0
        return self.trace.apply(Op.MULTIPLY, self, other)

    __rmul__ = __mul__

    @_binary
    def __truediv__(self, other: Any) -> Any:
        return self.trace.apply(Op.DIVIDE, self, other, kind=float)

    @_binary
    def __rtruediv__(self, other: Any) -> Any:
        return self.trace.apply(Op.DIVIDE, other, self, kind=float)

    @_binary
    def __floordiv__(self, other: Any) -> Any:
        if not self._is_whole_with(other):  # the interpreter rounds these its own way
            return self.tied() // tied(other)
        return self if _is(other, 1) else self.trace.apply(Op.FLOOR_DIVIDE, self, other, kind=int)

    @_binary
    def __rfloordiv__(self, other: Any) -> Any:
        if not self._is_whole_with(other):
            return other // self.tied()
        return self.trace.apply(Op.FLOOR_DIVIDE, other, self, kind=int)

    @_binary
    def __mod__(self, other: Any) -> Any:
        if not self._is_whole_with(other):
            return self.tied() % tied(other)
        return self - self // other * other

    @_binary
    def __rmod__(self, other: Any) -> Any:
        return other - other // self * self if self._is_whole_with(other) else other % self.tied()

    def __divmod__(self, other: Any) -> Any:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> Any:
        return other // self, other % self

    def __pow__(self, exponent: Any) -> Any:
        return self * self if _is(exponent, 2) and self.kind is int else self.tied() ** exponent

    def __rpow__(self, base: Any) -> Any:
        return base ** self.tied()

    def __neg__(self) -> Any:
        return self * -1

    def __abs__(self) -> Any:
        return self.trace.apply(Op.LARGER, self, -self)

    def __floor__(self) -> Any:
        return self.trace.apply(Op.FLOOR_DIVIDE, self, 1, kind=int)

    def __ceil__(self) -> Any:
        return -math.floor(-self)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.tied(), digits)

    @_binary
    def __lt__(self, other: Any) -> Any:
        return self._compare(Op.LESS, self, other)

    @_binary
    def __gt__(self, other: Any) -> Any:
        return self._compare(Op.LESS, other, self)

    @_binary
    def __le__(self, other: Any) -> Any:
        return _negated(self._compare(Op.LESS, other, self))

    @_binary
    def __ge__(self, other: Any) -> Any:
        return _negated(self._compare(Op.LESS, self, other))

    @_binary
    def __eq__(self, other: Any) -> Any:
        return self._compare(Op.EQUAL, self, other)

    @_binary
    def __ne__(self, other: Any) -> Any:
        return _negated(self._compare(Op.EQUAL, self, other))

    def __and__(self, other: Any) -> Any:
        if _are_comparisons(self, other):
            return self.trace.apply(Op.SMALLER, self, other, kind=bool)
        return self.tied() & tied(other)

    __rand__ = __and__

    def __or__(self, other: Any) -> Any:
        if _are_comparisons(self, other):
            return self.trace.apply(Op.LARGER, self, other, kind=bool)
        return self.tied() | tied(other)

    __ror__ = __or__

    def __bool__(self) -> bool:
        if not self.trace.is_open:
            return bool(self.value)
        return self.trace.require(self if self.kind is bool else self != 0)

    def __int__(self) -> int:
        return int(self.tied())

    def __index__(self) -> int:
        return operator.index(self.tied())

    def __float__(self) -> float:
        return float(self.tied())

    def __hash__(self) -> int:
        return hash(self.tied())

    def bit_length(self) -> int:
        return int(self).bit_length()

    def __repr__(self) -> str:
        return repr(self.tied())

    def __format__(self, specification: str) -> str:
        return format(self.tied(), specification)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.tied(), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return getattr(ufunc, method)(*map(tied, inputs), **options)


def _negated(comparison: Any) -> Any:
    if isinstance(comparison, Size):
        return comparison.trace.apply(Op.EQUAL, comparison, 0, kind=bool)
    return not comparison


def _are_comparisons(*terms: Any) -> bool:
    return all((term.kind if isinstance(term, Size) else type(term)) is bool for term in terms)


def _traced(op: Op, *terms: Any, kind: type | None = None) -> Any:
    for term in terms:
        if type(term) is Size:
            return term.trace.apply(op, *terms, kind=kind)
    return _FUNCTIONS[op](*terms)


def smaller(first: Number, *others: Number) -> Number:
    """`min` without a condition."""
    for other in others:
        first = first if first is other else _traced(Op.SMALLER, first, other)
    return first


def larger(first: Number, *others: Number) -> Number:
    """`max` without a condition."""
    for other in others:
        first = first if first is other else _traced(Op.LARGER, first, other)
    return first


def choose(comparison: bool, if_true: Number, if_false: Number) -> Number:
    """`if_true if comparison else if_false` without a condition. Join comparisons by & and |."""
    if not isinstance(comparison, Size):
        return if_true if comparison else if_false
    return cast(Number, _traced(Op.CHOOSE, comparison, if_true, if_false))


def all_equal(first: Sequence[int], second: Sequence[int]) -> bool:
    """`first == second` as one condition, which holds however their parts happen to compare."""
    equal = len(first) == len(second)
    for a, b in zip(first, second, strict=False):
        if a is not b and (equal := equal & (a == b)) is False:
            break
    return bool(equal)


def root(number: float) -> float:
    """`math.sqrt` without a tie."""
    return cast(float, _traced(Op.ROOT, number, kind=float))


def as_float(number: float) -> float:
    """`float` without a tie."""
    return number / 1 if isinstance(number, Size) else float(number)


def present(number: Number) -> Number:
    """The value for the present shapes, with no tie: for a choice that is right for any size."""
    return cast(Number, number.value) if isinstance(number, Size) else number


def read(items: Iterable[Any], registers: Any) -> list[Any]:
    """The items, with each size as those registers have it."""
    return [x.kind(registers.item(x.index)) if type(x) is Size else x for x in items]


def tied(item: Any) -> Any:
    """A number, or tuples of them to any depth, with plain numbers in the place of sizes."""
    if isinstance(item, tuple):
        items = [tied(each) for each in item]
        if all(map(operator.is_, items, item)):
            return item
        return item._make(items) if hasattr(item, "_make") else tuple(items)
    return item.tied() if isinstance(item, Size) else item
