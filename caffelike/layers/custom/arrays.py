"""The arrays that a fast layer computes with. They hold no values, only how to get them."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from types import EllipsisType
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from caffelike.diagnostics import ShapeError, UsageError
from caffelike.engines import formula
from caffelike.engines.formula import Expr
from caffelike.engines.tensor import Index, Shape
from caffelike.layers.custom import operations
from caffelike.layers.custom.operations import Operation, copied, mapped

Axes = int | Sequence[int] | None
_Subscript = Index | EllipsisType


def _power(base: Expr, exponent: Expr) -> Expr:
    return base ** (exponent.value if exponent.op == "constant" else exponent)


def _unequal(a: Expr, b: Expr) -> Expr:
    return ~formula.equal(a, b)


# By the names of the ufuncs that NumPy calls when one of its own values stands on the left.
_OPERATORS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "add": operator.add, "subtract": operator.sub, "multiply": operator.mul,
    "divide": operator.truediv, "power": _power, "less": operator.lt, "less_equal": operator.le,
    "greater": operator.gt, "greater_equal": operator.ge, "equal": formula.equal,
    "not_equal": _unequal, "bitwise_and": operator.and_, "bitwise_or": operator.or_,
}  # fmt: skip


def _operator(name: str, is_reflected: bool = False) -> Callable[[Array, Value], Array]:
    def method(self: Array, other: Value) -> Array:
        return apply(_OPERATORS[name], *((other, self) if is_reflected else (self, other)))

    return method


class Array:
    """A bottom, a parameter or a result in a fast layer. It is used like a NumPy array of floats.

    It has a shape but no values, since `forward` runs before there are any. A comparison counts
    as 1 or 0, and any value but 0 counts as true.
    """

    def __init__(self, operation: Operation) -> None:
        self._operation = operation

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._operation.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    def __repr__(self) -> str:
        return f"<fast.Array {self.shape}>"

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__, __ne__ = _operator("equal"), _operator("not_equal")  # type: ignore[assignment]

    def __neg__(self) -> Array:
        return apply(operator.neg, self)

    def __pos__(self) -> Array:
        return self

    def __abs__(self) -> Array:
        return apply(abs, self)

    def __invert__(self) -> Array:
        return apply(operator.invert, self)

    def __matmul__(self, other: Value) -> Array:
        return _product(self, as_array(other))

    def sum(
        self, axis: Axes = None, *, keepdims: bool = False, where: Value | None = None
    ) -> Array:
        """Values where `where` is false are left out, even if they are NaN."""
        terms = copied(self._masked(where, 0)._operation)
        return self._reduced(lambda kept: replace(terms, shape=kept), axis, keepdims)

    def mean(
        self, axis: Axes = None, *, keepdims: bool = False, where: Value | None = None
    ) -> Array:
        """As `sum`. The mean of no values is 0."""
        total = self.sum(axis, keepdims=keepdims, where=where)
        if where is None:
            # As an array, so that the compiled code serves every batch size.
            count = np.array(max(1, math.prod(self.shape[a] for a in self._axes(axis))))
            return total / Array(operations.Constant((), (), count))
        ones = Array(copied(as_array(1)._operation, self.shape))
        return total / apply(formula.maximum, ones.sum(axis, keepdims=keepdims, where=where), 1)

    def max(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Equal largest values share the gradient."""
        if not all(self.shape[a] for a in self._axes(axis)):
            raise ShapeError(f"there is no largest or smallest of no values, as in {self.shape}")
        inputs = (self._operation,)
        return self._reduced(lambda kept: operations.Largest(kept, inputs), axis, keepdims)

    def min(self, axis: Axes = None, *, keepdims: bool = False) -> Array:
        """Equal smallest values share the gradient."""
        return -(-self).max(axis, keepdims=keepdims)

    def _masked(self, mask: Value | None, otherwise: float) -> Array:
        masked = self if mask is None else apply(formula.where, mask, self, otherwise)
        if masked.shape != self.shape:
            raise ShapeError(f"`where` would spread the values from {self.shape} to {masked.shape}")
        return masked

    def _axes(self, axis: Axes) -> Shape:
        axes = range(self.ndim) if axis is None else axis if isinstance(axis, Sequence) else [axis]
        for each in map(operator.index, axes):
            if not -self.ndim <= each < self.ndim:
                raise ShapeError(f"an array of shape {self.shape} has no axis {each}")
        from_front = tuple(each % self.ndim for each in axes)
        if len(set(from_front)) < len(from_front):
            raise ShapeError(f"the axes {tuple(axes)} name one axis twice")
        return from_front

    def _reduced(self, reduce: Callable[[Shape], Operation], axis: Axes, keepdims: bool) -> Array:
        axes = self._axes(axis)
        result = Array(reduce(tuple(1 if a in axes else n for a, n in enumerate(self.shape))))
        others = [n for a, n in enumerate(self.shape) if a not in axes]
        return result if keepdims else result.reshape(others)

    def reshape(self, *shape: int | Sequence[int]) -> Array:
        """In row-major order. One size may be -1."""
        asked = _integers(shape)
        known = math.prod(size for size in asked if size != -1)
        sizes = tuple(self.size // (known or 1) if size == -1 else size for size in asked)
        if math.prod(sizes) != self.size or asked.count(-1) > 1 or any(n < 0 for n in sizes):
            raise ShapeError(f"an array of shape {self.shape} cannot take the shape {asked}")
        return self if sizes == self.shape else Array(operations.Reshape(sizes, (self._operation,)))

    def transpose(self, *axes: int | Sequence[int]) -> Array:
        """The axes in the given order, or in reverse."""
        order = self._axes(_integers(axes) or range(self.ndim)[::-1])
        if len(order) != self.ndim:
            raise ShapeError(
                f"`transpose` needs an order of all the axes of {self.shape}, not {order}"
            )
        shape = tuple(self.shape[axis] for axis in order)
        return Array(operations.Transpose(shape, (self._operation,), order))

    @property
    def T(self) -> Array:
        """The axes in reverse."""
        return self.transpose()

    def __getitem__(self, index: _Subscript | tuple[_Subscript, ...]) -> Array:
        items = [_subscript(item) for item in (index if isinstance(index, tuple) else (index,))]
        try:
            shape = np.broadcast_to(0, self.shape)[tuple(items)].shape
        except IndexError as error:
            raise ShapeError(f"cannot index an array of shape {self.shape}: {error}") from None
        unnamed = self.ndim - sum(item not in (None, ...) for item in items)
        spelled: list[Index] = []
        for item in items:
            spelled += [slice(None)] * unnamed if isinstance(item, EllipsisType) else [item]
        return Array(operations.Slice(shape, (self._operation,), tuple(spelled)))

    def __len__(self) -> int:
        if not self.shape:
            raise ShapeError("an array of shape () has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __setitem__(self, index: object, value: object) -> NoReturn:
        raise UsageError(
            "the arrays of a fast layer cannot be written to",
            hint="make a new one with `fast.where` or `fast.concatenate`, and return it",
        )

    def __bool__(self) -> NoReturn:
        raise UsageError(
            "Python cannot branch on an array of a fast layer, which has no values yet",
            hint="write `fast.where(x > 0, a, b)` for `if`, `&`, `|` and `~` for `and`, `or` and "
            "`not`, and `fast.maximum` for `max`",
        )

    def __float__(self) -> NoReturn:
        raise UsageError(
            "an array of a fast layer has no values yet, so it cannot become a Python number",
            hint="use the functions of `caffelike.fast`, such as `fast.exp` for `math.exp`",
        )

    __int__ = __round__ = __float__

    def __array__(self, *args: object, **options: object) -> NoReturn:
        raise _not_for_numpy("array")

    def __array_function__(self, function: Callable[..., Any], *args: object) -> NoReturn:
        raise _not_for_numpy(function.__name__)

    def __array_ufunc__(
        self, ufunc: np.ufunc, method: str, *values: Value, **options: Any
    ) -> Array:
        if method == "__call__" and not options:
            if ufunc is np.matmul:
                return _product(*map(as_array, values))
            if ufunc.__name__ in _OPERATORS:
                return apply(_OPERATORS[ufunc.__name__], *values)
        raise _not_for_numpy(ufunc.__name__)


Value = Array | float | NDArray[Any]


def _not_for_numpy(name: str) -> UsageError:
    from caffelike.layers.custom.functions import instead_of

    message = f"NumPy's `{name}` cannot take an array of a fast layer, which has no values yet"
    return UsageError(message, hint=instead_of(name))


def _integers(given: Sequence[Any]) -> Shape:
    """From `(2, 3)` or `((2, 3),)`."""
    is_nested = len(given) == 1 and isinstance(given[0], Sequence)
    return tuple(map(operator.index, given[0] if is_nested else given))


def _subscript(item: object) -> _Subscript:
    if item is None or isinstance(item, slice | EllipsisType):
        return item
    if isinstance(item, bool | np.ndarray) or not isinstance(item, SupportsIndex):
        raise UsageError(
            "an array of a fast layer is indexed only with whole numbers, slices, `...` and `None`",
            hint="to leave values out, write `x.sum(where=mask)`, `x.mean(where=mask)` or "
            "`fast.where(mask, x, 0)`",
        )
    return operator.index(item)


def operation_of(value: Value) -> Operation:
    return as_array(value)._operation


def as_array(value: Value) -> Array:
    """Numbers and NumPy's arrays become constants."""
    if isinstance(value, Array):
        return value
    values = np.array(value)
    if values.dtype.kind not in "biuf":
        raise UsageError(f"a fast layer computes with arrays and numbers, not with {value!r}")
    if values.ndim:
        return Array(operations.Constant(values.shape, (), values.astype(np.float64)))
    return Array(mapped(lambda: formula.number(float(values)), []))


def apply(function: Callable[..., Expr], *values: Value) -> Array:
    """A formula of the values, which broadcast against each other."""
    terms = list(map(operation_of, values))
    shapes = " and ".join(str(term.shape) for term in terms if term.shape)
    try:
        shape = np.broadcast_shapes(*(term.shape for term in terms))
    except ValueError:
        hint = "axes pair up from the last one, and must be equal or of size 1"
        raise ShapeError(f"the shapes {shapes} do not broadcast", hint=hint) from None
    # NumPy would pair each of N predictions (N, 1) with each of N labels (N,), and say nothing.
    if any(term.depends_on_bottom and 0 < len(term.shape) < len(shape) for term in terms):
        raise ShapeError(
            f"the shapes {shapes} differ in their number of axes, so a batch axis would be "
            "paired with another axis",
            hint="line them up with `reshape`, `[:, None]` or `keepdims=True`",
        )
    return Array(mapped(function, terms))


def _product(a: Array, b: Array) -> Array:
    """NumPy's `a @ b`."""
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(2, b.ndim)]:
        raise ShapeError(
            f"the shapes {a.shape} and {b.shape} do not make a matrix product",
            hint="`a @ b` needs as many columns in `a` as rows in `b`",
        )
    if b.ndim == 1:
        return _product(a, b.reshape(len(b), 1)).reshape(a.shape[:-1])
    if a.ndim == 1:
        return _product(a.reshape(1, len(a)), b).reshape(*b.shape[:-2], b.shape[-1])
    if a.ndim > b.ndim == 2:  # one large product is faster than many small ones
        rows = a.reshape(math.prod(a.shape[:-1]), a.shape[-1])
        return _product(rows, b).reshape(*a.shape[:-1], b.shape[-1])
    try:
        stack = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise ShapeError(f"the leading axes of {a.shape} and {b.shape} do not broadcast") from None
    factors = (
        x._operation if x.shape[:-2] == stack else copied(x._operation, (*stack, *x.shape[-2:]))
        for x in (a, b)
    )
    return Array(operations.Product((*stack, a.shape[-2], b.shape[-1]), tuple(factors)))
