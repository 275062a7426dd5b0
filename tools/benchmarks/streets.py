"""Made-up street scenes of 360x480 with 12 classes of very uneven size, to try `new segment` on.

Colours overlap and the light varies, so that shape and place must tell the classes apart.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

HEIGHT, WIDTH = 360, 480
SKY, BUILDING, POLE, ROAD, PAVEMENT, TREE, SIGN, FENCE, CAR, WALKER, CYCLIST, OTHER = range(12)
# Each class's usual colour, how far single things stray from it, and the strength of its texture.
_LOOKS = {
    SKY: ((205, 215, 225), 20, 2), BUILDING: ((120, 110, 105), 35, 18), POLE: ((80, 80, 85), 25, 3),
    ROAD: ((90, 90, 95), 10, 4), PAVEMENT: ((105, 102, 100), 12, 7), TREE: ((70, 85, 65), 15, 25),
    SIGN: ((140, 110, 110), 60, 8), FENCE: ((90, 85, 80), 20, 20), CAR: ((95, 95, 110), 55, 10),
    WALKER: ((65, 60, 65), 30, 10), CYCLIST: ((75, 75, 70), 35, 12), OTHER: ((95, 90, 85), 40, 15),
}  # fmt: skip


class _Scene:
    def __init__(self, random: np.random.Generator) -> None:
        self.random, self.classes = random, [SKY]
        self.things = Image.new("L", (WIDTH, HEIGHT))
        self.horizon, self.middle = random.uniform(150, 210), random.uniform(150, 330)

    def add(self, label: int, shape: str, *outlines: list[float]) -> None:
        for outline in outlines:
            getattr(ImageDraw.Draw(self.things), shape)(outline, fill=len(self.classes))
        self.classes.append(label)

    def thing(self, label: int, distance: float) -> None:
        random, unit = self.random, 400 / distance  # pixels to a metre
        side = random.choice([-1, 1]) * random.uniform(
            *(0, 3) if label in (CAR, CYCLIST) else (4, 7)
        )
        x, ground = self.middle + side * unit, self.horizon + 1.4 * unit

        def box(width: float, low: float, high: float, shift: float = 0) -> list[float]:
            left, right = x + (shift - width / 2) * unit, x + (shift + width / 2) * unit
            return [left, ground - high * unit, right, ground - low * unit]

        if label == BUILDING:
            self.add(label, "rectangle", box(9, 0, random.uniform(5, 14), 6 * np.sign(side)))
        elif label == TREE:
            crown = [box(2.5, low, low + 2.5, low - 3) for low in random.uniform(2, 4, 4)]
            self.add(label, "ellipse", box(0.4, 0, 4), *crown)
        elif label == CAR:
            self.add(label, "rectangle", box(1.8, 0.1, 0.9), box(1.4, 0.9, 1.4))
        elif label in (WALKER, CYCLIST):
            wheel = [box(1.1, 0, 0.7)] * (label == CYCLIST)
            self.add(label, "ellipse", box(0.55, 0, 1.5), box(0.25, 1.45, 1.75), *wheel)
        elif label == SIGN:
            self.add(POLE, "rectangle", box(0.1, 0, 2.5))
            self.add(label, "rectangle", box(0.8, 2.2, 3))
        else:
            sizes = {POLE: (0.2, 6), FENCE: (3.5, 1.1), OTHER: random.uniform(0.5, 2, 2)}[label]
            self.add(label, "rectangle", box(sizes[0], 0, sizes[1]))

    def render(self) -> tuple[Image.Image, Image.Image]:
        random, things = self.random, np.asarray(self.things)
        usual, spread, texture = map(np.array, zip(*map(_LOOKS.get, self.classes), strict=True))
        stray = random.normal(0, 1, (len(usual), 1)) + random.normal(0, 0.4, usual.shape)

        def noise(cells: int) -> np.ndarray:
            coarse = Image.fromarray(random.standard_normal((cells, cells), np.float32))
            return np.asarray(coarse.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))[..., None]

        colours = (usual + spread[:, None] * stray)[things] + texture[things, None] * noise(70)
        colours *= random.uniform(0.4, 1.3) * (1 + 0.2 * noise(7))
        picture = Image.fromarray(colours.clip(0, 255).astype(np.uint8))
        labels = Image.fromarray(np.array(self.classes, np.uint8)[things])
        return picture.filter(ImageFilter.GaussianBlur(1)), labels


def _scene(random: np.random.Generator) -> _Scene:
    scene = _Scene(random)
    scene.add(PAVEMENT, "rectangle", [0, scene.horizon, WIDTH, HEIGHT])
    left, right = scene.middle + random.uniform(250, 650, 2) * [-1, 1]
    scene.add(ROAD, "polygon", [scene.middle, scene.horizon, left, HEIGHT, right, HEIGHT])
    usual = {BUILDING: 9, TREE: 3, CAR: 2.5, POLE: 3, SIGN: 2, FENCE: 1, WALKER: 2, CYCLIST: 0.4}
    labels = [x for x, mean in (usual | {OTHER: 3}).items() for _ in range(random.poisson(mean))]
    distances = [random.uniform(14, 70) if x == BUILDING else random.uniform(6, 30) for x in labels]
    for distance, label in sorted(zip(distances, labels, strict=True), reverse=True):
        scene.thing(label, distance)
    return scene


def write(folder: Path, seed: int = 0) -> None:
    random = np.random.default_rng(seed)
    for part, count in (("train", 367), ("test", 100)):
        for kind in ("images", "labels"):
            (folder / part / kind).mkdir(parents=True)
        for index in range(count):
            picture, labels = _scene(random).render()
            picture.save(folder / part / "images" / f"{index}.png", compress_level=1)
            labels.save(folder / part / "labels" / f"{index}.png")
