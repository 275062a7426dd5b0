"""A net that follows new sizes by a traced plan gives the bits of one that is planned for each."""

import gc
import random
import tracemalloc

import numpy as np
import pytest

import caffelike
from caffelike.compat.net import model_of
from caffelike.diagnostics import CaffelikeError, ShapeError
from caffelike.engines.cpu import CpuEngine
from caffelike.plan import resizing, traced_plan
from caffelike.plan.steps import Stretch
from caffelike.plan.traced_pass import TracedPass
from tests.layers.cases import CASES
from tests.plan.random_nets import RandomNet
from tests.support import net_from_text, normal


def stretches(net):
    return [step for step in model_of(net).plan.steps() if isinstance(step, Stretch)]


def twins(text, phase=caffelike.TRAIN, threads=2, **options):
    """A net that traces, and the same net held to plain plans."""
    nets = []
    for _ in range(2):
        caffelike.set_random_seed(0)
        nets.append(net_from_text(text, phase, engine=CpuEngine(threads), **options))
    for stretch in stretches(nets[1]):
        stretch.stop_tracing()
    return nets


def passes(net, inputs, backward=True, names=None):
    """Every named blob's data and diff, and the parameters' diffs, as bytes."""
    for name, values in inputs.items():
        net.blobs[name].reshape(*values.shape)
        net.blobs[name].data[...] = values
    outputs = net.forward()
    if backward:
        for name, values in outputs.items():
            net.blobs[name].diff[...] = normal(*values.shape)
        net.clear_param_diffs()
        net.backward()
    blobs = {name: net.blobs[name] for name in names or net.blobs}
    seen = {name: blob.data for name, blob in blobs.items()}
    if backward:
        seen |= {f"{name} diff": blob.diff for name, blob in blobs.items()}
        seen |= {f"{k}[{i}]": b.diff for k, each in net.params.items() for i, b in enumerate(each)}
    return {name: (array.shape, array.tobytes()) for name, array in seen.items()}


def differing(got, want):
    return [name for name in want if got[name] != want[name]]


def stretched(values, times):
    """The last two axes of an image that many times over, less a little."""
    for axis in range(max(2, values.ndim - 2), values.ndim):
        size = values.shape[axis]
        values = values.take(np.arange(size * times - times // 2) % size, axis)
    return values


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case.bottoms])
def test_each_layer_follows_sizes(name):
    case = CASES[name]
    case.prepare()
    traced, plain = twins(f"force_backward: true {case.prototxt()}", case.phase, threads=1)
    case.feed(traced), case.feed(plain)
    batches = [case.repeated(times) for times in (1, 2, 3)]
    spaces = [[stretched(values, times) for values in case.bottoms] for times in (2, 3)]
    for bottoms in batches + spaces + batches[1:] * 2:
        inputs = {f"bottom{index}": values for index, values in enumerate(bottoms)}
        try:
            want = passes(plain, inputs)
        except CaffelikeError as error:
            with pytest.raises(type(error)):
                passes(traced, inputs)
            return
        assert differing(passes(traced, inputs), want) == []
    assert all(stretch.resizer.is_on for stretch in stretches(traced))


def convolutional(seed):
    """A random net, with its classifier on a global average, so that any size fits."""
    net = RandomNet(seed)
    *body, classifier, loss = net.lines
    last = classifier.split('bottom: "')[1].split('"')[0]
    pool = (
        f'layer {{ name: "mean" type: "Pooling" bottom: "{last}" top: "mean" '
        "pooling_param { pool: AVE global_pooling: true } }"
    )
    classifier = classifier.replace(f'bottom: "{last}"', 'bottom: "mean"')
    return "\n".join([*body, pool, classifier, loss]), net.shapes["x0"][0]


def pictures(seed, channels, count):
    draw = random.Random(seed).randint
    for _ in range(count):
        batch = draw(2, 3)
        yield {"x0": normal(batch, channels, draw(9, 40), draw(9, 40)), "label": np.ones(batch)}


@pytest.mark.parametrize("seed", range(4))
def test_random_nets_follow_sizes(seed):
    text, channels = convolutional(seed)
    is_training, keep = seed % 4 != 3, [] if seed % 3 == 2 else None
    phase = caffelike.TRAIN if is_training else caffelike.TEST
    traced, plain = twins(text if is_training else text.partition("true")[2], phase, keep=keep)
    for turn, inputs in enumerate(pictures(seed, channels, 6)):
        # Looking at a Concat's inputs changes the plan, so most turns look only at the ends.
        names = None if keep is None and turn in (2, 5) else [*inputs, *plain.outputs]
        got, want = (passes(net, inputs, is_training, names) for net in (traced, plain))
        assert differing(got, want) == []
    assert all(stretch.resizer.is_on for stretch in stretches(traced))


def test_a_solver_takes_the_same_steps_with_traced_plans(write, placings):
    text, channels = convolutional(1)
    write("net.prototxt", text)
    solver_file = write(
        "solver.prototxt",
        'net: "net.prototxt" base_lr: 0.01 lr_policy: "fixed" momentum: 0.9 iter_size: 2 '
        "random_seed: 1 solver_mode: CPU",
    )
    traced, plain = (caffelike.get_solver(str(solver_file)) for _ in range(2))
    for stretch in stretches(plain.net):
        stretch.stop_tracing()
    for inputs in [*pictures(1, channels, 4)] * 3:
        for solver in (traced, plain):
            for name, values in inputs.items():
                solver.net.blobs[name].reshape(*values.shape)
                solver.net.blobs[name].data[...] = values
            solver.net.reshape()
            solver.step(2)
    assert all(stretch.resizer.plans for stretch in stretches(traced.net))
    assert len(placings) <= 8 * 3  # of a forward and two backward passes: none in the last round
    for name, blobs in plain.net.params.items():
        for got, want in zip(traced.net.params[name], blobs, strict=True):
            assert got.data.tobytes() == want.data.tobytes()


FCN = """
    layer { name: "input" type: "Input" top: "x" input_param { shape { dim: [1, 3, 64, 64] } } }
    layer { name: "a" type: "Convolution" bottom: "x" top: "a" convolution_param {
        num_output: 24 kernel_size: 3 pad: 1 weight_filler { type: "msra" } } }
    layer { name: "act" type: "PReLU" bottom: "a" top: "a" }
    layer { name: "pool" type: "Pooling" bottom: "a" top: "pool" pooling_param {
        kernel_size: 3 stride: 2 } }
    layer { name: "b" type: "Convolution" bottom: "pool" top: "b" convolution_param {
        num_output: 32 kernel_size: 3 weight_filler { type: "msra" } } }
    layer { name: "relu" type: "ReLU" bottom: "b" top: "b" }
    layer { name: "up" type: "Deconvolution" bottom: "b" top: "up" convolution_param {
        num_output: 5 kernel_size: 4 stride: 2 weight_filler { type: "msra" } } }
    layer { name: "prob" type: "Softmax" bottom: "up" top: "prob" }
"""


def forward_at(net, height, width):
    net.blobs["x"].reshape(1, 3, height, width)
    return net.forward(x=normal(1, 3, height, width))["prob"]


@pytest.fixture
def traces(monkeypatch):
    """Counts the plans that are traced."""
    made, original = [], traced_plan.Trace
    monkeypatch.setattr(traced_plan, "Trace", lambda: made.append(1) or original())
    return made


@pytest.fixture
def placings(monkeypatch):
    """Counts how often a pass works out where the blobs go."""
    calls, original = [], TracedPass.place_blobs
    monkeypatch.setattr(TracedPass, "place_blobs", lambda *a: calls.append(1) or original(*a))
    return calls


def test_a_size_seen_before_is_not_worked_out_again(placings):
    traced, plain = twins(FCN, caffelike.TEST)
    sizes = [(64, 64), (9, 9), (90, 80), (60, 61)]
    for size in sizes * 2:
        forward_at(traced, *size)
    placings.clear()
    for size in sizes:
        assert forward_at(traced, *size).tobytes() == forward_at(plain, *size).tobytes()
    assert not placings


@pytest.mark.parametrize("seed", range(3))
def test_sizes_come_back_while_arrays_are_held_and_blocks_grow(seed):
    text, channels = convolutional(seed)
    nets, draw = twins(text), random.Random(seed)
    sizes = [(2, channels, side, side + 1) for side in (12, 10, 14, 11, 22)]
    held = [[], []]
    for turn in range(50):
        x = normal(*draw.choice(sizes[: 3 + turn // 17]))
        name, actions = draw.choice(list(nets[0].blobs)), [draw.random() for _ in range(4)]
        for net, arrays in zip(nets, held, strict=True):
            net.blobs["x0"].reshape(*x.shape), net.blobs["label"].reshape(2)
            if actions[0] < 0.3:
                net.reshape()
            net.forward(x0=x, label=np.ones(2))
            if is_trained := actions[1] < 0.6:
                net.clear_param_diffs()
                net.backward()
                arrays += [each[0].diff.copy() for each in net.params.values()]
            if actions[2] < 0.2:
                arrays.append(net.blobs[name].data)
            else:
                arrays.append(net.blobs[name].data.copy())
            if actions[3] < 0.1 and is_trained:
                arrays.append(net.blobs[name].diff.copy())
        assert held[0][-1].tobytes() == held[1][-1].tobytes()
    copies = [(got, want) for got, want in zip(*held, strict=True) if want.flags.owndata]
    assert all(got.tobytes() == want.tobytes() for got, want in copies)


def test_a_few_plans_serve_many_sizes(traces):
    net, _ = twins(FCN, caffelike.TEST)
    draw = random.Random(0).randint
    for _ in range(200):
        forward_at(net, draw(30, 90), draw(30, 90))
    assert 1 <= len(traces) <= 8


def test_a_crop_that_sometimes_cuts_nothing_needs_no_plan_for_that(traces):
    skip = """
        layer { name: "input" type: "Input" top: "x" input_param { shape { dim: [1, 3, 40, 40] } } }
        layer { name: "half" type: "Pooling" bottom: "x" top: "half" pooling_param {
            kernel_size: 2 stride: 2 } }
        layer { name: "up" type: "Deconvolution" bottom: "half" top: "up" convolution_param {
            num_output: 3 kernel_size: 2 stride: 2 weight_filler { value: 1 } } }
        layer { name: "cut" type: "Crop" bottom: "up" bottom: "x" top: "cut" crop_param { } }
        layer { name: "sum" type: "Eltwise" bottom: "cut" bottom: "x" top: "prob" }
    """
    traced, plain = twins(skip, caffelike.TEST, threads=1)
    for size in [(40, 40), (42, 44), (43, 44), (42, 45), (43, 45)]:
        assert forward_at(traced, *size).tobytes() == forward_at(plain, *size).tobytes()
    assert len(traces) == 1


def test_memory_does_not_grow_with_the_number_of_sizes(monkeypatch):
    monkeypatch.setattr(resizing, "_MOST_FITS", 8)  # whose bytes depend on which they are
    net, _ = twins(FCN, caffelike.TEST)
    sizes = [(height, width) for height in range(44, 24, -1) for width in range(44, 24, -1)]
    for size in sizes[::3]:
        forward_at(net, *size)
    tracemalloc.start()
    totals = []
    for part in (sizes[1::3], sizes[2::3]):
        for size in part:
            forward_at(net, *size)
        gc.collect()
        totals.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert totals[1] - totals[0] < 50_000


def test_plans_share_packed_weights_and_all_see_an_edit():
    traced, plain = twins(FCN, caffelike.TEST)
    sizes = [(64, 64), (90, 80), (9, 9), (91, 80), (10, 9)]
    for size in sizes:
        forward_at(traced, *size)
    (stretch,) = stretches(traced)
    assert len(stretch.resizer.plans) > 1
    first_weights = traced.params["a"][0].tensor().memory
    hoisted = model_of(traced).plan.context.workspace.hoisted.values()
    assert sum(first_weights in each.sources for each in hoisted) == 1
    for net in (traced, plain):
        net.params["a"][0].data[0] += 1
        net.params["b"][0].data[3] *= 2
    for size in sizes:
        assert forward_at(traced, *size).tobytes() == forward_at(plain, *size).tobytes()


def test_an_array_from_the_former_size_keeps_its_values():
    net, _ = twins(FCN, caffelike.TEST)
    for size in (64, 60, 62):
        forward_at(net, size, size)
    held = net.blobs["b"].data
    before = held.copy()
    forward_at(net, 58, 58)
    np.testing.assert_array_equal(held, before)


def test_an_array_taken_after_the_reshape_shows_the_pass():
    traced, plain = twins(FCN, caffelike.TEST)
    for size in (64, 60, 62):
        forward_at(traced, size, size)
    traced.blobs["x"].reshape(1, 3, 58, 57)
    traced.reshape()
    held = traced.blobs["b"].data
    forward_at(traced, 58, 57), forward_at(plain, 58, 57)
    np.testing.assert_array_equal(held, plain.blobs["b"].data)


def test_a_size_that_does_not_fit_is_refused_and_the_net_goes_on():
    traced, plain = twins(FCN, caffelike.TEST)
    for size in (64, 60, 62):
        forward_at(traced, size, size)
    with pytest.raises(ShapeError, match="`b` has a kernel that spans 3x3"):
        forward_at(traced, 4, 40)
    assert forward_at(traced, 61, 63).tobytes() == forward_at(plain, 61, 63).tobytes()
