"""Reproduces the figures of docs/performance.md. Run nothing else meanwhile.

python tools/benchmark.py --peers PYTHON --speed FOLDER [--caffe PYTHON] [SECTION ...]
"""

import argparse
import compileall
import multiprocessing
from pathlib import Path

from benchmarks import (
    blocks,
    data,
    extensions,
    fast_layers,
    memory,
    mpi,
    pictures,
    recipes,
    scaling,
    start_up,
    validate,
    windows,
)
from benchmarks.processes import Setup, compare

import caffelike

SECTIONS = {
    "train": lambda setup: compare(setup, "train"),
    "infer": lambda setup: compare(setup, "infer"),
    "scaling": scaling.main,
    "memory": memory.main,
    "windows": windows.main,
    "start-up": start_up.main,
    # Its file also runs in the peers' Python, which cannot import `Setup`.
    "extensions": lambda setup: extensions.main(setup.peers),
    "fast-layers": fast_layers.main,
    "data": data.main,
    "pictures": pictures.main,
    "mpi": mpi.main,
    "validate": validate.main,
    "blocks": blocks.main,
    "fashion-mnist": recipes.main,
}


def _run(name: str, setup: Setup) -> None:
    SECTIONS[name](setup)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--peers", required=True, help="a python with torch, onnx and onnxruntime")
    parser.add_argument("--speed", required=True, type=Path, help="has compare.py and nets/")
    parser.add_argument("--caffe", help="a python that can import Caffe itself")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {', '.join(unknown)}")
    compileall.compile_dir(Path(caffelike.__file__).parent, quiet=1)  # as pip does
    setup = Setup(args.peers, args.speed.resolve(), args.caffe)
    for name in args.sections or SECTIONS:
        print(f"\n## {name}", flush=True)
        # In a process of its own, so that it inherits no heap or threads from the one before.
        section = multiprocessing.get_context("spawn").Process(target=_run, args=(name, setup))
        section.start()
        section.join()
        if section.exitcode:
            raise SystemExit(f"the section {name} failed")


if __name__ == "__main__":
    main()
