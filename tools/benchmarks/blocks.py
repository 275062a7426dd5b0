"""How the time to read a config grows with its repeats."""

from __future__ import annotations

import tempfile
from pathlib import Path

from benchmarks.processes import Setup
from benchmarks.validate import best_of

from caffelike.config import load_net

NET = """
import: resnet
variables: {depth: 1}
layer:
  - {name: data, type: Input, input_param: {shape: {dim: [1, 8, 14, 14]}}}
  - {name: body, use: residual, with: {width: 8}, repeat: $depth}
"""


def main(setup: Setup | None = None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "net.yaml")).write_text(NET)
        before = None
        for depth in (10, 100, 1000):
            seconds = best_of(5, lambda depth=depth: load_net(path, variables={"depth": depth}))
            growth = f", {seconds / before:.1f} times as long" if before else ""
            print(f"{depth} residual blocks ({9 * depth + 1} layers): {seconds:.3f} s{growth}")
            before = seconds
