"""Two real ranks."""

import os
import re
import shutil
import signal
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pytest

from caffelike.cli.commands import train
from caffelike.engines.threads import usable_cpus
from caffelike.formats.solver_state import read_solver_state
from tests.solvers.project import (
    ARRAYS,
    COMMAND,
    TRAIN,
    assert_all_load,
    assert_same_weights,
    finish,
    metrics,
    records,
    saved,
    start,
    train_here,
    wait_for,
    weights,
    write_project,
)

MPIEXEC = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
TWO_RANKS = {"launcher": [MPIEXEC, "-n", "2"]}
NO_TESTS = {"test_iter": None, "test_interval": None}
SPARSE = """
layer { name: "table" type: "Embed" bottom: "y" top: "row"
        embed_param { input_dim: 9 num_output: 8 sparse_update: true
                      weight_filler { type: "gaussian" std: 0.1 } } }
layer { name: "add" type: "Eltwise" bottom: "hidden" bottom: "row" top: "both" }
layer { name: "mix" type: "SoftmaxWithLoss" bottom: "both" bottom: "y" top: "mix" }
"""


def train_on_two(*arguments, **options):
    status, log = finish(start(*arguments, **TWO_RANKS, **options))
    assert status == 0, log
    return log


def test_two_ranks_match_one_process_at_twice_the_batch(capsys):
    settings = {"clip_gradients": 1, "weight_decay": 0.01, "iter_size": 2} | NO_TESTS
    write_project(SPARSE, batch=1, **settings)
    unlimited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    log = train_on_two(env=unlimited)
    assert log.count("Optimization Done") == 1
    assert f"with {max(1, usable_cpus() // 2)} thread(s)" in log
    write_project(SPARSE, batch=2, snapshot_prefix='"one"', **settings)
    train_here(capsys)
    together = weights("out/run_iter_20.caffemodel")
    for key, values in weights("one_iter_20.caffemodel").items():
        np.testing.assert_allclose(together[key], values, rtol=0, atol=1e-5)
    for two, one in zip(metrics(), metrics("one"), strict=True):
        assert two["outputs"] == pytest.approx(one["outputs"], abs=1e-5)


def test_two_ranks_share_an_epoch_and_test_the_whole_set(capsys):
    epochs = {"max_iter": None, "epochs": 2, "test_interval_epochs": 1} | NO_TESTS
    write_project("", batch=3, **epochs)
    assert train_on_two().count("Trained for 17 iterations") == 1
    write_project("", batch=6, snapshot_prefix='"one"', **epochs)
    train_here(capsys)
    for two, one in zip(metrics(), metrics("one"), strict=True):
        assert two["epoch"] == one["epoch"]
        assert two["outputs"] == pytest.approx(one["outputs"], abs=1e-5)


def test_a_signal_stops_both_ranks_and_the_run_resumes_exactly():
    write_project(max_iter=10**8, snapshot=None, snapshot_best="true")
    process = start(**TWO_RANKS)
    line = wait_for(process, "Iteration 10, loss")
    os.kill(int(line.split()[2]), signal.SIGTERM)  # rank 0 alone
    assert finish(process)[0] == 0
    end = saved()[-1] + 10
    train_on_two("--resume", "--set", f"max_iter={end}")
    train_on_two("--set", "snapshot_prefix=unbroken", "--set", f"max_iter={end}")
    assert_same_weights(f"out/run_iter_{end}.caffemodel", f"unbroken_iter_{end}.caffemodel")
    assert_same_weights("out/run_best.caffemodel", "unbroken_best.caffemodel")
    assert metrics() == metrics("unbroken")


def test_a_bad_label_on_rank_1_saves_and_stops_all_with_its_message(capsys):
    write_project(source=ARRAYS.replace("shuffle: true", ""), **NO_TESTS)
    x, y = records()
    y[29] = 77
    np.savez("data.npz", x=x, y=y)
    status, log = finish(start(**TWO_RANKS))
    assert status == 1
    assert len(re.findall(r"error\[.*77", log)) == 1
    assert saved() == [3]
    assert_all_load()
    np.savez("data.npz", x=x, y=records()[1])
    assert "of 2 worker(s) and this run has 1" in train_here(capsys, "--resume")


def test_several_gpus_start_a_rank_each(capsys, monkeypatch):
    started = []

    def replace_process(program, arguments):
        started.extend(arguments)
        sys.exit(0)

    monkeypatch.setattr(train, "device_count", lambda: 3)
    monkeypatch.setattr(train, "create_engine", lambda name, device: None)
    monkeypatch.setattr(os, "execv", replace_process)
    monkeypatch.setattr(sys, "argv", ["caffelike", *TRAIN, "-gpu", "all"])
    train_here(capsys, "-gpu", "all")
    assert started == [MPIEXEC, "-n", "3", *COMMAND, *TRAIN, "-gpu", "all"]


def test_an_exception_in_a_layer_of_rank_1_stops_all():
    Path("faulty.py").write_text(
        "import caffelike\n"
        "from mpi4py import MPI\n"
        "class Faulty(caffelike.Layer):\n"
        "    def forward(self, bottom, top):\n"
        "        assert MPI.COMM_WORLD.rank == 0, 'only the first may pass'\n"
    )
    settings = 'python_param { module: "faulty" layer: "Faulty" }'
    write_project(f'layer {{ name: "f" type: "Python" bottom: "x" {settings} }}')
    status, log = finish(start(**TWO_RANKS))
    assert status == 1
    assert "worker 1 failed" in log
    assert "AssertionError: only the first may pass" in log


def test_a_change_that_only_one_rank_sees_starts_the_data_again_for_all():
    write_project(source=ARRAYS.replace("shuffle: true", ""), max_iter=2, **NO_TESTS)
    train_on_two()
    x, y = records()
    x[13] = 0  # in rank 1's second batch
    np.savez("data.npz", x=x, y=y)
    assert "starts again from the beginning" in train_on_two("--resume", "--set", "max_iter=3")
    workers = read_solver_state(Path("out/run_iter_3.solverstate")).resume["workers"]
    assert [worker["layers"]["data"]["position"] for worker in workers] == [8, 8]
