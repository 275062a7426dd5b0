"""The life of a `VariedNet`: a few turns, each with new sizes, inputs and weights."""

import math
import random
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import caffelike
from caffelike.compat.net import model_of
from caffelike.engines import create_engine
from tests.plan.random_nets import VariedNet
from tests.support import net_from_text

TOLERANCE = 2e-4
PRODUCTS = ("Convolution", "Deconvolution", "InnerProduct", "LSTM", "RNN")


@dataclass
class Turn:
    """What a script does in it. Looks and cuts change the plan for good, so they are rare."""

    index: int
    draws_weights: bool
    reshapes: bool
    cut: int  # the layer at which a second part of the forward pass begins, or 0
    clears: bool
    backward_passes: int
    looks: list
    holds: bool


class Life:
    def __init__(self, seed):
        self.recipe, draw = VariedNet(seed), random.Random(-seed)

        def chance(probability):
            return draw.random() < probability

        self.phase = caffelike.TRAIN if chance(0.7) else caffelike.TEST
        learns = self.phase == caffelike.TRAIN or chance(0.25)
        self.text = "force_backward: true\n" * (learns and chance(0.6)) + self.recipe.text
        self.merges, self.solves = chance(0.7), self.phase == caffelike.TRAIN and chance(0.2)
        names = self.recipe.names
        self.keep = None if self.solves or chance(0.6) else draw.sample(names, chance(0.5))
        readable = names if self.keep is None else self.keep
        self.turns = [
            Turn(
                index,
                draws_weights=index == 0 or chance(0.5),
                reshapes=chance(0.3),
                cut=draw.randrange(len(self.recipe.lines)) * (self.keep is None and chance(0.05)),
                clears=chance(0.75),
                backward_passes=learns * draw.choice([1, 1, 1, 1, 2, 0]),
                looks=draw.sample(readable, len(readable) // 3 * chance(0.2)),
                holds=chance(0.3),
            )
            for index in range(self.recipe.TURNS - 1)
        ]
        everything = draw.sample(readable, len(readable))
        self.turns.append(Turn(len(self.turns), True, False, 0, True, learns, everything, False))

    def play(self, engine, data_seed, fuse=True, resizes=True):
        """All that is seen, by turn and name. Unless it `resizes`, all turns are like the last."""
        caffelike.set_random_seed(1)
        if self.solves:
            self._solver = _solver_of(self.text, engine)
            net = self._solver.net
        else:
            keep = self.keep if fuse else None
            net = net_from_text(self.text, self.phase, engine=engine, fuse=fuse, keep=keep)
        seen, held = {}, []
        for turn in self.turns:
            rng = np.random.default_rng([data_seed, turn.index])
            if turn.draws_weights:
                _draw_weights(net, rng)
            self._feed(net, turn.index if resizes else -1, rng)
            if turn.reshapes:
                net.reshape()
            (self._step if self.solves else self._passes)(net, turn, rng)
            seen |= {(turn.index, *key): a.copy() for key, a in self._look(net, turn, rng)}
            held = [net.blobs[name].data for name in turn.looks] if turn.holds else held
        return seen

    def _feed(self, net, sizes_of, rng):
        for name, sizes in self.recipe.inputs.items():
            net.blobs[name].reshape(*(size[sizes_of] for size in sizes))
            values = rng.standard_normal(net.blobs[name].shape, np.float32)
            if name in self.recipe.flags:
                values = values > -0.7
                values[0] &= values.ndim != 2  # no sequence goes on from the last turn
            net.blobs[name].data[...] = values

    def _passes(self, net, turn, rng):
        plan = model_of(net).plan
        if turn.cut:
            plan.forward(0, turn.cut - 1)
        plan.forward(turn.cut)
        if turn.clears:
            net.clear_param_diffs()
        for _ in range(turn.backward_passes):
            _draw_top_diffs(net, rng)
            plan.backward(merge_fan_outs=self.merges)

    def _step(self, net, turn, rng):
        net.reshape()
        _draw_top_diffs(net, rng)
        self._solver.step(1)

    def _look(self, net, turn, rng):
        for layer, blobs in net.params.items():
            for index, blob in enumerate(blobs):
                yield ("weights' diff", layer, index), blob.diff
                if net.layer_dict[layer].type == "BatchNorm":
                    yield ("statistics", layer, index), blob.data
        if turn is self.turns[-1]:
            _draw_weights(net, rng)  # what was skipped must not depend on weights that move later
        for name in (*net.outputs, *turn.looks):
            yield ("data", name), net.blobs[name].data
        with_diffs = {
            value.name
            for node in model_of(net).graph.nodes
            for value, flows in zip(node.bottom, node.propagate_down, strict=True)
            if flows and node.needs_backward and turn.backward_passes
        }
        for name in (*turn.looks, *self.recipe.inputs):
            if name in with_diffs:
                yield ("diff", name), net.blobs[name].diff

    def faults(self, engine, data_seed=0):
        """What differs from the reference by more than float32 explains, or with former sizes."""
        want = self.play(create_engine("numpy", dtype=np.float64), data_seed, fuse=False)
        got = self.play(engine, data_seed)
        if found := _beyond(got, want, want):  # sums that cancel keep the rounding of their terms
            found = _beyond(got, want, self.play(create_engine("numpy"), data_seed, fuse=False))
        if self.recipe.resizes and not self.solves:
            steady = self.play(engine, data_seed, resizes=False)
            last = [key for key in got if key[0] == self.turns[-1].index]
            found += [f"{k}: other bits" for k in last if got[k].tobytes() != steady[k].tobytes()]
        return found


def _solver_of(text, engine):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "solver.prototxt")
        path.write_text(
            'base_lr: 0.001 lr_policy: "fixed" momentum: 0.9 iter_size: 2 clip_gradients: 30 '
            f"random_seed: 1 net_param {{ {text} }}"
        )
        return caffelike.SGDSolver(path, engine=engine)


def _draw_weights(net, rng):
    for layer, blobs in net.params.items():
        kind = net.layer_dict[layer].type
        for blob in blobs:
            shape = tuple(blob.shape)
            if kind in PRODUCTS:
                values = rng.standard_normal(shape) / math.sqrt(math.prod(shape[1:]))
            else:
                signs = 1 if kind == "BatchNorm" else rng.choice([-1, 1], shape)
                values = rng.uniform(0.5, 1.5, shape) * signs
            blob.data[...] = np.float32(values)


def _draw_top_diffs(net, rng):
    for blob in map(net.blobs.get, net.outputs):
        blob.diff[...] = rng.standard_normal(tuple(blob.shape), np.float32)


def _beyond(got, want, rounded):
    found = []
    for key, values in want.items():
        scale, error = np.abs(values).max(), np.abs(got[key] - values).max()
        if not error <= TOLERANCE * scale + 30 * np.abs(rounded[key] - values).max() + 1e-5:
            found.append(f"{key}: off by {error:.2g} in {scale:.2g}")
    return found
