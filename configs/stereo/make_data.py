"""Cut training patches from a stereo pair into stereo_patches.npz.

Without --pair it makes up a pair, and also writes it as left.png and right.png.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

RADIUS = 9  # nine 3x3 convolutions see 19x19 pixels
POSITIONS = 33


def texture(random: np.random.Generator, height: int, width: int) -> np.ndarray:
    coarse = Image.fromarray(random.integers(0, 256, (height // 3, width // 3), np.uint8))
    return np.array(coarse.resize((width, height), Image.Resampling.BICUBIC), np.float32)


def made_up_pair(random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Textured discs before a wall, seen by two noisy cameras, and the left view's disparity."""
    height, width = 192, 320
    rows, columns = np.mgrid[:height, :width]
    left, right, disparity = np.zeros((3, height, width), np.float32)
    for shift in range(4, 32, 5):  # from far to near
        row, column = random.uniform(0.15, 0.85, 2) * (height, width)
        radius = np.inf if shift == 4 else random.uniform(25, 45)
        surface = texture(random, height, width + shift)
        for image, moved in ((right, shift), (left, 0)):
            covered = np.hypot(rows - row, columns + moved - column) < radius
            image[covered] = surface[rows, columns + moved][covered]
        disparity[covered] = shift
    left, right = (np.clip(random.normal(image, 8), 0, 255).round() for image in (left, right))
    return left, right, disparity


def cut_patches(
    left: np.ndarray, right: np.ndarray, truth: np.ndarray, count: int, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """Left patches, strips of the right image that hold their matches, and where those lie."""
    if not left.shape == right.shape == truth.shape:
        raise SystemExit(f"the sizes differ: {left.shape}, {right.shape} and {truth.shape}")
    side = 2 * RADIUS + 1
    height, width = left.shape
    rows, columns = np.nonzero(np.isfinite(truth))
    position = random.integers(POSITIONS, size=len(rows))
    start = columns - truth[rows, columns].round().astype(int) - position - RADIUS
    top, first = rows - RADIUS, columns - RADIUS
    fits = (top >= 0) & (top + side <= height) & (first >= 0) & (first + side <= width)
    fits &= (start >= 0) & (start + side + POSITIONS - 1 <= width)
    if not fits.any():
        raise SystemExit("no pixel with a known disparity lies far enough from the edges")
    chosen = random.permutation(np.flatnonzero(fits))[:count]
    left, right = (((x - x.mean()) / x.std(ddof=1)).astype(np.float32) for x in (left, right))
    patches = sliding_window_view(left, (side, side))
    strips = sliding_window_view(right, (side, side + POSITIONS - 1))
    return {
        "left": patches[top[chosen], first[chosen], None],
        "right": strips[top[chosen], start[chosen], None],
        "position": position[chosen],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pair",
        nargs=3,
        metavar=("LEFT", "RIGHT", "TRUTH"),
        help="two rectified images, and the left one's disparity as .npy (NaN where unknown)",
    )
    parser.add_argument("--count", type=int, default=4000, help="how many patches to cut")
    parser.add_argument("--folder", type=Path, default=Path(), help="where to write")
    args = parser.parse_args()
    random = np.random.default_rng(0)
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.pair:
        left, right = (np.array(Image.open(name).convert("F")) for name in args.pair[:2])
        truth = np.load(args.pair[2])
    else:
        left, right, truth = made_up_pair(random)
        for name, image in (("left", left), ("right", right)):
            Image.fromarray(image.astype(np.uint8)).save(args.folder / f"{name}.png")
    path = args.folder / "stereo_patches.npz"
    np.savez(path, **cut_patches(left, right, truth, args.count, random))
    print(f"wrote {path}")


if __name__ == "__main__":
    main()
