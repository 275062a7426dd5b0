"""After an edit of the net, the solver or the data, a resume is right or is refused."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.formats.solver_state import read_solver_state, write_solver_state
from tests.solvers.project import (
    ARRAYS,
    TRAIN,
    assert_same_weights,
    contents,
    metrics,
    records,
    run_here,
    train_here,
    weights,
    write_project,
    write_solver,
)

IN_ORDER = ARRAYS.replace("shuffle: true", "")
LEFT, RIGHT = (
    f"""layer {{ name: "{name}" type: "InnerProduct" bottom: "x" top: "{name}_out"
                 inner_product_param {{ num_output: 8 weight_filler {{ type: "xavier" }} }} }}
        layer {{ name: "{name}_gap" type: "EuclideanLoss" bottom: "{name}_out" bottom: "hidden"
                 top: "{name}_gap" propagate_down: [true, false] }}\n"""
    for name in ("left", "right")
)
MORE = "--resume", "--set", "max_iter=30"


def edit(old, new):
    text = Path("net.prototxt").read_text()
    assert old in text
    Path("net.prototxt").write_text(text.replace(old, new))


def as_caffes(path):
    """Leave only Caffe's fields in a solver state."""
    state = read_solver_state(Path(path))
    state.resume = None
    write_solver_state(Path(path), state, hdf5=False)


def labels_read(solver, count=1):
    solver.step(count)
    return solver.net.blobs["y"].data.tolist()


@pytest.mark.parametrize("format", ["BINARYPROTO", "HDF5"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            'name: "first"',
            'name: "fc"',
            "of `first` that this net lacks, and lacks parameters of `fc`",
        ),
        (LEFT, "", "has parameters of `left` that this net lacks"),
        (LEFT, LEFT + RIGHT, "lacks parameters of `right`"),
        ("num_output: 3", "num_output: 4", "has the shape (4, 8), but (3, 8)"),
        ("num_output: 3", "num_output: 3 bias_term: false", "has parameters of `last`"),
        ('"PReLU"', '"Scale"', "has `slope` as a PReLU layer, but it is now a Scale"),
    ],
    ids=["renamed", "removed", "added", "resized", "no bias", "retyped"],
)
def test_other_parameters_are_refused_and_no_file_changes(capsys, format, old, new, cause):
    slope = 'layer { name: "slope" type: "PReLU" bottom: "hidden" top: "hidden" }'
    write_project(slope + LEFT, snapshot_format=format, snapshot_keep=2, max_iter=11)
    train_here(capsys)
    before = contents()
    edit(old, new)
    status, log = run_here(capsys, *TRAIN, *MORE)
    assert status == 1 and cause in log and "--weights out/run_iter_11.caffemodel" in log
    assert contents() == before


def test_a_rename_is_refused_for_a_state_that_names_no_parameters(capsys):
    write_project()
    train_here(capsys)
    as_caffes("out/run_iter_20.solverstate")
    edit('name: "first"', 'name: "fc"')
    status, log = run_here(capsys, *TRAIN, *MORE)
    assert status == 1 and "has parameters of `first` that this net lacks" in log


def test_a_rule_with_as_much_history_of_another_meaning_is_refused(capsys):
    write_project()
    train_here(capsys)
    status, log = run_here(capsys, *TRAIN, *MORE, "--set", "type=RMSProp", "--set", "momentum=0")
    assert status == 1 and "has the history of SGD, which RMSProp cannot continue" in log


@pytest.mark.parametrize("by_caffe", [False, True])
def test_reordered_layers_of_equal_shape_keep_their_own_history(capsys, by_caffe):
    write_project(LEFT + RIGHT, type='"Adam"')
    train_here(capsys)
    if by_caffe:
        as_caffes("out/run_iter_20.solverstate")
    shutil.copytree("out", "unedited")
    train_here(capsys, *MORE, "--set", "snapshot_prefix=unedited/run")
    edit(LEFT + RIGHT, RIGHT + LEFT)
    if by_caffe:  # its data starts again, in an order that the layer's place does not affect
        assert "saved by Caffe" in train_here(capsys, *MORE)
    else:
        assert "edited" not in train_here(capsys, *MORE)
    assert_same_weights("out/run_iter_30.caffemodel", "unedited/run_iter_30.caffemodel")


def test_renamed_layers_without_parameters_keep_their_place_and_their_random_numbers(capsys):
    write_project()
    train_here(capsys, "--set", "max_iter=30", "--set", "snapshot_prefix=unbroken")
    train_here(capsys)
    edit('name: "data"', 'name: "source"')
    edit('name: "drop"', 'name: "dropout"')
    assert "added `source`, `dropout`; removed `data`, `drop`" in train_here(capsys, *MORE)
    assert_same_weights("out/run_iter_30.caffemodel", "unbroken_iter_30.caffemodel")


def test_a_layer_that_was_frozen_moves_no_further(capsys):
    write_project()
    train_here(capsys)
    edit('top: "score"\n', 'top: "score" param { lr_mult: 0 } param { lr_mult: 0 }\n')
    assert "changed `last`" in train_here(capsys, *MORE)
    before, after = (weights(f"out/run_iter_{at}.caffemodel") for at in (20, 30))
    np.testing.assert_array_equal(after["last", 0], before["last", 0])
    assert (after["first", 0] != before["first", 0]).any()


@pytest.mark.parametrize(
    ("policy", "rate"),
    [
        ({"lr_policy": '"multistep"', "stepvalue": "[15, 40]"}, 0.025),
        ({"lr_policy": '"multistep"', "stepvalue": "[1, 2, 3, 4]"}, 0.003125),
        ({"lr_policy": '"plateau"', "plateau_patience": 9}, 0.05),
    ],
)
def test_the_rate_follows_the_edited_schedule(capsys, policy, rate):
    write_project(lr_policy='"multistep"', stepvalue="[5, 10]", gamma=0.5)
    train_here(capsys)
    write_solver(gamma=0.5, **policy)
    train_here(capsys, *MORE)
    assert [e["lr"] for e in metrics() if "lr" in e and e["iter"] >= 20] == [rate] * 3


@pytest.fixture
def numbered():
    """Saves a snapshot after 60 records, of which each has its number as a label."""

    def save(numbers, name="data.npz"):
        np.savez(name, x=records(100)[0][numbers], y=np.float32(numbers))

    def start(count, middle=""):
        write_project(middle, source=IN_ORDER, test_iter=None, test_interval=None, snapshot=None)
        edit("num_output: 3", "num_output: 100")
        save(np.arange(count)), save(np.arange(count), "other.npz")
        solver = caffelike.get_solver("solver.prototxt")
        solver.step(15)
        solver.snapshot()

    def resume():
        solver = caffelike.get_solver("solver.prototxt")
        solver.restore("out/run_iter_15.solverstate")
        return solver

    return start, save, resume


@pytest.mark.parametrize(
    ("count", "numbers", "following"),
    [
        (50, np.arange(50), [10, 11, 12, 13]),
        (70, np.arange(90), [60, 61, 62, 63]),  # the first epoch only gets longer
        (70, np.arange(62), [60, 61, 0, 1]),
        (50, np.arange(70), None),
        (50, np.arange(20), None),
        (70, np.arange(70)[::-1], None),
        (70, np.arange(70) + 30, None),
    ],
    ids=["same", "longer", "shorter", "longer later", "shorter later", "reordered", "rewritten"],
)
def test_data_goes_on_where_it_was_or_starts_again_and_says_so(
    numbered, caplog, count, numbers, following
):
    start, save, resume = numbered
    start(count)
    save(numbers)
    assert labels_read(resume()) == (following or numbers[:4].tolist())
    assert ("`data` does not give the data" in caplog.text) == (following is None)


@pytest.mark.parametrize("batch", [3, 7])
def test_another_batch_size_goes_on_with_the_next_record(numbered, batch):
    start, _, resume = numbered
    start(50)
    edit("batch_size: 4", f"batch_size: {batch}")
    assert labels_read(resume()) == [*range(10, 10 + batch)]


@pytest.mark.parametrize("is_added", [False, True])
def test_paired_sources_start_again_together(numbered, is_added):
    start, save, resume = numbered
    other = """layer { name: "other" type: "ArrayData" top: "z"
                 array_data_param { source: "other.npz" key: "y" batch_size: 4 } }"""
    start(50, "#" if is_added else other)
    save(np.arange(50) + 50, "other.npz")
    if is_added:
        edit("#", other)
    solver = resume()
    assert labels_read(solver) == [0, 1, 2, 3]
    assert solver.net.blobs["z"].data.tolist() == [50, 51, 52, 53]


def test_the_best_score_on_other_test_data_does_not_count_and_its_snapshot_is_kept(capsys):
    write_project(snapshot_best="true", max_iter=21)
    train_here(capsys)
    best = Path("out/run_best.caffemodel").read_bytes()
    x, y = records()
    np.savez("data.npz", x=x, y=(y + 1) % 3)
    assert "the best accuracy is sought anew" in train_here(capsys, *MORE)
    assert read_solver_state(Path("out/run_best.solverstate")).iter == 30
    assert Path("out/run_earlier/1/run_best.caffemodel").read_bytes() == best


def test_a_layer_that_only_the_test_net_has_gets_its_weights_again(capsys):
    judge = """layer { name: "judge" type: "InnerProduct" bottom: "x" top: "verdict"
                       include { phase: TEST } inner_product_param { num_output: 1 } }"""
    write_project(judge)
    net = caffelike.Net("net.prototxt", caffelike.TEST)
    net.params["judge"][1].data[...] = 7
    net.save("given.caffemodel")
    train_here(capsys, "--weights", "given.caffemodel")
    train_here(capsys, *MORE, "--weights", "given.caffemodel")
    assert metrics()[-1]["outputs"]["verdict"] == [7] * 4
