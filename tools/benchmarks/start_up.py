"""Whole processes, with a warm cache of kernels and with an empty one."""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path

from benchmarks.processes import SOLVER, Setup, run

INFER = "import sys, caffelike; caffelike.Net(sys.argv[1], caffelike.TEST).forward()"
TRAIN = "import caffelike; caffelike.get_solver('solver.prototxt').step(1)"


def main(setup: Setup) -> None:
    lenet = setup.speed / "nets" / "lenet.prototxt"
    warm = min(run(sys.executable, "-c", INFER, lenet).seconds for _ in range(6))
    print(f"lenet, Net and first forward with a warm cache: {warm:.2f} s")
    for net in sorted(setup.speed.glob("nets/*.prototxt")):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "solver.prototxt").write_text(f'{SOLVER} net: "{net}"')
            place = {"cwd": folder, "CAFFELIKE_CACHE_DIR": folder}
            cold, warm = (run(sys.executable, "-c", TRAIN, **place).seconds for _ in range(2))
        print(f"{net.stem}: first step in {warm:.1f} s; a cold cache adds {cold - warm:.1f} s")
