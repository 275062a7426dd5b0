"""Writing LLVM IR for vectors of floats. Addresses are integers that count floats."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from llvmlite import ir

from caffelike.engines.cpu.assembler import ENTRY
from caffelike.engines.cpu.target import HAS_MASKED_STORES, LANES

Value = Any
FLOAT, WORD, INT32, POINTER = ir.FloatType(), ir.IntType(64), ir.IntType(32), ir.PointerType()
VECTOR, BITS = ir.VectorType(FLOAT, LANES), ir.VectorType(INT32, LANES)
DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


def word(value: Value) -> Value:
    return WORD(value) if isinstance(value, int) else value


def vector(value: float) -> Value:
    return VECTOR([value] * LANES)


def bits(value: int) -> Value:
    return BITS([value] * LANES)


class Emitter:
    """An IR builder with vector memory access, loops and variables. `b` is the builder itself."""

    def __init__(self, builder: Any) -> None:
        self.b = builder

    @classmethod
    def function(cls, words: int) -> Emitter:
        """Start a module whose entry takes that many words."""
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), [WORD] * words), ENTRY)
        return cls(ir.IRBuilder(function.append_basic_block()))

    @property
    def arguments(self) -> tuple[Value, ...]:
        return tuple(self.b.function.args)

    def finish(self) -> str:
        self.b.ret_void()
        return str(self.b.module)

    def call(self, name: str, result: Any, *args: Value) -> Value:
        module = self.b.module
        signature = ir.FunctionType(result, [arg.type for arg in args])
        return self.b.call(module.globals.get(name) or ir.Function(module, signature, name), args)

    def run(self, routine: Value, *words: Value) -> None:
        """Call the code at an address."""
        signature = ir.FunctionType(ir.VoidType(), [WORD] * len(words))
        self.b.call(self.b.inttoptr(routine, signature.as_pointer()), words)

    def math(self, name: str, *args: Value) -> Value:
        return self.call(f"llvm.{name}.v{LANES}f32", VECTOR, *args)

    def at(self, base: Value, index: Value = 0, stride: Value = 1) -> Value:
        """`base + index * stride`."""
        return self.b.add(word(base), self.b.mul(word(index), word(stride)))

    def less(self, a: Value, b: Value) -> Value:
        return self.b.icmp_signed("<", word(a), word(b))

    def is_set(self, flag: Value) -> Value:
        return self.b.icmp_signed("!=", flag, word(0))

    def smaller(self, a: Value, b: Value) -> Value:
        return self.b.select(self.less(a, b), word(a), word(b))

    def larger(self, a: Value, b: Value) -> Value:
        return self.b.select(self.less(a, b), word(b), word(a))

    def share(self, size: Value, unit: Value, index: Value, count: Value) -> tuple[Value, Value]:
        """The start and the length of one of `count` even shares of whole units."""
        b, unit = self.b, word(unit)
        units = b.udiv(self.at(size, self.at(unit, -1)), unit)
        edges = (b.udiv(b.mul(units, edge), count) for edge in (index, self.at(index, 1)))
        start, end = (b.mul(edge, unit) for edge in edges)
        return start, b.sub(self.smaller(end, size), start)

    def pointer(self, address: Value) -> Value:
        if address.type == POINTER:
            return address
        return self.b.inttoptr(self.b.shl(address, word(2)), POINTER)

    def step(self, pointer: Value, floats: Value) -> Value:
        return self.b.gep(self.pointer(pointer), [word(floats)], source_etype=FLOAT)

    def word_pointer(self, table: Value, index: Value = 0) -> Value:
        start = self.b.inttoptr(self.b.shl(table, word(3)), POINTER)
        return self.b.gep(start, [word(index)], source_etype=WORD)

    def entry(self, table: Value, index: Value = 0) -> Value:
        return self.b.load(self.word_pointer(table, index), typ=WORD)

    def float_entry(self, table: Value, index: Value = 0) -> Value:
        double = self.b.load(self.word_pointer(table, index), typ=ir.DoubleType())
        return self.b.fptrunc(double, FLOAT)

    def splat(self, scalar: Value) -> Value:
        blank = ir.VectorType(scalar.type, LANES)(ir.Undefined)
        return self.b.shuffle_vector(self.b.insert_element(blank, scalar, INT32(0)), blank, bits(0))

    def mask(self, count: Value) -> Value:
        """True in the first `count` lanes. `count` may lie outside 0 to LANES."""
        count = self.b.trunc(self.smaller(count, LANES), INT32)
        return self.b.icmp_signed("<", BITS(list(range(LANES))), self.splat(count))

    def load_scalar(self, address: Value) -> Value:
        return self.b.load(self.pointer(address), typ=FLOAT)

    def load(self, address: Value, count: Value = None) -> Value:
        """A vector; given a count, that many floats and then zeros."""
        pointer = self.pointer(address)
        if count is None:
            return self.b.load(pointer, typ=VECTOR, align=4)
        loaded = self.variable(vector(0))
        for is_partial in self.whole_or_partial(count):
            loaded.set(self.load_masked(pointer, self.mask(count) if is_partial else None))
        return loaded.get()

    def load_masked(self, pointer: Value, mask: Value) -> Value:
        """The lanes where `mask` is true, or all if it is None."""
        if mask is None:
            return self.load(pointer)
        name = f"llvm.masked.load.v{LANES}f32.p0"
        return self.call(name, VECTOR, pointer, INT32(4), mask, vector(0))

    def store(self, address: Value, value: Value, count: Value = None) -> None:
        pointer = self.pointer(address)
        for is_partial in self.whole_or_partial(count):
            if is_partial:
                self.store_beginnings([pointer], [value], self.larger(count, 0))
            else:
                self.b.store(value, pointer, align=4)

    def store_beginnings(self, places: list[Value], values: list[Value], count: Value) -> None:
        """The first `count` lanes of each, which are not all."""
        if HAS_MASKED_STORES:
            name, mask = f"llvm.masked.store.v{LANES}f32.p0", self.mask(count)
            for place, value in zip(places, values, strict=True):
                self.call(name, ir.VoidType(), value, place, INT32(4), mask)
            return
        left = [self.variable(value) for value in values]
        for size in (LANES >> n for n in range(1, LANES.bit_length())):  # by halves
            with self.b.if_then(self.is_set(self.b.and_(count, word(size)))):
                done = self.b.and_(count, word(-2 * size))
                for place, rest in zip(places, left, strict=True):
                    self.b.store(self._lanes(rest.get(), range(size)), self.step(place, done), 4)
                    rest.set(self._lanes(rest.get(), [lane ^ size for lane in range(LANES)]))

    def _lanes(self, value: Value, picked: Sequence[int]) -> Value:
        return self.b.shuffle_vector(value, value, ir.VectorType(INT32, len(picked))(list(picked)))

    def whole_or_partial(self, count: Value) -> Iterator[bool]:
        """Emit the caller's body for all lanes (False), and unless `count` is None for fewer.

        A branch sets them apart, since masked streams run slower.
        """
        if count is None:
            yield False
            return
        with self.b.if_else(self.less(LANES - 1, count), likely=True) as branches:
            for is_partial, branch in zip((False, True), branches, strict=True):
                with branch:
                    yield is_partial

    def load_strided(self, address: Value, stride: Value, count: Value = None) -> Value:
        """One float at a time: hardware gathers are no faster, and few CPUs have them."""
        last = word(LANES - 1) if count is None else self.b.sub(count, word(1))
        result = vector(0)
        for lane in range(LANES):
            offset = self.b.mul(self.smaller(lane, last), stride)
            scalar = self.load_scalar(self.step(address, offset))
            result = self.b.insert_element(result, scalar, INT32(lane))
        return result

    def store_strided(
        self, address: Value, stride: Value, value: Value, count: Value = None
    ) -> None:
        with self.loop(0, LANES if count is None else self.smaller(count, LANES)) as lane:
            target = self.step(address, self.b.mul(lane, stride))
            self.b.store(self.b.extract_element(value, lane), target)

    def prefetch(self, address: Value, for_writing: bool = False, to_nearest: bool = True) -> None:
        hints = INT32(int(for_writing)), INT32(3 if to_nearest else 2), INT32(1)
        self.call("llvm.prefetch.p0", ir.VoidType(), self.pointer(address), *hints)

    def magnitude(self, value: Value) -> Value:
        """The bits without the sign. As integers they order as the sizes do, with NaN on top."""
        return self.b.and_(self.b.bitcast(value, BITS), bits(0x7FFFFFFF))

    def rectified(self, value: Value, floor: Value) -> Value:
        """The larger of the two; a NaN `value` stays."""
        return self.b.select(self.b.fcmp_ordered(">", floor, value), floor, value)

    def variable(self, initial: Value) -> Variable:
        return Variable(self, initial)

    def stack(self, kind: Any, count: int = 1) -> Value:
        with self.b.goto_entry_block():
            self.b.position_at_start(self.b.block)
            return self.b.alloca(kind, count)

    @contextlib.contextmanager
    def loop(self, start: Value, stop: Value, step: Value = 1) -> Iterator[Value]:
        b, counter = self.b, self.variable(word(start))
        test, body, after = (b.append_basic_block() for _ in range(3))
        b.branch(test)
        b.position_at_end(test)
        index = counter.get()
        b.cbranch(self.less(index, stop), body, after)
        b.position_at_end(body)
        yield index
        counter.set(b.add(index, word(step), flags=("nsw",)))
        b.branch(test)
        b.position_at_end(after)

    def vectors(self, length: Value) -> Iterator[tuple[Value, Value]]:
        """Emit the caller's loop body twice: for whole vectors (count None) and for the rest."""
        whole = self.b.and_(length, word(-LANES))
        with self.loop(0, whole, LANES) as position:
            yield position, None
        with self.b.if_then(self.less(whole, length)):
            yield whole, self.b.sub(length, whole)


class Variable:
    """A stack slot, which LLVM turns into a register."""

    def __init__(self, emitter: Emitter, initial: Value) -> None:
        self._builder, self._slot = emitter.b, emitter.stack(initial.type)
        self.set(initial)

    def get(self) -> Value:
        return self._builder.load(self._slot)

    def set(self, value: Value) -> None:
        self._builder.store(value, self._slot)


class Finisher:
    """Applies an `arguments.Finish` to the vectors of one group of channels."""

    def __init__(self, e: Emitter, finish: tuple[Value, ...], channel: Value, count: Value) -> None:
        self._e, self._count = e, count
        self._accumulate, scale, shift, rectify = finish
        self._floor = e.b.select(e.is_set(rectify), vector(0), vector(float("-inf")))
        self._terms = []
        for address, neutral in ((scale, 1.0), (shift, -0.0)):
            term = e.variable(vector(neutral))
            with e.b.if_then(e.is_set(address)):
                term.set(e.load(e.at(address, channel), count))
            self._terms.append(term.get())

    def store(self, address: Value, value: Value) -> None:
        e, total = self._e, self._e.variable(value)
        with e.b.if_then(e.is_set(self._accumulate)):
            total.set(e.b.fadd(value, e.load(address, self._count)))
        finished = e.rectified(e.math("fmuladd", total.get(), *self._terms), self._floor)
        e.store(address, finished, self._count)
