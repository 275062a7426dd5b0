"""The loop over time, against the same loop in NumPy."""

import numpy as np
import pytest

from caffelike.engines.cpu import CpuEngine
from caffelike.engines.formula import formula, tanh
from caffelike.engines.recurrence import Recurrence
from tests.engines.harness import Layout, check, prepare
from tests.support import LayerCase, normal


@formula
def gated(first, second, given, memory, gate):
    return tanh(first * 0.1 + given) + memory * gate, tanh(second * 0.1)


def running(steps, rows, width, is_reversed, layout="plain"):
    def case(ops, t):
        history, memory = t.normal((steps + 1, rows, width)), t.normal((1, rows, width))
        weights, given = t.normal((width, 2 * width), Layout(layout)), t.normal((steps, 1, width))
        before, after = (history[:-1], history[1:])[:: -1 if is_reversed else 1]
        operands, outs = (given, memory, 0.5), (after, memory)
        ops.run(Recurrence(before, weights, gated.results, operands, outs, "gated", is_reversed))

    return case


@pytest.mark.parametrize("is_reversed", [False, True])
@pytest.mark.parametrize(
    ("rows", "width", "threads"),
    # Threads share out the columns, nothing, the rows, and both.
    [(2, 267, 3), (53, 70, 1), (31, 40, 7), (30, 120, 24)],
)
def test_each_step_reads_what_all_threads_made_of_the_last(rows, width, threads, is_reversed):
    tensors, program = prepare(CpuEngine(threads), running(5, rows, width, is_reversed))
    history, memory, weights, given = (t.fetch().astype(np.float64) for t, _ in tensors.made)
    program()
    for t in range(5)[:: -1 if is_reversed else 1]:
        first, second = np.split(history[t + is_reversed] @ weights * 0.1, 2, axis=1)
        history[t + 1 - is_reversed] = np.tanh(first + given[t]) + memory[0] * 0.5
        memory[0] = np.tanh(second)
    for (found, _), wanted in zip(tensors.made, (history, memory), strict=False):
        np.testing.assert_allclose(found.fetch(), wanted, atol=2e-5)


@pytest.mark.parametrize("sizes", [(1, 1, 1), (3, 4, 1), (3, 1, 21)])
def test_it_writes_only_its_results(engine, sizes):
    check(engine, running(*sizes, is_reversed=False, layout="transposed"))


def test_a_plan_has_no_launch_for_each_step():
    def launches(steps):
        layer = 'type: "LSTM" recurrent_param { num_output: 4 }'
        case = LayerCase("cpu", layer, [normal(steps, 2, 3), np.ones((steps, 2))])
        case.forward()
        (stretch,) = case.net._model.plan.steps()
        return len(stretch.forward_program().calls), len(stretch.backward_program(False).calls)

    assert max(launches(300)) < 20
