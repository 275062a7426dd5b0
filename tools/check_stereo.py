"""Check configs/stereo against the results of its authors' weights for KITTI 2012.

FOLDER holds their param.t7 and bn_meanstd.t7, motorcycle.npz (left, right, disparity) and
expected.npz. They are not part of this project.
"""

from __future__ import annotations

import argparse
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

SCRIPT = Path(__file__).parents[1] / "configs" / "stereo" / "disparity.py"
DISPARITIES = 64


def report(what: str, value: float, limit: float) -> bool:
    print(f"{'ok  ' if value <= limit else 'FAIL'} {what}: {value:.2g} (at most {limit:g})")
    return value <= limit


def relative_error(got: np.ndarray, want: np.ndarray) -> float:
    return float(np.abs(got - want).max() / np.abs(want).max())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--crop-only", action="store_true", help="leave out the whole pair")
    args = parser.parse_args()
    stereo = SimpleNamespace(**runpy.run_path(str(SCRIPT)))
    net = stereo.load_net([args.folder / "param.t7", args.folder / "bn_meanstd.t7"])
    expected = np.load(args.folder / "expected.npz")
    left, right = stereo.features(net, expected["crop_left"], expected["crop_right"])
    scores = stereo.match_scores(left, right, DISPARITIES)
    passed = [
        report("error of the features", relative_error(left, expected["crop_left_features"]), 1e-4),
        report("error of the scores", relative_error(scores, expected["crop_scores"]), 1e-4),
    ]
    if not args.crop_only:
        pair = np.load(args.folder / "motorcycle.npz")
        best = stereo.disparity(net, pair["left"], pair["right"], DISPARITIES)
        known = np.isfinite(pair["disparity"])
        bad = 100 * np.mean(np.abs(best - pair["disparity"])[known] > 3)
        passed += [
            report(f"{bad:.2f} % bad pixels, off by", abs(bad - 12.30), 0.05),
            report("% of pixels that differ", 100 * np.mean(best != expected["disparity"]), 0.1),
        ]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
