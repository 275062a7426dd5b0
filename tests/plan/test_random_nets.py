"""Whatever the plan rewrites, every named blob must hold what the plain reference gives."""

import numpy as np
import pytest

import caffelike
from caffelike.compat.net import model_of
from caffelike.engines import create_engine
from tests.plan.lives import Life
from tests.plan.random_calls import faults_of_calls
from tests.plan.random_nets import RandomNet
from tests.support import net_from_text, normal

SEEDS = range(16)
TOLERANCE = 2e-4
pytestmark = pytest.mark.usefixtures("merging_small_diffs")


def run(recipe, phase, engine, names, **options):
    """Two passes on different inputs, as a solver makes them; what the second one leaves."""
    caffelike.set_random_seed(1)
    net = net_from_text(recipe.text, phase, engine=engine, **options)
    for seed in (1, 2):
        net.blobs["x0"].data[...] = normal(*net.blobs["x0"].shape, seed=seed)
        net.blobs["label"].data[...] = np.arange(recipe.batch)
        net.clear_param_diffs()
        net.forward()
        model_of(net).plan.backward(merge_fan_outs=True)
    found = {}
    for layer, blobs in net.params.items():
        found |= {f"diff of {layer}[{i}]": blob.diff.copy() for i, blob in enumerate(blobs)}
        found |= {f"data of {layer}[{i}]": blob.data.copy() for i, blob in enumerate(blobs)}
        for blob in blobs:
            blob.data[...] = np.nan  # what was skipped must not depend on weights that move later
    found |= {f"data of {name}": net.blobs[name].data.copy() for name in names}
    return found | {f"diff of {name}": net.blobs[name].diff.copy() for name in names}


def reference(recipe, phase, names):
    return run(recipe, phase, create_engine("numpy", dtype=np.float64), names, fuse=False)


def assert_same(found, expected):
    # A gradient that cancels to zero, as before a BatchNorm, keeps the rounding of its terms.
    floor = 0.05 * max(
        np.abs(want).max() for key, want in expected.items() if "diff of layer" in key
    )
    for key, want in expected.items():
        scale = max(np.abs(want).max(), floor if "diff of layer" in key else 0)
        np.testing.assert_allclose(found[key], want, rtol=0, atol=TOLERANCE * scale, err_msg=key)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("fuse", [True, False], ids=["fused", "unfused"])
def test_named_blobs_hold_their_true_data_and_diff(engine, fuse, seed):
    recipe, phase = RandomNet(seed), caffelike.TEST if seed % 3 == 0 else caffelike.TRAIN
    found = run(recipe, phase, engine, recipe.names, fuse=fuse)
    assert_same(found, reference(recipe, phase, recipe.names))


@pytest.mark.parametrize("seed", SEEDS)
def test_reusing_memory_changes_no_result(engine, seed):
    recipe = RandomNet(seed)
    kept = ["x0", recipe.names[len(recipe.names) // 2]]
    found = run(recipe, caffelike.TRAIN, engine, kept, keep=kept)
    assert_same(found, reference(recipe, caffelike.TRAIN, kept))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("keep", [None, ()], ids=["all kept", "reused"])
def test_inference_matches_the_reference(engine, keep, seed):
    text = RandomNet(seed).text.replace("force_backward: true", "").rpartition("\n")[0]
    outputs = []
    for options in ({"engine": engine, "keep": keep}, {"engine": "numpy", "fuse": False}):
        caffelike.set_random_seed(1)
        net = net_from_text(text, caffelike.TEST, **options)
        net.blobs["x0"].data[...] = normal(*net.blobs["x0"].shape)
        net.forward()
        for blobs in net.params.values():
            blobs[0].data[...] *= 0.75  # after the weights were packed
        outputs.append(net.forward()[net.outputs[-1]])
    np.testing.assert_allclose(*outputs, rtol=0, atol=TOLERANCE * np.abs(outputs[1]).max())


@pytest.mark.parametrize("seed", SEEDS[:8])
@pytest.mark.parametrize("threads", [1, 2, 5])
def test_cpu_threads_give_the_reference_and_the_same_bits_again(threads, seed):
    recipe = RandomNet(seed)
    first, again = (
        run(recipe, caffelike.TRAIN, create_engine("cpu", threads=threads), recipe.names)
        for _ in range(2)
    )
    assert_same(first, reference(recipe, caffelike.TRAIN, recipe.names))
    for key, values in first.items():
        np.testing.assert_array_equal(again[key], values, key)


@pytest.mark.parametrize("seed", SEEDS[:8])
def test_nan_in_the_input_reaches_the_loss(engine, seed):
    net = net_from_text(RandomNet(seed).text, caffelike.TEST, engine=engine)
    net.blobs["x0"].data[0, 0, 2, 2] = np.nan
    assert np.isnan(net.forward()[net.outputs[0]])


@pytest.mark.parametrize(("name", "seeds"), [("numpy", 150), ("cpu", 10)])
def test_rewriting_random_calls_changes_no_memory(name, seeds):
    for seed in range(seeds):
        assert faults_of_calls(seed, create_engine(name)) == [], seed


@pytest.mark.parametrize("seed", [1, 100])
def test_a_varied_net_matches_the_reference_whatever_sizes_came_before(seed):
    """`python -m tests.plan.fuzz` goes on to more seeds."""
    assert Life(seed).faults(create_engine("cpu", threads=3)) == []
