"""Seeded random scripts that use only pycaffe's calls. Real Caffe's Python can run this file:

python sequences.py OUTPUT.npz SEEDS
"""

import random
import sys
import tempfile
from collections import namedtuple
from pathlib import Path

import numpy as np

RATE, MOMENTUM = 2**-14, 0.5
SPACES = [(6, 8), (8, 6), (4, 12)]  # of one size, which the last layer's weights fix
SETTINGS = {
    "Power": "power_param { scale: -0.5 shift: 0.25 }",
    "Dropout": "phase: TEST",
    "Reshape": "reshape_param { shape { dim: [0, 0, 2, -1] } }",
    "InnerProduct": "inner_product_param { num_output: 3 bias_term: false }",
    "Reduction": "loss_weight: 1",
}
Declared = namedtuple("Declared", "kind name bottoms tops params")


class Recipe:
    """A net full of what an engine likes to alias. `layers` has the automatic splits too."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shape, self.channels = (3, 12, 6, 8), {"x": 12}
        self.layers = [Declared("Input", "input", [], ["x"], [])]
        self.views = set()
        self.true_diffs = set()  # where Caffe lets a layer in place overwrite a view's diff
        blob = self.chain("x")
        for _ in range(self.random.randint(2, 3)):
            block = self.random.choice([self.convolution, self.residual, self.join, self.view])
            blob = self.chain(block(blob))
        if blob not in self.views and self.random.random() < 0.7:  # else Caffe loses the gradient
            blob = self.view(blob, "Flatten")
        scores = self.add("InnerProduct", [blob], [(3, 48 * self.channels[blob])])
        self.add("Reduction", [scores])

    def add(self, kind, bottoms, params=(), channels=None, in_place=False):
        name = f"{kind.lower()}{len(self.layers)}"
        top = bottoms[0] if in_place else name
        self.layers.append(Declared(kind, name, bottoms, [top], params))
        self.channels[top] = channels or self.channels[bottoms[0]]
        return top

    def split(self, blob):
        name = f"{blob}_{self.layers[-1].name}_0_split"
        tops = [f"{name}_0", f"{name}_1"]
        self.layers.append(Declared("Split", name, [blob], tops, []))
        self.channels.update(dict.fromkeys(tops, self.channels[blob]))
        return tops

    def convolution(self, blob, outputs=None):
        outputs = outputs or self.random.choice([8, 12, 19])
        shapes = [(outputs, self.channels[blob], 1, 1), (outputs,)]
        return self.add("Convolution", [blob], shapes, outputs)

    def chain(self, blob):
        kinds = [
            ["ReLU"],
            ["Scale", "ReLU"],
            ["Scale", "Power"],
            ["Power", "Dropout"],
            ["Scale"],
            [],
            [],
        ]
        for kind in self.random.choice(kinds):
            # In place, Caffe gets Power's gradient wrong, and overwrites the blob behind a view.
            in_place = kind != "Power" and blob not in self.views and self.random.random() < 0.6
            blob = self.add(
                kind, [blob], [(self.channels[blob],)] * (kind == "Scale"), None, in_place
            )
        return blob

    def residual(self, blob):
        first, second = self.split(blob)
        branch = self.chain(self.convolution(first, self.channels[blob]))
        return self.add("Eltwise", [branch, second])

    def join(self, blob, may_nest=True):
        first, second = self.split(blob)
        branches = [self.chain(self.convolution(first))]
        if self.random.random() < 0.7:
            second = self.chain(self.convolution(second))
            if may_nest and self.random.random() < 0.3:
                second = self.join(second, may_nest=False)
        branches.append(second)
        return self.add("Concat", branches, channels=sum(map(self.channels.get, branches)))

    def view(self, blob, kind=None):
        is_overwritten = self.layers[-1].bottoms[:1] == [blob] or blob in self.true_diffs
        top = self.add(kind or self.random.choice(["Reshape", "Concat"]), [blob])
        self.views.add(top)
        self.true_diffs.update([top] * is_overwritten)
        return top

    def prototxt(self):
        lines = ["force_backward: true"]
        sources = {top: x.bottoms[0] for x in self.layers if x.kind == "Split" for top in x.tops}
        for kind, name, bottoms, tops, params in self.layers:
            settings = SETTINGS.get(kind, "")
            if kind == "Input":
                settings = f"input_param {{ shape {{ dim: {list(self.shape)} }} }}"
            elif kind == "Convolution":
                settings = f"convolution_param {{ num_output: {params[0][0]} kernel_size: 1 }}"
            reads = " ".join(f'bottom: "{sources.get(blob, blob)}"' for blob in bottoms)
            if kind != "Split":
                wiring = f'name: "{name}" type: "{kind}" {reads} top: "{tops[0]}"'
                lines.append(f"layer {{ {wiring} {settings} }}")
        return "\n".join(lines)


class Script:
    """Random calls on a solver's net and on a second net. `seen` gets all that it looks at."""

    def __init__(self, seed, recipe, solver, other, may_hold=True):
        self.random, self.numbers = random.Random(seed), np.random.RandomState(seed)
        self.recipe, self.solver, self.nets = recipe, solver, [solver.net, other]
        self.last, self.may_hold = len(recipe.layers) - 1, may_hold
        self.seen, self.calls, self.held = [], [], {}
        self.fresh = set()  # the nets whose data all comes from one forward pass
        blobs = dict.fromkeys(top for layer in recipe.layers[:-1] for top in layer.tops)
        self.places = [(name, None, "data") for name in blobs]
        self.places += [(name, None, "diff") for name in blobs if name not in recipe.true_diffs]
        for layer in recipe.layers:
            for index in range(len(layer.params)):
                self.places += [(layer.name, index, "data"), (layer.name, index, "diff")]
        # Cuts at which a backward pass would show how such a view's diff is kept.
        wiring = [set(layer.tops) & recipe.true_diffs for layer in recipe.layers]
        self.cuts = [i for i, shows in enumerate(wiring) if not shows]

    def run(self, length=25):
        for which in (0, 1):
            self.which = which
            for place in self.places:
                if place[2] == "data" and (place[0] == "x" or place[1] is not None):
                    is_factor = place[0].startswith("scale")
                    self.array(place)[...] = is_factor + 0.3 * self.draw(self.array(place).shape)
            self.both_passes()
        calls = [self.edit] * 3 + [self.look, self.part_forward, self.part_backward] * 2
        calls += [self.both_passes, self.forward, self.hold, self.edit_held, self.let_go]
        calls += [self.reshape, self.shrink, self.share, self.step, self.clear]
        for _ in range(length):
            self.which = int(self.random.random() < 0.3)
            call = self.random.choice(calls)
            self.calls.append(f"net {self.which}: {call.__name__}")
            call()
            for key, array in self.held.items():
                self.note(f"the held {key}", array)
        for which in (0, 1):
            self.which = which
            for place in self.places:
                self.note(place, self.array(place))
        return self.seen

    @property
    def net(self):
        return self.nets[self.which]

    def draw(self, shape):
        return self.numbers.standard_normal(shape).astype(np.float32)

    def array(self, place):
        name, index, side = place
        return getattr(
            self.net.blobs[name] if index is None else self.net.params[name][index], side
        )

    def note(self, what, array):
        self.seen.append((f"{what} of net {self.which} after {self.calls}", np.array(array)))

    def pick(self):
        place = self.random.choice(self.places)
        self.calls[-1] += f" {place}"
        return place

    def look(self):
        for place in self.random.sample(self.places, 2):
            self.note(place, self.array(place))

    def change(self, array, place):
        array[len(array) // 2 :] = 0.3 * self.draw(array[len(array) // 2 :].shape)
        if place[2] == "data":
            self.fresh.clear()

    def edit(self):
        place = self.pick()
        self.change(self.array(place), place)

    def hold(self):
        place = self.pick()
        if self.may_hold:
            self.held[self.which, place] = self.array(place)[: self.random.choice([1, None])]

    def edit_held(self):
        for (_, place), array in self.held.items():
            self.change(array, place)

    def let_go(self):
        self.held.clear()

    def forward(self):
        self.net._forward(0, self.last)
        self.fresh.add(self.which)

    def both_passes(self):
        self.forward()
        self.backward(self.last, 0)

    def backward(self, last, first):
        self.net._backward(last, first)
        self.fresh.discard(self.which)  # in Caffe, Scale in place has spent its saved input

    def part_forward(self):
        first, last = sorted(self.random.choices(range(self.last + 1), k=2))
        self.calls[-1] += f" {first} to {last}"
        self.net._forward(first, last)
        self.fresh.discard(self.which)

    def part_backward(self):
        if self.which not in self.fresh:  # a layer may read its bottom or its top, as it likes
            self.forward()
        below, last = sorted(self.random.sample(self.cuts, 2))
        self.calls[-1] += f" {last} to {below + 1}"
        self.backward(last, below + 1)

    def reshape_input(self, batch):
        self.let_go()
        self.calls[-1] += f" to {batch}"
        self.net.blobs["x"].reshape(batch, 12, *self.random.choice(SPACES))
        self.note("the reshaped input", self.net.blobs["x"].data)
        self.fresh.discard(self.which)

    def reshape(self):
        self.reshape_input(self.random.randint(2, 5))  # Caffe's Scale is wrong for one item
        self.change(self.net.blobs["x"].data, ("x", None, "data"))
        if self.random.random() < 0.5:  # as deep dream does
            last = self.random.randint(1, self.last)
            self.net._forward(0, last)
            self.note("the last top", self.net.blobs[self.recipe.layers[last].tops[0]].data)
        self.both_passes()

    def shrink(self):
        self.reshape_input(self.random.randint(2, self.net.blobs["x"].shape[0]))
        self.net.reshape()

    def share(self):
        self.let_go()
        self.nets[1].share_with(self.nets[0])
        self.fresh.discard(1)

    def step(self):
        self.solver.step(1)
        self.fresh.clear()

    def clear(self):
        self.net.clear_param_diffs()


def play(caffe, seed, may_hold=True, **options):
    """What a script sees through pycaffe's interface."""
    recipe = Recipe(seed)
    with tempfile.TemporaryDirectory() as folder:
        net, solver = Path(folder, "net.prototxt"), Path(folder, "solver.prototxt")
        net.write_text(recipe.prototxt())
        settings = f'base_lr: {RATE} momentum: {MOMENTUM} lr_policy: "fixed" solver_mode: CPU'
        solver.write_text(f'net: "{net.as_posix()}" {settings}')
        nets = caffe.SGDSolver(str(solver), **options), caffe.Net(str(net), caffe.TEST, **options)
    return Script(seed, recipe, *nets, may_hold).run()


if __name__ == "__main__":
    import caffe

    seen = {seed: play(caffe, seed) for seed in range(int(sys.argv[2]))}
    arrays = {f"{seed}/{i}": array for seed in seen for i, (_, array) in enumerate(seen[seed])}
    np.savez(sys.argv[1], **arrays)
