"""Seeded lists of sweeps and products that share a few memories through all kinds of views."""

import operator
import random

import numpy as np

from caffelike.engines import create_engine
from caffelike.engines.calls import ConvForward, Result, Sweep, Window
from caffelike.engines.formula import maximum, operand
from caffelike.engines.moments import Moments
from caffelike.engines.recorder import Ops
from caffelike.plan.program import Passes, Program
from tests.engines.harness import SENTINEL, Layout, Tensors

A, B = operand(0), operand(1)
FORMULAS = [A, A + B, A + B, A * B, A - B, maximum(A, 0)]


class RandomCalls:
    def __init__(self, seed, ops, tensors):
        self.random, self.ops, self.tensors = random.Random(seed), ops, tensors
        pick = self.pick = self.random.choice
        self.shape = tuple(pick([1, 2, 5, 5, 20, 33]) for _ in range(pick([2, 2, 3, 4])))
        self.usual = pick(["plain", "channels last", "channels last"])
        self.favourite = self.reduced()
        self.pool = []
        for _ in range(self.random.randint(2, 9)):
            pick([self.sweep] * 7 + [self.product] * 2 + [self.moments])()

    def chance(self, p):
        return self.random.random() < p

    def reduced(self):
        """Often to the channels, or to a value for each row in memory."""
        axes = range(len(self.shape))
        innermost = 1 if self.usual == "channels last" else axes[-1]
        rows, some = set(axes) - {innermost}, {axis for axis in axes if self.chance(0.5)}
        kept = self.pick([{1}, {innermost}, rows, rows, some])
        return tuple(size if axis in kept else 1 for axis, size in enumerate(self.shape))

    def small(self):
        return self.favourite if self.chance(0.7) else self.reduced()

    def layout(self):
        others = ["plain", "channels-last slice", "plain slice", "transposed", "flipped"]
        return Layout(self.usual if self.chance(0.85) else self.pick(others), guard=0)

    def fresh(self, shape):
        tensor = self.tensors.normal(shape, self.layout())
        if self.chance(0.3) and shape != self.shape:
            tensor.memory.is_parameter = True
        self.pool.append(tensor)
        return tensor

    def source(self, shape):
        """Mostly the latest result, and now and then a part of a larger one."""
        fitting = [t for t in self.pool if t.shape == shape]
        larger = [t for t in self.pool if all(map(operator.ge, t.shape, shape))]
        if larger and self.chance(0.1):
            parts = ([slice(n), slice(n), slice(-n, None), slice(n - 1, None, -1)] for n in shape)
            return self.pick(larger)[tuple(map(self.pick, parts))]
        if not fitting or self.chance(0.15):
            return self.fresh(shape)
        return fitting[-1] if self.chance(0.6) else self.pick(fitting)

    def target(self, shape, sources, in_place):
        if self.chance(0.55):
            out = self.source(shape)
            overlapping = [source for source in sources if source.memory is out.memory]
            is_safe = all(in_place and source.same_view(out) for source in overlapping)
            if is_safe and not out.memory.is_parameter:
                self.pool.append(out)
                return out.adding(self.chance(0.25))
        if self.chance(0.5):
            self.pool.append(self.ops.scratch(self.layout().place(self.ops.engine, shape, None)))
        else:
            self.pool.append(self.tensors.out(shape, self.layout()))
        return self.pool[-1]

    def sweep(self):
        shape = self.shape if self.chance(0.8) else self.small()
        second = self.small() if shape == self.shape and self.chance(0.6) else shape
        sources = self.source(shape), self.source(second)
        combine = self.pick(["store"] * 5 + ["sum", "sum", "max"])
        target = shape if combine == "store" else tuple(map(min, shape, self.small()))
        out = self.target(target, sources, combine == "store")
        result = Result(
            self.pick(FORMULAS), out.adding(False) if combine == "max" else out, combine
        )
        self.ops.run(Sweep(shape, sources, (result,)).pruned())

    def moments(self):
        x, shape = self.source(self.shape), self.small()
        *moments, mean = (self.ops.scratch(shape) for _ in range(4))
        self.ops.run(Moments(x, *moments))
        self.ops.run(
            Sweep(shape, tuple(moments[:2]), (Result(A + B * (mean.count / x.count), mean),))
        )
        self.pool.append(mean)

    def product(self):
        x, channels, ndim = self.source(self.shape), self.shape[1], len(self.shape) - 2
        out = self.target(self.shape, [x], False)
        if ndim == 0:
            weight = self.tensors.normal((channels, channels))
            self.ops.gemm(x, weight, out)
        else:
            kernel, groups = self.pick([1, 3]), self.pick([1, channels])
            weight = self.tensors.normal((channels, channels // groups, *[kernel] * ndim))
            window = Window(*((n,) * ndim for n in (kernel, 1, kernel // 2, 1)))
            self.ops.run(ConvForward(x, weight, out, window, groups))
        weight.memory.is_parameter = True


def played(seed, engine, passes):
    """The content of all memory that is not scratch."""
    ops, tensors = Ops(engine), Tensors(engine)
    for tensor in dict.fromkeys(RandomCalls(seed, ops, tensors).pool[-2:]):
        if tensor.memory in ops.recording.scratch:
            ops.copy(tensor, tensors.out(tensor.shape))
    Program(ops.recording, None, passes)()
    return [np.nan_to_num(content, nan=SENTINEL) for content in tensors.contents()]


def faults_of_calls(seed, engine):
    want = played(seed, create_engine("numpy", dtype=np.float64), Passes(fuse=False))
    got = played(seed, engine, Passes(skip=True, hoist=bool(seed % 2)))
    return [
        f"memory {index}: off by {error:.2g}"
        for index, (a, b) in enumerate(zip(got, want, strict=True))
        if (error := np.abs(a - b).max()) > 1e-3 * np.abs(b[b != SENTINEL]).max(initial=1)
    ]
