"""The demo from a cold cache, and the recipe for all of Fashion-MNIST."""

from __future__ import annotations

import re
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import Setup, run

SOLVER = Path(__file__).parents[2] / "configs" / "fashion_mnist" / "solver.yaml"


def main(setup: Setup) -> None:
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "demo, first compilation included": ["demo"],
            "configs/fashion_mnist": ["train", f"--solver={SOLVER}", "--set=snapshot_prefix=run"],
        }
        for name, arguments in jobs.items():
            command = sys.executable, "-m", "caffelike", *arguments
            usage = run(*command, cwd=folder, CAFFELIKE_CACHE_DIR=folder)
            curve = re.findall(r"Test net output #\d+: accuracy = (\S+)", usage.output)
            print(f"{name}: {usage.seconds:.0f} s; test accuracy {', '.join(curve)}")
