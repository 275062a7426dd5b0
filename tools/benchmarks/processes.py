"""What the sections share: the nets, timing in turns, and whole processes."""

from __future__ import annotations

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

import caffelike
from caffelike.engines import create_engine

SOLVER = 'base_lr: 1e-5 momentum: 0.9 weight_decay: 5e-4 lr_policy: "fixed" solver_mode: CPU '


@dataclass(frozen=True)
class Setup:
    peers: str
    speed: Path
    caffe: str | None

    def net(self, name: str, batch: int | None = None) -> str:
        text = (self.speed / "nets" / f"{name}.prototxt").read_text()
        return re.sub(r"(dim: \[?)\d+", rf"\g<1>{batch}", text) if batch else text


class Usage(NamedTuple):
    seconds: float
    output: str


def run(*command: str | Path, cwd: str | None = None, feed: str = "", **environment: str) -> Usage:
    streams = {"input": feed, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    start = time.perf_counter()
    process = subprocess.run(command, cwd=cwd, env=os.environ | environment, **streams)
    if process.returncode:
        raise SystemExit(process.stdout)
    return Usage(time.perf_counter() - start, process.stdout)


def compare(setup: Setup, job: str) -> None:
    caffe = ["--caffe", setup.caffe] if setup.caffe and job == "train" else []
    command = [sys.executable, setup.speed / "compare.py", job, "--peers", setup.peers, *caffe]
    subprocess.run(command, check=True)


def training_step(
    net: str, threads: int | None = None, edit: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> Callable[[], None]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "solver.prototxt")
        path.write_text(f"{SOLVER} net_param {{\n{net}\n}}")
        solver = caffelike.get_solver(path, engine=create_engine("cpu", threads=threads))
    data = solver.net.blobs["data"]
    images = edit(np.random.default_rng(0).standard_normal(data.shape, np.float32))

    def step() -> None:
        data.data[...] = images
        solver.step(1)

    step()
    return step


def best_in_turns(steps: Sequence[Callable[[], None]], rounds: int = 5) -> list[float]:
    """The shortest time of each step, over bursts that take turns."""
    best = [float("inf")] * len(steps)
    for _ in range(rounds):
        for index, step in enumerate(steps):
            end = time.perf_counter() + 0.3
            while (start := time.perf_counter()) < end:
                step()
                best[index] = min(best[index], time.perf_counter() - start)
    return best
