"""Cut the slice of Fashion-MNIST that `caffelike demo` trains on.

    python tools/cut_demo_data.py FOLDER

FOLDER holds the data set's four gzipped IDX files, as Debian's dataset-fashion-mnist installs them.
"""

import argparse
from pathlib import Path

import numpy as np

from caffelike.formats.arrays import ArrayFile

DEMO = Path(__file__).resolve().parents[1] / "caffelike" / "demo"
# The archive, the prefix of its source files, and how many of their first images fit in 3 MB.
PARTS = (("train.npz", "train", 5600), ("test.npz", "t10k", 1000))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    for name, prefix, count in PARTS:
        images = ArrayFile(folder / f"{prefix}-images-idx3-ubyte.gz").load()
        labels = ArrayFile(folder / f"{prefix}-labels-idx1-ubyte.gz").load()
        np.savez_compressed(DEMO / name, data=images[:count], label=labels[:count])
        print(f"{name}: {count} images, {(DEMO / name).stat().st_size} bytes")


if __name__ == "__main__":
    main()
