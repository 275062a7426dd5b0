"""The update rules against the papers' formulas in float64, on whole blobs and touched slices."""

import numpy as np
import pytest
from google.protobuf import text_format

from caffelike.compat.net import model_of
from caffelike.engines import create_engine
from caffelike.engines.calls import Sweep
from caffelike.proto import pb
from caffelike.solvers.update import Updater
from tests.support import assert_close, net_from_text, normal

TYPES = ["SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam", "AdamW"]
SETTINGS = "momentum: 0.8 momentum2: 0.9 rms_decay: 0.7 delta: 0.01 weight_decay: 0.1"
ROWS, RATE = 7, 0.1


def textbook_step(kind, weight, gradient, first, second, t, rate=RATE, decay=0.1, pull=np.array):
    """The update and both histories."""
    g = gradient + (kind != "AdamW") * decay * pull(weight)
    if kind in ("SGD", "Nesterov"):
        first = 0.8 * first + rate * g
        return first if kind == "SGD" else 0.8 * first + rate * g, first, second
    if kind in ("AdaGrad", "RMSProp"):
        first = first + g**2 if kind == "AdaGrad" else 0.7 * first + 0.3 * g**2
        return rate * g / (np.sqrt(first) + 0.01), first, second
    if kind == "AdaDelta":
        first = 0.8 * first + 0.2 * g**2
        step = g * np.sqrt((second + 0.01) / (first + 0.01))
        return rate * step, first, 0.8 * second + 0.2 * step**2
    first, second = 0.8 * first + 0.2 * g, 0.9 * second + 0.1 * g**2
    step = np.sqrt(1 - 0.9**t) / (1 - 0.8**t) * first / (np.sqrt(second) + 0.01)
    return rate * (step + (kind == "AdamW") * decay * pull(weight)), first, second


def updater_for(net, settings):
    graph = model_of(net).graph
    param = text_format.Parse(settings, pb.SolverParameter())
    return Updater(graph.parameters, param, graph.context.ops.engine)


def dense_net(engine):
    return net_from_text(
        """layer { name: "x" type: "Input" top: "x" input_param { shape { dim: [2, 3] } } }
        layer { name: "norm" type: "BatchNorm" bottom: "x" top: "n" }
        layer { name: "fc" type: "InnerProduct" bottom: "n" top: "y"
                param {} param { lr_mult: 2 decay_mult: 0 }
                inner_product_param { num_output: 4 weight_filler { type: "gaussian" } } }""",
        engine=engine,
    )


@pytest.mark.parametrize(
    ("kind", "regularizer"), [*((kind, "L2") for kind in TYPES), ("SGD", "L1")]
)
def test_a_step_clips_then_averages_then_decays(engine, kind, regularizer):
    net, pull = dense_net(engine), np.sign if regularizer == "L1" else np.array
    settings = f'type: "{kind}" regularization_type: "{regularizer}" iter_size: 2 clip_gradients: 5'
    updater, blobs = updater_for(net, f"{settings} {SETTINGS}"), net.params["fc"]
    net.params["norm"][0].data[...] = 1
    states = [(blob.data.astype(float), 0, 0) for blob in blobs]
    for t, size in enumerate([0.1, 10, 0.3], 1):
        gradients = [size * normal(*blob.shape, seed=t) for blob in blobs]
        for blob, gradient in zip(blobs, gradients, strict=True):
            blob.diff[...] = gradient
        updater.apply(RATE / t, t - 1)
        scale = min(1, 5 / np.sqrt(sum((gradient**2).sum() for gradient in gradients))) / 2
        for i, (lr_mult, decay) in enumerate([(1, 0.1), (2, 0)]):
            weight, *histories = states[i]
            terms = weight, gradients[i] * scale, *histories, t, RATE / t * lr_mult, decay, pull
            update, *histories = textbook_step(kind, *terms)
            states[i] = weight - update, *histories
            assert_close(blobs[i].diff, update)
            for got, want in zip([blobs[i], *updater.history[3 + i :: 5]], states[i], strict=False):
                assert_close(got.data, want)
    assert len(updater.history) == (10 if kind in TYPES[4:] else 5)
    assert (net.params["norm"][0].data == 1).all()


@pytest.mark.parametrize("edit", ["restore", "array", "held array"])
def test_the_diff_keeps_sgds_update_when_the_history_changes(engine, edit):
    net = dense_net(engine)
    updater, bias = updater_for(net, "momentum: 0.9"), net.params["fc"][1]
    history = updater.history[4]
    held = history.data if edit == "held array" else None
    bias.diff[...] = 3
    updater.apply(0.5, 0)
    if edit == "restore":
        history.tensor().assign(0)
    else:
        (history.data if held is None else held)[...] = 0
    assert bias.diff.tolist() == [3] * 4


class Table:
    """A net whose loss is the sum of looked-up rows, so that a row's gradient is its count."""

    def __init__(self, engine, kind, rows=ROWS, more=""):
        size = f"input_dim: {rows} num_output: 2 bias_term: false sparse_update: true"
        layer = {
            "Embed": f'bottom: "keys" embed_param {{ {size} }}',
            "SparseLinear": f'bottom: "pairs" sparse_linear_param {{ {size} }}',
            "IndexLinear": f'bottom: ["keys", "ones", "ones"] index_linear_param {{ {size} }}',
        }[kind]
        self.kind, self.net = kind, net_from_text(
            f"""layer {{ name: "in" type: "Input" top: ["keys", "ones", "pairs"]
                input_param {{ shape [{{ dim: 3 }}, {{ dim: 3 }}, {{ dim: [3, 1, 2] }}] }} }}
            layer {{ name: "table" type: "{kind}" top: "y" loss_weight: 1 param {{ name: "w" }}
                {layer} }} {more}""",
            engine=engine,
        )  # fmt: skip
        self.blob = self.net.params["table"][0]

    def rows(self, array):
        return array.T if self.kind == "SparseLinear" else array

    def run(self, keys):
        pairs = np.stack([keys, np.ones(3)], axis=1)[:, None]
        self.net.forward(keys=np.array(keys), ones=np.ones(3), pairs=pairs)
        self.net.backward()


@pytest.mark.parametrize("layer", ["Embed", "SparseLinear", "IndexLinear"])
@pytest.mark.parametrize("kind", TYPES)
def test_only_touched_slices_move(engine, layer, kind):
    table = Table(engine, layer)
    updater = updater_for(table.net, f'type: "{kind}" iter_size: 2 clip_gradients: 5 {SETTINGS}')
    table.rows(table.blob.data)[...] = start = normal(ROWS, 2)
    state = np.stack([start, 0 * start, 0 * start]).astype(float)
    for t, passes in enumerate(
        [[[0, 1, 2], [3, 3, 4]], [[1, 1, 1], [1, 5, 1]], [[0, 3, 5]] * 2], 1
    ):
        table.net.clear_param_diffs()
        for keys in passes:
            table.run(keys)
        before = table.rows(table.blob.tensor().fetch())
        updater.apply(RATE, t - 1)
        touched, counts = np.unique(passes, return_counts=True)
        gradient = counts[:, None] * min(1, 5 / np.sqrt(2 * (counts**2).sum())) / 2
        weight, first, second = state[:, touched]
        update, first, second = textbook_step(kind, weight, gradient, first, second, t)
        state[:, touched] = weight - update, first, second
        after = table.rows(table.blob.data)
        assert (np.delete(after, touched, 0) == np.delete(before, touched, 0)).all()
    for got, want in zip([table.blob, *updater.history], state, strict=False):
        assert_close(table.rows(got.data), want)
    assert_close(table.rows(table.blob.diff)[touched], update)
    assert not np.delete(table.rows(table.blob.diff), touched, 0).any()


@pytest.mark.parametrize("layer", ["Embed", "SparseLinear", "IndexLinear"])
def test_a_sparse_step_never_visits_the_whole_table(engine, layer, monkeypatch):
    engine, sizes = create_engine(engine), []

    def watch(name, size_of):
        method = getattr(engine, name)
        watched = lambda first, *rest: sizes.append(size_of(first)) or method(first, *rest)  # noqa: E731
        monkeypatch.setattr(engine, name, watched)

    def largest_sweep(calls):
        return max((np.prod(call.shape) for call in calls if isinstance(call, Sweep)), default=0)

    table = Table(engine, layer, rows=5000)
    updater = updater_for(table.net, f'type: "Adam" clip_gradients: 1 {SETTINGS}')
    assert not table.blob.diff.any()  # costs one whole clearing, and no more
    table.net.clear_param_diffs()
    table.run([0, 0, 0])
    watch("clear", lambda memory: memory.size)
    watch("upload", lambda tensor: tensor.count)
    watch("download", lambda tensor: tensor.count)
    watch("lower", largest_sweep)
    for step in range(3):
        table.net.clear_param_diffs()
        table.run([step, 4999, 7])
        updater.apply(RATE, step)
    assert 0 < max(sizes) < 100


@pytest.mark.parametrize("layer", ["Embed", "SparseLinear"])
def test_what_users_write_to_a_sparse_diff_is_applied_and_cleared(engine, layer):
    table = Table(engine, layer)
    updater = updater_for(table.net, "")
    table.run([0, 0, 1])
    table.rows(table.blob.diff)[5] = 4
    updater.apply(1, 0)
    assert table.rows(table.blob.data)[:, 0].tolist() == [-2, -1, 0, 0, 0, -4, 0]
    table.rows(table.blob.diff)[6] = 4
    table.net.clear_param_diffs()
    table.run([2, 2, 2])
    assert table.rows(table.blob.diff)[:, 0].tolist() == [0, 0, 3, 0, 0, 0, 0]


def test_a_held_sparse_diff_stays_live(engine):
    table = Table(engine, "SparseLinear")
    if not model_of(table.net).graph.context.ops.engine.on_host:
        pytest.skip("on a GPU an array is not live")
    held = table.blob.diff
    table.net.clear_param_diffs()
    held[:, 6] = 4
    del held
    table.run([0, 0, 1])
    updater_for(table.net, "").apply(1, 0)
    assert table.blob.data[0].tolist() == [-2, -1, 0, 0, 0, 0, -4]


def test_a_nan_gradient_is_cleared(engine):
    table = Table(engine, "Embed")
    table.net.blobs["y"].diff[...] = np.nan
    table.run([0, 0, 1])
    table.net.clear_param_diffs()
    assert not table.blob.diff.any()


@pytest.mark.parametrize(
    ("is_sparse", "moved"), [("true", [1, 2, 3]), ("false", list(range(ROWS)))]
)
def test_a_shared_table_is_sparse_only_if_all_its_users_are(engine, is_sparse, moved):
    other = f"""layer {{ name: "other" type: "Embed" bottom: "ones" top: "z" loss_weight: 1
        param {{ name: "w" }}
        embed_param {{ input_dim: {ROWS} num_output: 2 bias_term: false
                       sparse_update: {is_sparse} }} }}"""
    table = Table(engine, "IndexLinear", more=other)
    table.blob.data[...] = 1
    table.run([2, 3, 3])
    updater_for(table.net, "weight_decay: 0.5").apply(1, 0)
    assert np.flatnonzero(table.blob.data[:, 0] != 1).tolist() == moved
    assert table.blob.data[1:4, 0].tolist() == [-2.5, -0.5, -1.5]


def test_workers_can_exchange_touched_slices(engine):
    table = Table(engine, "SparseLinear")
    table.run([4, 1, 4])
    touched = model_of(table.net).graph.parameters[0].touched
    touched.add(np.array([6, 1]))
    assert touched.indices().tolist() == [1, 4, 6]
    assert touched.fetch_diff().tolist() == [[1, 1], [2, 2], [0, 0]]
    touched.assign_diff(np.array([[1, 2], [3, 4], [5, 6]]))
    assert table.blob.diff[1].tolist() == [0, 2, 0, 0, 4, 0, 6]
