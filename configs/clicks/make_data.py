"""Make up a log of adverts shown and clicked, as clicks_train.npz and clicks_test.npz.

Each feature, such as "site=17", is hashed to one of a million keys.
"""

from __future__ import annotations

import argparse
import zlib
from pathlib import Path

import numpy as np

KEYS = 1_000_000  # `input_dim` in net.yaml
FIELDS = {"user": 200_000, "advert": 20_000, "site": 2_000, "word": 50_000, "city": 500, "hour": 24}


def impressions(count: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    keys, appeal = [], np.zeros(count)
    for field, choices in FIELDS.items():
        picked = (random.zipf(1.3, count) - 1) % choices  # a few are common, and most are rare
        appeal += random.normal(0, 1, choices)[picked]
        keys.append([zlib.crc32(f"{field}={choice}".encode()) % KEYS for choice in picked])
    return {
        "keys": np.column_stack(keys).astype(np.int32),
        "values": np.ones((count, len(FIELDS)), np.float32),
        "sizes": np.full(count, len(FIELDS), np.int32),
        "clicked": (random.logistic(appeal - np.median(appeal)) > 0).astype(np.uint8),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=128_000, help="how many rows to train on")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to write")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    log = impressions(args.count + 5120, np.random.default_rng(0))
    for name, rows in (
        ("clicks_train", slice(args.count)),
        ("clicks_test", slice(args.count, None)),
    ):
        np.savez(args.folder / f"{name}.npz", **{key: array[rows] for key, array in log.items()})
        print(f"wrote {args.folder / name}.npz")


if __name__ == "__main__":
    main()
