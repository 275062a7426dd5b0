"""Write a picture of a rectified stereo pair's disparity. Near things are bright."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

import caffelike


def load_net(weights: Iterable[str | Path]) -> caffelike.Net:
    net = caffelike.Net(Path(__file__).with_name("deploy.yaml"), caffelike.TEST, keep=[])
    for path in weights:
        net.copy_from(path)
    return net


def normalized(image: np.ndarray) -> np.ndarray:
    return (image - image.mean()) / (image.std(ddof=1) or 1)


def features(net: caffelike.Net, left: np.ndarray, right: np.ndarray) -> list[np.ndarray]:
    """64 numbers per pixel of each normalized image, as (64, H, W)."""
    for name, image in (("left", left), ("right", right)):
        net.blobs[name].reshape(1, 1, *image.shape)
        net.blobs[name].data[...] = image
    outputs = net.forward()
    return [outputs["left_features"][0], outputs["right_features"][0]]


def match_scores(left: np.ndarray, right: np.ndarray, disparities: int) -> np.ndarray:
    """`scores[d, y, x]` compares the features at `x` on the left with those at `x - d`."""
    _, height, width = left.shape
    scores = np.zeros((disparities, height, width), np.float32)
    for d in range(min(disparities, width)):
        scores[d, :, d:] = np.einsum("cyx,cyx->yx", left[:, :, d:], right[:, :, : width - d])
    return scores


def disparity(
    net: caffelike.Net, left: np.ndarray, right: np.ndarray, disparities: int
) -> np.ndarray:
    return match_scores(*features(net, normalized(left), normalized(right)), disparities).argmax(0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("left")
    parser.add_argument("right")
    parser.add_argument(
        "--weights",
        required=True,
        help="a caffemodel, or a flat vector and its statistics as in param.t7,bn_meanvar.t7",
    )
    parser.add_argument("--disparities", type=int, default=64, help="how many shifts to try")
    parser.add_argument("--output", default="disparity.png")
    args = parser.parse_args()
    if args.disparities < 2:
        parser.error("--disparities must be at least 2")
    try:
        left, right = (np.array(Image.open(name).convert("L")) for name in (args.left, args.right))
        if left.shape != right.shape:
            raise SystemExit(f"the images differ in size: {left.shape} and {right.shape}")
        best = disparity(load_net(args.weights.split(",")), left, right, args.disparities)
        Image.fromarray((best * 255 // (args.disparities - 1)).astype(np.uint8)).save(args.output)
    except (caffelike.CaffelikeError, OSError) as error:
        raise SystemExit(str(error)) from None
    print(f"wrote {args.output}")


if __name__ == "__main__":
    main()
