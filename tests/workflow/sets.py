"""Tiny sets for each task, as their owners would keep them, and a way to run the commands."""

import csv
import json
from pathlib import Path

import numpy as np
from PIL import Image

from caffelike.cli import main

CLASSES = ["blue", "green", "red"]
LABELS = [0, 1, 2]


def save(pixels, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def classify(folder, random, count=24, classes=CLASSES):
    for index in range(count):
        k = index % len(classes)
        pixels = random.integers(200, size=(*random.integers(7, 30, 2), 3), dtype=np.uint8)
        pixels[..., 2 - k % 3] += random.integers(50, dtype=np.uint8)
        save(pixels, f"{folder}/{classes[k]}/{index}.{('png', 'jpg')[index % 2]}")


def _blocks(random):
    """A map of 0, 1 and 2, and a noisy picture of it."""
    cell = random.integers(3, 8, 2)
    classes = random.integers(3, size=(3, 4)).repeat(cell[0], 0).repeat(cell[1], 1)
    pixels = 100 * np.eye(3)[classes] + random.integers(150, size=(*classes.shape, 3))
    return classes, pixels.astype(np.uint8)


def segment(folder, random, count=12, labels=LABELS):
    for index in range(count):
        classes, pixels = _blocks(random)
        stored = np.array(labels, np.uint8 if max(labels) < 256 else np.uint16)[classes]
        stored[0] = 255
        save(pixels, f"{folder}/images/{index}.png")
        save(stored, f"{folder}/labels/{index}.png")


def depth(folder, random, count=12):
    for index in range(count):
        classes, pixels = _blocks(random)
        millimetres = (3000 + 1000 * classes) * (random.random(classes.shape) > 0.2)
        save(pixels, f"{folder}/images/{index}.png")
        save(millimetres.astype(np.uint16), f"{folder}/depths/{index}.png")


def table(path, random, count=60, regress=False):
    with open(path, "w", newline="") as file:
        out = csv.writer(file)
        out.writerow(["size", "town", "age", "answer"])
        for size, town, age in random.random((count, 3)):
            amount = 1000 + 300 * (size + (town > 0.5) + age)
            answer = f"{amount:.2f}" if regress else "high" if amount > 1450 else "low"
            town = ["", "Oslo", "Rome", "Wien"][int(4 * town)]
            out.writerow([f"{size:.3f}", town, "" if age < 0.2 else f"{90 * age:.1f}", answer])


class Shell:
    """Calling it runs a command, and gives what it printed; with `--json`, parsed."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, line, *words, status=0):
        self._capsys.readouterr()
        try:
            main([*line.split(), *map(str, words)])
        except SystemExit as stop:
            code = stop.code
        out, err = self._capsys.readouterr()
        assert code == status, out + err
        return json.loads(out) if "--json" in line else out + err
