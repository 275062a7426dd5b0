"""Stored preparations keep their meaning."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from caffelike.data.preparation import Preparation
from caffelike.diagnostics import FileError, UsageError


def stored(kind):
    return json.loads((Path(__file__).parent / f"stored/v1_{kind}_preparation.json").read_text())


def test_version_1_of_pictures():
    loaded = Preparation.from_json(stored("picture"))
    values = loaded.inputs(np.full((4, 4, 3), [10, 20, 30], np.uint8)).values
    assert_array_equal(values.ravel(), (np.repeat([30, 20, 10], 4) - np.arange(12)) / 4)
    assert (loaded.target.classes, loaded.target.label_values) == (("sky", "road"), (0, 100))


def test_version_1_of_tables():
    loaded = Preparation.from_json(stored("table"))
    assert loaded.inputs([["ERR", "Ulm"], [8, "Bonn"]]).tolist() == [[-0.5, 1, 0, 1], [2, 0, 1, 0]]
    assert loaded.target.restore(np.array([0.5])) == 12


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "upgrade"),
        ({"inputs": {"kind": "picture", "colors": "x"}}, "damaged"),
        ({"target": 1}, "damaged"),
    ],
)
def test_one_that_cannot_be_read(change, words):
    with pytest.raises(FileError, match=words):
        Preparation.from_json(stored("picture") | change)


@pytest.mark.parametrize(
    ("array", "words"),
    [(np.full((4, 4, 3), 0.5), "multiply by 255"), (np.zeros((3, 8, 8)), r"\(H, W, 3\)")],
)
def test_an_array_that_would_be_misread(array, words):
    with pytest.raises(UsageError, match=words):
        Preparation.from_json(stored("picture")).inputs(array)
