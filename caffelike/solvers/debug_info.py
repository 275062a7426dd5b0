"""Passes that run layer by layer and log mean magnitudes, for the solver's `debug_info`."""

from __future__ import annotations

import logging

import numpy as np

from caffelike.blobs.value import Value
from caffelike.plan import Plan

log = logging.getLogger("caffelike")


def forward(plan: Plan) -> float:
    loss = 0.0
    for index, node in enumerate(plan.graph.nodes):
        loss += plan.forward(index, index)
        start = f"    [Forward] Layer {node.name}"
        for name, value in zip(node.declaration.param.top, node.top, strict=False):
            log.info("%s, top blob %s data: %g", start, name, _magnitude(value, diff=False))
        specs = node.declaration.param.param
        for number, value in enumerate(node.params):
            name = (specs[number].name if number < len(specs) else "") or str(number)
            log.info("%s, param blob %s data: %g", start, name, _magnitude(value, diff=False))
    return loss


def backward(plan: Plan) -> None:
    for index, node in reversed(list(enumerate(plan.graph.nodes))):
        if not node.needs_backward:
            continue
        plan.backward(index, index)
        start = f"    [Backward] Layer {node.name}"
        bottoms = zip(node.declaration.bottoms, node.bottom, node.propagate_down, strict=True)
        for name, value, wanted in bottoms:
            if wanted:
                log.info("%s, bottom blob %s diff: %g", start, name, _magnitude(value, diff=True))
        for number, value in enumerate(node.params):
            if node.builtin is None or node.builtin.param_needs_diff[number]:
                log.info("%s, param blob %d diff: %g", start, number, _magnitude(value, diff=True))
    sums, squares = np.zeros(2), np.zeros(2)
    for parameter in plan.graph.parameters:
        for half in (0, 1):
            values = parameter.blob.tensor(diff=bool(half)).fetch().astype(np.float64)
            sums[half] += np.abs(values).sum()
            squares[half] += np.square(values).sum()
    log.info(
        "    [Backward] All net params (data, diff): L1 norm = (%g, %g); L2 norm = (%g, %g)",
        *sums,
        *np.sqrt(squares),
    )


def _magnitude(value: Value, diff: bool) -> float:
    return float(np.abs(value.tensor(diff).fetch()).sum(dtype=np.float64)) / max(1, value.count)
