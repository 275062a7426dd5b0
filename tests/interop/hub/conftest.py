import json
from pathlib import Path

import numpy as np
import pytest

from tests.interop.hub.cases import CASES, write_repository


@pytest.fixture(scope="session")
def recorded():
    with np.load(Path(__file__).with_name("pytorch_values.npz")) as archive:
        return {name: json.loads(archive[name].item()) for name in archive}


@pytest.fixture
def repository(recorded, tmp_path):
    """Writes a case's folder, with some settings or the shapes of some tensors changed."""

    def write(name, config=(), processor=(), shapes=()):
        changes = {"config.json": dict(config), "preprocessor_config.json": dict(processor)}
        files = {key: CASES[name][key] | changes[key] for key in changes if key in CASES[name]}
        shapes = recorded[name]["shapes"] | dict(shapes)
        kept = {key: shape for key, shape in shapes.items() if shape is not None}
        return write_repository(tmp_path / "source", files, kept)

    return write
