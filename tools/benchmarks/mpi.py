"""Images per second of one and of two one-thread MPI ranks, training CIFAR-10's "full" net."""

from __future__ import annotations

import json
import shutil
import statistics
import sys
import sysconfig
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
from benchmarks.processes import Setup, run

BATCH, WINDOW, WINDOWS, ROUNDS = 100, 10, 6, 9


def _net() -> str:
    def layer(kind: str, bottom: str, top: str, settings: str = "") -> str:
        name = f"{kind}_{top}"
        return (
            f'layer {{ name: "{name}" type: "{kind}" bottom: "{bottom}" top: "{top}" {settings} }}'
        )

    def convolution(bottom: str, top: str, outputs: int) -> str:
        shape = f'num_output: {outputs} kernel_size: 5 pad: 2 weight_filler {{ type: "msra" }}'
        return layer("Convolution", bottom, top, f"convolution_param {{ {shape} }}")

    def pooling(bottom: str, top: str, method: str) -> str:
        window = f"pool: {method} kernel_size: 3 stride: 2"
        return layer("Pooling", bottom, top, f"pooling_param {{ {window} }}")

    lrn = "lrn_param { local_size: 3 alpha: 0.0001 beta: 0.75 norm_region: WITHIN_CHANNEL }"
    classes = 'inner_product_param { num_output: 10 weight_filler { type: "xavier" } }'
    source = f'array_data_param {{ source: "data.npz" batch_size: {BATCH} shuffle: true }}'
    layers = [
        f'layer {{ name: "data" type: "ArrayData" top: "data" top: "label" {source} }}',
        convolution("data", "conv1", 32),
        pooling("conv1", "pool1", "MAX"),
        layer("ReLU", "pool1", "pool1"),
        layer("LRN", "pool1", "norm1", lrn),
        convolution("norm1", "conv2", 32),
        layer("ReLU", "conv2", "conv2"),
        pooling("conv2", "pool2", "AVE"),
        layer("LRN", "pool2", "norm2", lrn),
        convolution("norm2", "conv3", 64),
        layer("ReLU", "conv3", "conv3"),
        pooling("conv3", "pool3", "AVE"),
        layer("InnerProduct", "pool3", "score", classes),
        layer("SoftmaxWithLoss", "score", "loss", 'bottom: "label"'),
    ]
    return "\n".join(layers)


def _write_project(folder: Path) -> None:
    random = np.random.default_rng(0)
    images = random.standard_normal((1000, 3, 32, 32), np.float32)
    np.savez(folder / "data.npz", data=images, label=random.integers(10, size=len(images)))
    (folder / "net.prototxt").write_text(_net())
    (folder / "solver.prototxt").write_text(
        'net: "net.prototxt" base_lr: 0.001 momentum: 0.9 weight_decay: 0.004 lr_policy: "fixed" '
        f"max_iter: {WINDOW * WINDOWS + 1} display: {WINDOW} solver_mode: CPU "
        'snapshot_prefix: "run" snapshot_after_train: false random_seed: 1'
    )


def _images_per_second(folder: Path, mpiexec: str, ranks: int) -> float:
    """From the times in the metrics file, without the first window, which warms up."""
    train = ["-m", "caffelike", "train", "--solver", "solver.prototxt", "--threads", "1"]
    run(mpiexec, "-n", str(ranks), sys.executable, *train, cwd=str(folder))
    lines = (folder / "run_metrics.jsonl").read_text().splitlines()
    times = [json.loads(line)["time"] for line in lines[1:]]
    return ranks * BATCH * WINDOW / statistics.median(b - a for a, b in pairwise(times))


def main(setup: Setup) -> None:
    mpiexec = shutil.which("mpiexec", path=sysconfig.get_path("scripts")) or shutil.which("mpiexec")
    if mpiexec is None:
        print("MPI: not measured, as there is no mpiexec (`pip install mpi4py mpich`)")
        return
    with tempfile.TemporaryDirectory() as name:
        _write_project(Path(name))
        rounds = [
            [_images_per_second(Path(name), mpiexec, ranks) for ranks in (1, 2)]
            for _ in range(ROUNDS)
        ]
    one, two = map(statistics.median, zip(*rounds, strict=True))
    print(f"cifar10_full, batch {BATCH} and one thread per rank, median of {ROUNDS} rounds")
    print(f"  1 rank:  {one:7.0f} images/s")
    print(f"  2 ranks: {two:7.0f} images/s ({two / one:.2f}x)")
