"""After a Ctrl-C at any line, a solver goes on to the result of one that had none."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.data.read_ahead import ReadAhead
from tests.engines.test_cpu import output_of, python
from tests.interrupting import SignalAtLine, default_handlers, spread
from tests.solvers.project import NOISE, metrics, write_project

TABLE = """
layer { name: "table" type: "Embed" bottom: "y" top: "row"
        embed_param { input_dim: 9 num_output: 8 sparse_update: true
                      weight_filler { type: "gaussian" std: 0.1 } } }
layer { name: "add" type: "Eltwise" bottom: "hidden" bottom: "row" top: "both" }
layer { name: "mix" type: "SoftmaxWithLoss" bottom: "both" bottom: "y" top: "mix" }
"""
EVERY_ITERATION = {"display": 1, "test_interval": 1, "test_iter": 1, "average_loss": 3}
POINTS = 40


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    with default_handlers():
        yield


def parameters(solver):
    return [blob.data.copy() for blobs in solver.net.params.values() for blob in blobs]


def files():
    return {path.name: path.read_bytes() for path in Path("out").glob("*_[ib]*")}


@pytest.mark.parametrize(
    ("middle", "settings"),
    [
        (NOISE, {"iter_size": 2}),
        (TABLE, {"type": '"Adam"', "clip_gradients": 1}),
        (NOISE, {"snapshot": 1, "snapshot_keep": 2, "snapshot_best": "true"}),
    ],
    ids=["dense", "sparse", "saving"],
)
def test_an_interrupted_step_is_made_whole_or_not_at_all(engine, middle, settings):
    write_project(middle, **EVERY_ITERATION | {"snapshot": 1000} | settings)
    solver = caffelike.get_solver("solver.prototxt", engine=engine)
    solver.step(3)
    with SignalAtLine() as counted:
        solver.step(1)
    lines, expected = spread(counted.lines, POINTS), {4: parameters(solver)}
    for _ in lines:
        solver.step(1)
        expected[solver.iter] = parameters(solver)
    unbroken = metrics(), files()
    del solver
    shutil.rmtree("out")

    solver, outcomes = caffelike.get_solver("solver.prototxt", engine=engine), set()
    solver.step(4)
    for start, line in enumerate(lines, 4):
        with SignalAtLine(line) as signalled:
            solver.step(1)
        outcomes.add(solver.iter - start)
        np.testing.assert_equal(parameters(solver), expected[solver.iter], signalled.place)
        solver.step(start + 1 - solver.iter)
    assert outcomes == {0, 1}
    assert (metrics(), files()) == unbroken
    assert not list(Path("out").glob(".*"))


def test_an_interrupted_first_step_leaves_nothing_half_built(engine):
    write_project(NOISE + TABLE, snapshot=None, **EVERY_ITERATION)
    caffelike.get_solver("solver.prototxt", engine=engine).step(1)  # compiles
    solver = caffelike.get_solver("solver.prototxt", engine=engine)
    with SignalAtLine() as counted:
        solver.step(1)
    solver.step(1)
    expected = parameters(solver)
    for line in spread(counted.lines, POINTS // 4):
        solver = caffelike.get_solver("solver.prototxt", engine=engine)
        with SignalAtLine(line) as signalled:
            solver.step(1)
        solver.step(2 - solver.iter)
        np.testing.assert_equal(parameters(solver), expected, signalled.place)


COMPILING = """
import signal
from tests.interrupting import SignalAtLine
from tests.support import LayerCase
signal.signal(signal.SIGINT, signal.default_int_handler)
case = LayerCase("cpu", 'type: "ReLU"', [[-1, 2]])
for within, line in [("engines/cpu/codegen", 100), ("formats/atomic", 25), ("engines/cpu/pool", 9)]:
    with SignalAtLine(line, within=[within]) as signalled:
        case.forward()
    print(signalled.place is not None)
print(case.forward().tolist())
"""


def test_interrupted_compilations_leave_a_usable_net_and_a_clean_cache():
    cache = Path("cache").absolute()
    process = python("-c", COMPILING, CAFFELIKE_CACHE_DIR=str(cache), OMP_NUM_THREADS="2")
    assert output_of(process) == "True\nTrue\nTrue\n[0.0, 2.0]\n"
    assert {path.suffix for path in cache.glob("cpu/*")} == {".bin"}


def test_an_exception_in_a_callback_takes_the_iteration_back():
    write_project(snapshot=None, **EVERY_ITERATION)
    unbroken, solver = (caffelike.get_solver("solver.prototxt") for _ in range(2))
    faults = [KeyError("mine")]

    def fail_once():
        if faults:
            raise faults.pop()

    solver.add_callback(lambda: None, fail_once)
    with pytest.raises(KeyError, match="mine"):
        solver.step(1)
    solver.step(2), unbroken.step(2)
    np.testing.assert_equal(parameters(solver), parameters(unbroken))


def test_reading_ahead_survives_an_interruption_at_each_of_its_lines():
    def load(position):
        return [np.full(1 << 19, position, np.float32)]

    for line in range(150):
        reader = ReadAhead(1, 2)
        with SignalAtLine(line, within=["data", "process"]):
            for position in (0, 1, 7):
                reader.get(position, load)
        assert [reader.get(position, load)[0][0] for position in range(7, 12)] == [*range(7, 12)]
        reader.stop()
