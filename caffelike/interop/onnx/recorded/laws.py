"""How a recorded constant follows the free sizes, found from its values at several of them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.recorded.fragment import Fragment

Sizes = tuple[int, ...]  # of each free axis
Powers = tuple[float, ...]  # stands for the product of the sizes, each raised to its power
_POWERS = (1, -1, 2, -2, 0.5, -0.5)
_ROUNDING = 2e-6  # of laws that were fitted to float32 values
_MOST_ENTRIES = 64


@dataclass(frozen=True)
class Law:
    """`(sum of factor * product) ** exponent`: a count, a mean's divisor, `n / (n - 1)`..."""

    terms: tuple[tuple[float, Powers], ...]
    exponent: float = 1

    @classmethod
    def find(cls, probes: Sequence[Sizes], values: Array) -> Law | None:
        """The simplest law that gives every value. There must be more probes than it has terms."""
        is_count = values.dtype.kind == "i"
        if (values == values[0]).all():
            return cls(((float(values[0]), (0,) * len(probes[0])),))
        exponents = (1,) if is_count else _POWERS
        for products, exponent in itertools.product(_bases(len(probes[0])), exponents):
            table = np.array([[_product(sizes, powers) for powers in products] for sizes in probes])
            with np.errstate(all="ignore"):
                wanted = values.astype(np.float64) ** (1 / exponent)
                if not np.isfinite(wanted).all():
                    continue
                factors = np.linalg.lstsq(table, wanted)[0]
                law = cls(tuple(zip(factors.tolist(), products, strict=True)), exponent)
                if agree(np.array([law.at(sizes) for sizes in probes]), values):
                    return law
        return None

    @property
    def is_constant(self) -> bool:
        return not any(any(powers) for _, powers in self.terms)

    def at(self, sizes: Sizes) -> float:
        total = np.float64(sum(factor * _product(sizes, powers) for factor, powers in self.terms))
        with np.errstate(all="ignore"):
            return float(total**self.exponent)

    def write(self, onnx: Fragment, size: Callable[[int], str], dtype: np.dtype) -> str:
        """Compute it as a tensor of shape (1,). `size` gives a free size, as such a double."""

        def raised(x: str, power: float) -> str:
            return x if power == 1 else onnx.op("Pow", x, onnx.constant(power, np.float64))

        total = None
        for factor, powers in self.terms:
            term = onnx.constant([factor], np.float64)
            for axis in np.flatnonzero(powers).tolist():
                term = onnx.op("Mul", term, raised(size(axis), powers[axis]))
            total = term if total is None else onnx.op("Add", total, term)
        assert total is not None
        if dtype.kind == "i":
            return onnx.op("Cast", onnx.op("Round", total), to=TensorProto.INT64)
        return onnx.op("Cast", raised(total, self.exponent), to=TensorProto.FLOAT)


def agree(got: Array, recorded: Array) -> bool:
    """Whether computed values are the recorded ones, but for rounding."""
    if got.shape != recorded.shape:
        return False
    if recorded.dtype.kind == "i":
        return bool(np.allclose(got, recorded, rtol=0, atol=1e-3))
    return bool(np.allclose(got, recorded, rtol=_ROUNDING, atol=0, equal_nan=True))


def _product(sizes: Sizes, powers: Powers) -> float:
    return float(np.prod(np.power(sizes, powers, dtype=np.float64)))


def _bases(axes: int) -> Iterator[tuple[Powers, ...]]:
    """The sets of products that a law may sum, simplest first."""
    one = (0,) * axes
    subsets = [each for each in itertools.product((0, 1), repeat=axes) if any(each)]
    products = [tuple(power * n for n in subset) for power in _POWERS for subset in subsets]
    yield from ((product,) for product in products)
    yield from ((one, product) for product in products)
    yield one, *(subset for subset in subsets if sum(subset) == 1)


@dataclass(frozen=True)
class Varying:
    """A constant that differs between the probes.

    `entries` has a law for each element. Where the shape varies too, it has one for them all, or
    none if the elements count 0, 1, 2...
    """

    shape: tuple[Law, ...]
    entries: tuple[Law, ...]
    dtype: np.dtype

    @classmethod
    def find(cls, probes: Sequence[Sizes], arrays: Sequence[Array]) -> Varying | None:
        if len({array.ndim for array in arrays}) > 1:
            return None
        columns: Sequence[Array] | Array
        if len({array.shape for array in arrays}) == 1 and arrays[0].size <= _MOST_ENTRIES:
            columns = np.array([array.ravel() for array in arrays]).T
        elif all(array.size and (array == array.flat[0]).all() for array in arrays):
            columns = [np.array([array.flat[0] for array in arrays])]
        elif all((array.ravel() == np.arange(array.size)).all() for array in arrays):
            columns = []
        else:
            return None
        sizes = np.array([array.shape for array in arrays], np.int64).T
        shape, entries = ([Law.find(probes, each) for each in part] for part in (sizes, columns))
        if None in (*shape, *entries):
            return None
        return cls(tuple(filter(None, shape)), tuple(filter(None, entries)), arrays[0].dtype)

    def gives(self, recorded: Array, sizes: Sizes) -> bool:
        shape = np.array([law.at(sizes) for law in self.shape])
        if not agree(shape, np.array(recorded.shape, np.int64)):
            return False
        entries = [law.at(sizes) for law in self.entries] or np.arange(recorded.size)
        return agree(np.resize(entries, recorded.shape), recorded)

    def write(self, onnx: Fragment, size: Callable[[int], str]) -> str:
        def joined(laws: Sequence[Law], dtype: np.dtype) -> str:
            parts = [law.write(onnx, size, dtype) for law in laws]
            return onnx.op("Concat", *parts, axis=0) if parts else onnx.constant([], np.int64)

        shape = joined(self.shape, np.dtype(np.int64))
        if not self.entries:
            count = onnx.op("ReduceProd", shape, keepdims=0)
            values = onnx.op("Range", 0, onnx.op("Cast", count, to=TensorProto.FLOAT), 1)
            return onnx.op("Reshape", values, shape)
        values = joined(self.entries, self.dtype)
        return onnx.op(
            "Expand" if len(self.entries) == 1 and self.shape else "Reshape", values, shape
        )
