"""Render balls on a foggy plain into depth_train.npz and depth_test.npz.

Like a real sensor's, the truth has holes, where it is NaN and the mask is 0: the sky, and a blind
spot. Each scene's depth is in a unit of its own, which the loss does not mind.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

HEIGHT, WIDTH = 48, 64
FOG = np.array([0.75, 0.82, 0.92])
SUN = np.array([-0.5, 0.7, -0.5])


def render(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Colours (H, W, 3) and depth, from a camera at the origin that looks along z, with y up."""
    rows, columns = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    horizon, altitude = random.uniform(6, 16), random.uniform(1.2, 2)
    rays = np.dstack([columns - WIDTH / 2, horizon - rows, np.full_like(rows, WIDTH)]) / WIDTH
    depth = altitude / np.maximum(-rays[..., 1], 1e-3)
    tiles = (np.floor(rays[..., 0] * depth) + np.floor(depth)) % 2
    colour = random.uniform(0.2, 0.6, 3) * (0.8 + 0.2 * tiles[..., None])
    for _ in range(random.integers(3, 7)):
        radius, distance = random.uniform(0.4, 0.9), random.uniform(3, 11)
        centre = np.array([random.uniform(-0.45, 0.45) * distance, radius - altitude, distance])
        along, length = rays @ centre, (rays * rays).sum(-1)
        discriminant = along**2 - length * (centre @ centre - radius**2)
        reach = (along - np.sqrt(np.abs(discriminant))) / length
        hit = (discriminant > 0) & (reach < depth)
        light = 0.35 + 0.65 * np.maximum((rays * reach[..., None] - centre) @ SUN / radius, 0)
        colour[hit], depth[hit] = light[hit, None] * random.uniform(0.1, 1, 3), reach[hit]
    clearness = np.exp(-depth / 14)[..., None]
    return clearness * colour + (1 - clearness) * FOG, depth


def scenes(count: int, seed: int) -> dict[str, np.ndarray]:
    random = np.random.default_rng(seed)
    colours, depths = map(np.array, zip(*(render(random) for _ in range(count)), strict=True))
    mask = depths < 30
    for known in mask:
        row, column = random.integers(HEIGHT - 6), random.integers(WIDTH - 10)
        known[row : row + 6, column : column + 10] = False
    log_depth = np.log(depths) + random.normal(0, 1, (count, 1, 1))
    return {
        "image": (255 * colours).astype(np.uint8).transpose(0, 3, 1, 2).copy(),
        "log_depth": np.where(mask, log_depth, np.nan).astype(np.float32)[:, None],
        "mask": mask.astype(np.uint8)[:, None],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="how many scenes to train on")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to write")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for seed, (name, count) in enumerate({"depth_train": args.count, "depth_test": 32}.items()):
        np.savez(args.folder / f"{name}.npz", **scenes(count, seed))
        print(f"wrote {args.folder / name}.npz")


if __name__ == "__main__":
    main()
