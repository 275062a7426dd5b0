"""The files of `caffelike demo`: LeNet, its solver, and a slice of Fashion-MNIST."""

from __future__ import annotations

import io
from importlib import resources
from pathlib import Path

import numpy as np

from caffelike.diagnostics import FileError
from caffelike.formats.atomic import atomic_write, write_error

NET, SOLVER, LABELS = "lenet.prototxt", "solver.prototxt", "labels.txt"
PICTURES = {"sneaker.png": "Sneaker", "bag.png": "Bag"}
# It is written first, and tells a demo's folder from one with somebody's own solver.
_LICENSE = "FASHION-MNIST-LICENSE.txt"
_SHIPPED = (_LICENSE, NET, SOLVER, LABELS, "train.npz", "test.npz")


def unpack(folder: Path, reset: bool = False) -> list[Path]:
    """Put the files in a folder. Returns those that were kept because they had been changed."""
    contents, kept = _contents(), []
    try:
        _check_is_free(folder, [name for name in contents if (folder / name).exists()])
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            path = folder / name
            if reset or not path.exists():
                with atomic_write(path) as temporary:
                    temporary.write_bytes(content)
            elif path.read_bytes() != content:
                kept.append(path)
    except OSError as error:
        raise write_error(error.filename or folder, error) from None
    return kept


def _check_is_free(folder: Path, existing: list[str]) -> None:
    if existing and _LICENSE not in existing:
        raise FileError(
            f"`{folder}` is not a folder of the demo, and has its own `{existing[0]}`",
            hint="name another folder, as in `caffelike demo my-demo`",
        )


def _contents() -> dict[str, bytes]:
    from PIL import Image

    contents = {name: resources.files(__name__).joinpath(name).read_bytes() for name in _SHIPPED}
    classes = contents[LABELS].decode().splitlines()
    with np.load(io.BytesIO(contents["test.npz"])) as test:
        images, labels = test["data"], test["label"]
    for name, kind in PICTURES.items():
        picture = io.BytesIO()
        Image.fromarray(images[labels == classes.index(kind)][0]).save(picture, "PNG")
        contents[name] = picture.getvalue()
    return contents
