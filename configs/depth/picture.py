"""Write a picture of test scenes: rows of input, true depth and predicted depth.

Near things are bright, and holes in the truth are dark red.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from PIL import Image

import caffelike

HOLE = (90, 0, 0)


def panels(image: np.ndarray, truth: np.ndarray, prediction: np.ndarray) -> np.ndarray:
    # The loss leaves the unit open, so the prediction is shown in that of the truth.
    prediction = prediction + np.nanmean(truth - prediction)
    near, far = np.nanmin(truth), np.nanmax(truth)
    grey = 255 * (far - np.vstack([truth, prediction]))[..., None] / (far - near)
    colours = image.transpose(1, 2, 0) * 64 + 128  # undoes the net's `transform_param`
    return np.vstack([colours, np.where(np.isnan(grey), HOLE, grey)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default="depth_iter_1000.caffemodel")
    parser.add_argument("--output", default="depth.png")
    args = parser.parse_args()
    try:
        net = caffelike.Net(Path(__file__).with_name("net.prototxt"), caffelike.TEST)
        net.copy_from(args.weights)
        loss = net.forward()["loss"]
    except caffelike.CaffelikeError as error:
        raise SystemExit(str(error)) from None
    images, truths, predictions = (net.blobs[n].data for n in ("image", "log_depth", "prediction"))
    sheet = np.hstack(list(map(panels, images, truths[:, 0], predictions[:, 0])))
    enlarged = sheet.clip(0, 255).astype(np.uint8).repeat(2, axis=0).repeat(2, axis=1)
    Image.fromarray(enlarged).save(args.output)
    print(f"wrote {args.output}; the loss on these scenes is {loss:.4f}")


if __name__ == "__main__":
    main()
