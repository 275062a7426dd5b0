"""Solvers that count in epochs, and tests of the whole set. The project has 50 records."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

import caffelike
from caffelike.solvers.metrics import read_events
from tests.solvers.project import (
    TRAIN,
    assert_same_weights,
    metrics,
    records,
    run_here,
    saved,
    train_here,
    weights,
    write_project,
)

STORED = Path(__file__).parent / "stored"
NO_ITERATIONS = dict.fromkeys(("max_iter", "test_iter", "test_interval", "snapshot"))
EPOCHS = NO_ITERATIONS | {"epochs": 3, "test_interval_epochs": 1, "snapshot_epochs": 1}
COSINE = {"lr_policy": '"cosine"', "warmup_epochs": 0.5, "display": 1}


def events(kind):
    return [event for event in metrics() if event["event"] == kind]


@pytest.mark.parametrize(("iter_size", "ends"), [(1, [13, 25, 38]), (3, [5, 9, 13])])
def test_an_epoch_ends_once_all_its_records_have_been_seen(capsys, iter_size, ends):
    write_project(**EPOCHS, iter_size=iter_size)
    assert not caffelike.validate("solver.prototxt")
    train_here(capsys)
    assert saved() == ends
    assert [event["iter"] for event in events("test")] == [0, *ends]
    assert events("test")[-1]["epoch"] == pytest.approx(ends[-1] * 4 * iter_size / 50)


@pytest.mark.parametrize(
    ("in_epochs", "in_iterations"),
    [
        ({"lr_policy": '"cosine"', "warmup_epochs": 0.3}, {"warmup_iter": 3}),
        ({"lr_policy": '"poly"', "power": 2, "warmup_epochs": 1}, {"warmup_iter": 10}),
        ({"lr_policy": '"step"', "gamma": 0.5, "stepsize_epochs": 0.7}, {"stepsize": 7}),
        ({"lr_policy": '"sigmoid"', "gamma": -0.5, "stepsize_epochs": 1}, {"stepsize": 10}),
        (
            {"lr_policy": '"multistep"', "gamma": 0.5, "stepvalue_epochs": [1, 2.5]},
            {"stepvalue": [10, 25]},
        ),
    ],
)
def test_a_schedule_in_epochs_is_its_equal_in_iterations(capsys, in_epochs, in_iterations):
    write_project(batch=5, **EPOCHS, **in_epochs)
    assert not caffelike.validate("solver.prototxt")
    train_here(capsys)
    common = {key: value for key, value in in_epochs.items() if "epochs" not in key}
    write_project(batch=5, max_iter=30, snapshot_prefix='"plain/run"', **common, **in_iterations)
    train_here(capsys)
    assert_same_weights("out/run_iter_30.caffemodel", "plain/run_iter_30.caffemodel")


@pytest.mark.parametrize("batch", [7, 64])
def test_each_record_is_tested_once_whatever_the_batch_size(capsys, batch):
    write_project(middle="", batch=batch, **EPOCHS)
    train_here(capsys)
    (x, y), file = records(), f"out/run_iter_{saved()[-1]}.caffemodel"
    w = weights(file)
    scores = np.maximum(x @ w["first", 0].T + w["first", 1], 0) @ w["last", 0].T + w["last", 1]
    losses = np.log(np.exp(scores).sum(1)) - scores[range(50), y.astype(int)]
    want = {"accuracy": np.mean(scores.argmax(1) == y), "loss": losses.mean()}
    assert events("test")[-1]["outputs"] == pytest.approx(want, rel=1e-5)
    test = "test", "--model", "net.prototxt", "--weights", file, "--engine", "numpy"
    log = run_here(capsys, *test, "--iterations", "all")[1]
    assert f"] accuracy = {want['accuracy']:g}\n" in log
    assert "These scores count" not in log
    words = {7: "only 7 of the 50 records of `data`", 64: "14 of the 50 records of `data` twice"}
    assert words[batch] in run_here(capsys, *test, "--iterations", "1")[1]


def test_a_run_in_epochs_resumes_exactly(capsys):
    write_project(**EPOCHS, **COSINE, snapshot_best="true")
    train_here(capsys)
    unbroken = metrics()
    shutil.copy("out/run_iter_38.caffemodel", "unbroken.caffemodel")
    train_here(capsys, "--snapshot", "out/run_iter_13.solverstate")
    assert_same_weights("out/run_iter_38.caffemodel", "unbroken.caffemodel")
    assert metrics() == unbroken


def test_resuming_with_other_batches_goes_on_from_the_same_epoch(capsys):
    """The stored files are those of `write_project(batch=5, **EPOCHS, **COSINE)`."""
    write_project(batch=5, iter_size=2, **EPOCHS, **COSINE)
    train_here(capsys, "--snapshot", str(STORED / "v2_epochs_iter_10.solverstate"))
    assert saved() == [15, 20]
    before = {
        e["epoch"]: e.get("lr") for e in read_events(STORED / "v2_metrics.jsonl") if "lr" in e
    }
    assert [event["epoch"] for event in events("train")] == pytest.approx(np.linspace(1, 3, 11))
    for event in events("train"):
        want = 0.05 * (1 + math.cos(math.pi * (event["epoch"] - 0.5) / 2.5)) / 2
        assert event["lr"] == pytest.approx(want, abs=2e-3)  # the warm-up's end is rounded up
        assert before[event["epoch"]] == pytest.approx(want, abs=1e-7)


def test_a_setting_on_the_command_line_replaces_that_in_the_other_unit(capsys):
    write_project(**EPOCHS)
    train_here(capsys, "--set", "max_iter=3")
    assert (saved(), [event["iter"] for event in events("test")]) == ([3], [0, 3])
    write_project(snapshot=None, snapshot_prefix='"other/run"')
    train_here(capsys, "--set", "epochs=1")
    assert saved("other/run") == [13]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"max_iter": 5}, "both `max_iter` and `epochs`"),
        ({"epochs": -1}, "`epochs` must be at least 0"),
        ({"warmup_epochs": "nan"}, "must be a finite number"),
        ({"warmup_epochs": 4}, "outlasts `epochs`"),
        ({"lr_policy": '"step"', "gamma": 0.1, "stepsize_epochs": 4}, "the rate never drops"),
        ({"lr_policy": '"step"', "stepsize_epochs": 1}, "falls to zero at its first drop"),
        ({"stepvalue_epochs": 1}, "`stepvalue_epochs` has no effect"),
        ({"net": None, "train_net": '"net.prototxt"'}, "no net to test"),
        ({"test_iter": 12}, "a test sees only 48 of the 50 records"),
    ],
)
def test_validate_knows_epochs(settings, words):
    write_project(**EPOCHS | settings)
    assert any(words in finding.message for finding in caffelike.validate("solver.prototxt"))


def test_data_that_cannot_be_counted_has_no_epochs(capsys):
    dummy = 'type: "DummyData" dummy_data_param { shape { dim: [4, 5] } shape { dim: 4 } }'
    write_project(source=dummy, **EPOCHS)
    [error] = caffelike.validate("solver.prototxt")
    assert (error.code, error.line) == ("uncounted-data", 3)
    status, log = run_here(capsys, *TRAIN)
    assert status == 1
    assert "know their number of records" in log


def test_paired_sources_must_go_in_step():
    other = 'type: "ArrayData" array_data_param { source: "more.npz" batch_size: 4 }'
    np.savez("more.npz", z=np.zeros(49))
    write_project(f'layer {{ name: "more" top: "z" {other} }}', **EPOCHS)
    assert "has 49 records in batches of 4" in caffelike.validate("solver.prototxt")[0].message


def test_the_final_weights_are_tested_and_summed_up(capsys):
    write_project(max_iter=25, snapshot_best="true")
    with pytest.raises(SystemExit):
        caffelike.cli.main(TRAIN)
    said = capsys.readouterr().out
    assert [event["iter"] for event in events("test")] == [0, 10, 20, 25]
    best = max(events("test"), key=lambda event: event["outputs"]["accuracy"])
    assert (
        f"est test (iteration {best['iter']}): accuracy = {best['outputs']['accuracy']:g}" in said
    )
    assert "a test counts only 8 of the 50 records" in said
    assert "Final weights: out/run_iter_25.caffemodel" in said
    assert "test --model net.prototxt --weights out/run_best.caffemodel --iterations all" in said


@pytest.mark.parametrize(("watched", "choose"), [(None, min), ("rmse", min), ("r2", max)])
def test_the_monitor_knows_which_way_a_metric_is_better(watched, choose):
    fit = """layer { name: "one" type: "InnerProduct" bottom: "hidden" top: "one"
                     inner_product_param { num_output: 1 } }
        layer { name: "gap" type: "EuclideanLoss" bottom: ["one", "y"] top: "gap" }
        layer { name: "fit" type: "RegressionMetrics" bottom: ["one", "y"] top: ["rmse", "r2"] }"""
    write_project(fit, **EPOCHS, snapshot_best="true", monitor=watched and f'"{watched}"')
    solver = caffelike.get_solver("solver.prototxt", engine="numpy")
    solver.solve()
    assert (solver.iter, solver.max_iter, solver.epoch) == (38, 38, 3.04)
    best = choose(events("test"), key=lambda event: event["outputs"][watched or "rmse"])
    assert best["iter"] > 0
    assert_same_weights("out/run_best.caffemodel", f"out/run_iter_{best['iter']}.caffemodel")


def test_the_extra_final_test_leaves_a_longer_run_as_it_was():
    plateau = {"lr_policy": '"plateau"', "gamma": 0.5, "plateau_patience": 1, "min_delta": 1}
    runs = []
    for ends in ([40], [25, 40]):
        write_project(display=None, snapshot=None, **plateau)
        solver, seen = caffelike.get_solver("solver.prototxt", engine="numpy"), []
        solver.add_listener(seen.append)
        for solver.param.max_iter in ends:
            solver.solve()
        runs.append({event["iter"]: event["outputs"] for event in seen if "net" in event})
    assert runs[1].pop(25)
    assert runs[0] == runs[1]


def test_a_test_net_that_was_never_meant_to_run_does_not_fail_the_training(capsys):
    unfed = """layer { name: "m" type: "MemoryData" top: ["a", "b"] include { phase: TEST }
        memory_data_param { batch_size: 1 channels: 1 height: 1 width: 1 } }"""
    write_project(unfed, test_interval=10**8, test_initialization="false")
    assert "The final weights could not be tested" in train_here(capsys)


def test_another_test_set_is_noticed_on_resuming(capsys):
    def write_with_test_set(count):
        write_project(**EPOCHS, snapshot_best="true", test_net='"test.prototxt"')
        Path("test.prototxt").write_text(Path("net.prototxt").read_text().replace("data.", "test."))
        x, y = records(count)
        np.savez("test.npz", x=x, y=y)

    write_with_test_set(20)
    train_here(capsys, "--set", "epochs=1")
    assert "sought anew" not in train_here(capsys, "--resume", "--set", "epochs=2")
    write_with_test_set(21)
    assert "sought anew" in train_here(capsys, "--resume")


def test_a_net_that_needs_full_batches_is_told_of_the_last_one(capsys):
    fixed = """layer { name: "fix" type: "Reshape" bottom: "hidden" top: "fixed"
                       reshape_param { shape { dim: [4, 8] } } }"""
    write_project(fixed, **EPOCHS)
    status, log = run_here(capsys, *TRAIN)
    assert status == 1
    assert "the last batch of a whole set is smaller, with 2" in log


def test_runs_in_epochs_are_plotted_over_them(capsys):
    for version, axis in (("v2", "epoch"), ("v1", "iteration")):
        files = str(STORED / "v2_metrics.jsonl"), str(STORED / f"{version}_metrics.jsonl")
        assert run_here(capsys, "plot", *files, "-o", "curves.svg")[0] == 0
        assert f">{axis}</text>" in Path("curves.svg").read_text()
