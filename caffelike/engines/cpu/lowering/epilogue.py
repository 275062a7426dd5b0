"""Folding the sweep that follows a product into the product's own store.

A bias, stored statistics, a learned scale and a rectifier reduce to `max(y * scale + shift, 0)`
with a scale and a shift per channel, which a small sweep works out beforehand.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from caffelike.engines import calls
from caffelike.engines.base import NewScratch
from caffelike.engines.calls import Call, Result, Sweep
from caffelike.engines.cpu.arguments import Finish
from caffelike.engines.cpu.lowering.builder import Builder
from caffelike.engines.cpu.lowering.sweep import lower_sweep
from caffelike.engines.formula import Expr, maximum, nodes, number, operand, substitute
from caffelike.engines.tensor import Shape, Tensor

ZERO, ONE = number(0), number(1)
_FINISHABLE = (calls.ConvForward, calls.ConvBackwardData, calls.Gemm)


@dataclass(frozen=True)
class Epilogue:
    """`scale` and `shift` are dense, and shaped to broadcast along axis 1 of the output."""

    scale: Tensor | None = None
    shift: Tensor | None = None
    rectify: bool = False

    def finish(self, out: Tensor) -> Finish:
        return Finish(out.accumulate, self.scale, self.shift, self.rectify)

    def narrow(self, start: int, length: int) -> Epilogue:
        scale, shift = (t and t.narrow(1, start, length) for t in (self.scale, self.shift))
        return Epilogue(scale, shift, self.rectify)

    def apply(self, b: Builder, source: Tensor | float, out: Tensor) -> None:
        """As a sweep, for results that no kernel could finish."""
        operands, expr = [source], operand(0)
        if self.scale:
            operands, expr = [*operands, self.scale], expr * operand(len(operands))
        if self.shift:
            operands, expr = [*operands, self.shift], expr + operand(len(operands))
        result = Result(maximum(expr, 0) if self.rectify else expr, out)
        lower_sweep(b, Sweep(out.shape, tuple(operands), (result,), "copy"))


@contextlib.contextmanager
def staged(
    b: Builder, out: Tensor, epilogue: Epilogue, suits: bool, order: Shape | None
) -> Iterator[tuple[Tensor, Epilogue]]:
    """The output itself if it suits a kernel, else a stand-in of that order, copied afterwards."""
    if suits:
        yield out, epilogue
    else:
        stand_in = b.new(out.shape, order)
        yield stand_in, Epilogue()
        epilogue.apply(b, stand_in, out)


def fold_epilogues(listed: list[Call], new: NewScratch) -> list[tuple[Call, Epilogue]]:
    work: list[Call | None] = list(listed)
    folded: dict[int, tuple[list[Call], Call, Epilogue]] = {}
    result: list[tuple[Call, Epilogue]] = []
    for position in range(len(work)):
        if position in folded:
            before, product, epilogue = folded[position]
            result += [*((call, Epilogue()) for call in before), (product, epilogue)]
        if (call := work[position]) is None:
            continue
        reader = _next_reader(work, position) if isinstance(call, _FINISHABLE) else None
        sweep = None if reader is None or reader in folded else work[reader]
        split = _split(sweep, call.outputs[0], new) if isinstance(sweep, Sweep) else None
        if reader is None or split is None:
            result.append((call, Epilogue()))
        else:
            before, epilogue, work[reader] = split
            folded[reader] = before, call, epilogue
    return result


def _next_reader(work: list[Call | None], position: int) -> int | None:
    """The next call to touch the product's output, if the product can wait until just before it."""
    product = work[position]
    assert product is not None
    out, inputs = product.outputs[0], {tensor.memory for tensor in product.inputs}
    if out.accumulate or (isinstance(product, calls.Gemm) and out.ndim != 2):
        return None
    for later in range(position + 1, len(work)):
        if (call := work[later]) is None:
            return None
        if any(tensor.memory is out.memory for tensor in (*call.inputs, *call.outputs)):
            return later
        if not isinstance(call, Sweep) or any(t.memory in inputs for t in call.outputs):
            return None
    return None


def _split(
    sweep: Sweep, y: Tensor, new: NewScratch
) -> tuple[list[Call], Epilogue, Call | None] | None:
    """What must run first, the epilogue, and what is left of the sweep."""
    touching = [t for t in (*sweep.inputs, *sweep.outputs) if t.memory is y.memory]
    stores = [r for r in sweep.results if r.out.memory is y.memory]
    if sweep.shape != y.shape or len(stores) != 1 or not all(t.same_view(y) for t in touching):
        return None
    store = stores[0]
    indexed = [
        (operand(i), item) for i, item in enumerate(sweep.operands) if isinstance(item, Tensor)
    ]
    raw = [leaf for leaf, tensor in indexed if tensor.memory is y.memory]
    if len(raw) != 1 or store.out.accumulate or store.combine != "store":
        return None
    rectify = store.expr.op == "maximum" and store.expr.args[1] is ZERO
    terms = _affine(store.expr.args[0] if rectify else store.expr, raw[0])
    if terms is None:
        return None
    per_channel = (1, y.shape[1], *[1] * (y.ndim - 2))
    used = set(nodes(terms))
    if any(leaf in used and t.count > 1 and t.shape != per_channel for leaf, t in indexed):
        return None
    # The other results may go on to read the finished value, but the raw one is gone.
    finished = operand(len(sweep.operands))
    others = [replace(r, expr=substitute(r.expr, {store.expr: finished})) for r in sweep.results]
    del others[sweep.results.index(store)]
    if raw[0] in nodes(result.expr for result in others):
        return None

    results: list[Result] = []

    def as_tensor(term: Expr, neutral: Expr) -> Tensor | None:
        if term is neutral:
            return None
        direct = dict(indexed).get(term)
        if direct is not None and direct.shape == per_channel and direct.is_contiguous:
            return direct
        results.append(Result(term, new(per_channel)))
        return results[-1].out

    epilogue = Epilogue(as_tensor(terms[0], ONE), as_tensor(terms[1], ZERO), rectify)
    first = replace(sweep, shape=per_channel, results=tuple(results), name="fold")
    rest = replace(sweep, operands=(*sweep.operands, y), results=tuple(others))
    return [first.pruned()] if results else [], epilogue, rest.pruned() if others else None


def _affine(expr: Expr, x: Expr) -> tuple[Expr, Expr] | None:
    """The expression as `x * scale + shift`, if it is of that form."""
    if expr is x:
        return ONE, ZERO
    if expr.op not in ("add", "subtract", "multiply"):
        return None
    inner, other = expr.args
    if x in nodes([other]) and expr.op != "subtract":
        inner, other = other, inner
    terms = None if x in nodes([other]) else _affine(inner, x)
    if terms is None:
        return None
    scale, shift = terms
    if expr.op == "multiply":
        return other if scale is ONE else scale * other, shift if shift is ZERO else shift * other
    if expr.op == "add":
        return scale, other if shift is ZERO else shift + other
    return scale, shift - other
