"""Render balls on a foggy plain into depth_scenes/train and depth_scenes/test.

Each has images/N.png beside depths/N.png, which holds millimetres in 16 bits. Like a real sensor's,
the depth has holes, where it is 0: the sky, and a blind spot.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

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


def write_scenes(folder: Path, count: int, seed: int) -> None:
    random = np.random.default_rng(seed)
    for kind in ("images", "depths"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for index in range(count):
        colours, metres = render(random)
        millimetres = np.where(metres < 30, 1000 * metres, 0).astype(np.uint16)
        row, column = random.integers(HEIGHT - 6), random.integers(WIDTH - 10)
        millimetres[row : row + 6, column : column + 10] = 0
        Image.fromarray((255 * colours).astype(np.uint8)).save(folder / "images" / f"{index}.png")
        Image.fromarray(millimetres).save(folder / "depths" / f"{index}.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000, help="how many scenes to train on")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to write")
    args = parser.parse_args()
    for seed, (part, count) in enumerate({"train": args.count, "test": 32}.items()):
        write_scenes(args.folder / "depth_scenes" / part, count, seed)
        print(f"wrote {count} scenes into {args.folder / 'depth_scenes' / part}")


if __name__ == "__main__":
    main()
