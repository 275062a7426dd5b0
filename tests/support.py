"""Helpers for building nets in tests."""

import tempfile
from pathlib import Path

import numpy as np

import caffelike
from caffelike.compat.net import net_of
from caffelike.engines import create_engine
from caffelike.model.gradient_check import single_layer_model

# Seconds to wait for another process. It only ends a hang, so that no load may reach it.
PATIENCE = 3600


def net_from_text(text, phase=caffelike.TRAIN, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "net.prototxt")
        path.write_text(text)
        return caffelike.Net(path, phase, **options)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def assert_close(got, want, tolerance=1e-5):
    """Equal shapes, and no error above `tolerance` times the largest expected magnitude."""
    want = np.asarray(want)
    assert np.shape(got) == want.shape
    scale = np.abs(want[np.isfinite(want)]).max(initial=0)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance * scale)


class LayerCase:
    """One layer on given inputs. Its blobs are named bottom0, bottom1... and top0, top1..."""

    def __init__(self, engine, layer, bottoms, params=None, tops=1, phase=caffelike.TRAIN):
        self.layer, self.params, self.tops, self.phase = layer, params, tops, phase
        self.bottoms = [np.asarray(values, np.float32) for values in bottoms]
        shapes = [values.shape for values in self.bottoms]
        self.net = net_of(single_layer_model(layer, shapes, phase, create_engine(engine), tops))
        self.blobs = self.net.params.get("layer", [])
        for blob, values in zip(self.blobs, params or (), strict=params is not None):
            blob.data[...] = values

    def forward(self):
        """The top's data, or a list of them if there are several."""
        for name, values in zip(self.net.inputs, self.bottoms, strict=True):
            self.net.blobs[name].data[...] = values
        outputs = list(map(self.net.forward().get, self.net.outputs))
        return outputs[0] if len(outputs) == 1 else outputs

    def backward(self, *top_diffs):
        """The bottoms' diffs. A loss keeps its weight unless a diff is given."""
        for name, values in zip(self.net.outputs, top_diffs, strict=False):
            self.net.blobs[name].diff[...] = values
        self.net.backward()
        return [self.net.blobs[name].diff.copy() for name in self.net.inputs]

    def check_gradients(self, **options):
        """Central differences in float64."""
        settings = {"params": self.params, "tops": self.tops, "phase": self.phase}
        caffelike.check_gradients(self.layer, self.bottoms, **settings, **options)
