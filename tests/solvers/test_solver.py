"""The solver as Python scripts use it."""

import logging
import math
import sys
from pathlib import Path

import numpy as np
import pytest

import caffelike
from tests.solvers.project import metrics, saved, train_here, weights, write_project, write_solver

# The loss is the parameter itself, so plain SGD lowers it by exactly the rate.
SLOPE = """
net_param {
  layer { name: "one" type: "DummyData" top: "one"
          dummy_data_param { shape { dim: 1 dim: 1 } data_filler { value: 1 } } }
  layer { name: "w" type: "InnerProduct" bottom: "one" top: "loss" loss_weight: 1
          inner_product_param { num_output: 1 bias_term: false } }
}
base_lr: 1 snapshot_after_train: false
"""


def slope_solver(settings, **options):
    Path("slope.prototxt").write_text(SLOPE + settings)
    return caffelike.get_solver("slope.prototxt", **options)


def weight(solver):
    return solver.net.params["w"][0].data.item()


def test_steps_go_through_the_update_of_a_subclass():
    class Halving(caffelike.SGDSolver):
        def apply_update(self):
            self.net.params["w"][0].diff[...] /= 2
            super().apply_update()

    Path("slope.prototxt").write_text(SLOPE + 'lr_policy: "fixed" max_iter: 3')
    solver = Halving("slope.prototxt")
    solver.step(1)
    solver.solve()
    assert weight(solver) == -1.5


@pytest.mark.parametrize(
    ("settings", "rates"),
    [
        ('"fixed"', [1, 1]),
        ('"step" gamma: 0.5 stepsize: 2', [1, 1, 0.5, 0.5, 0.25]),
        ('"exp" gamma: 0.5', [1, 0.5, 0.25]),
        ('"inv" gamma: 1 power: 2', [1, 1 / 4, 1 / 9]),
        ('"multistep" gamma: 0.5 stepvalue: [1, 1, 4]', [1, 0.5, 0.25, 0.25, 0.125]),
        ('"poly" power: 0.5 max_iter: 2', [1, 0.5**0.5, 0, 0]),
        ('"sigmoid" gamma: -1 stepsize: 1', [math.e / (1 + math.e), 0.5, 1 / (1 + math.e)]),
        ('"sigmoid" gamma: 1 stepsize: 5000', [0, 0]),
        ('"cosine" max_iter: 3 min_lr: 0.2', [1, 0.8, 0.4, 0.2, 0.2]),
        ('"fixed" warmup_iter: 2 warmup_start_lr: 0.5', [0.5, 0.75, 1, 1]),
        ('"cosine" warmup_iter: 2 max_iter: 5', [0, 0.5, 1, 0.75, 0.25]),
    ],
)
def test_policies_give_their_rates(settings, rates):
    solver = slope_solver(f"lr_policy: {settings}")
    for rate in rates:
        before = weight(solver)
        assert solver.lr == pytest.approx(rate, abs=1e-6)
        solver.step(1)
        assert before - weight(solver) == pytest.approx(rate, abs=1e-6)


def test_iter_size_averages_the_gradient_and_average_loss_the_display(engine):
    solver = slope_solver(
        'lr_policy: "fixed" iter_size: 3 average_loss: 2 display: 1', engine=engine
    )
    events = []
    solver.add_listener(events.append)
    solver.step(4)
    assert weight(solver) == pytest.approx(-4)
    assert [event["loss"] for event in events] == pytest.approx([0, -0.5, -1.5, -2.5])
    assert [path.name for path in Path().iterdir()] == ["slope.prototxt"]


def test_callbacks_surround_the_passes_and_may_change_gradients_and_settings():
    solver = slope_solver('lr_policy: "fixed"')
    diff, seen = solver.net.params["w"][0].diff, []

    def triple():
        seen.append(diff.item())
        diff[...] *= 3

    solver.add_callback(lambda: seen.append(diff.item()), triple)
    solver.step(1)
    solver.param.base_lr = 2
    solver.step(np.int64(1))
    assert seen == [0, 1, 0, 1]
    assert weight(solver) == -9


def test_apply_update_uses_the_diffs_as_they_are():
    solver = slope_solver('lr_policy: "fixed"')
    solver.net.params["w"][0].diff[...] = 0.25
    solver.apply_update()
    assert (weight(solver), solver.iter) == (-0.25, 1)


def test_the_class_beats_the_files_type_as_in_caffe_but_says_so(caplog):
    assert type(slope_solver('lr_policy: "fixed" type: "Adam"')) is caffelike.AdamSolver
    assert caffelike.SGDSolver(Path("slope.prototxt")).param.type == "SGD"
    assert 'ignores `type: "Adam"`' in caplog.text


def test_test_nets_have_their_own_stages_and_see_the_trained_weights(engine):
    extra = 'layer { name: "mean" type: "Reduction" bottom: "x" top: "sum" include { stage: "b" } }'
    write_project(extra, test_iter="[1, 2]", test_state='[{ stage: "a" }, { stage: "b" }]')
    solver = caffelike.get_solver("solver.prototxt", engine=engine)
    solver.solve()
    for net in solver.test_nets:
        np.testing.assert_array_equal(net.params["last"][0].data, solver.net.params["last"][0].data)
    tests = [
        (e["iter"], e["net"], "sum" in e["outputs"]) for e in metrics() if e["event"] == "test"
    ]
    assert tests == [(at, net, net == 1) for at in (0, 10, 20) for net in (0, 1)]
    assert solver.iter == 20


def test_weights_in_the_solver_file_are_loaded_in_order():
    write_project()
    for name, seed in (("a", 2), ("b", 3)):
        write_solver(random_seed=seed)
        caffelike.get_solver("solver.prototxt").net.save(f"{name}.caffemodel")
    write_solver(weights='"a.caffemodel, b.caffemodel"')
    loaded = caffelike.get_solver("solver.prototxt").net.params["first"][0].data
    np.testing.assert_array_equal(loaded, weights("b.caffemodel")["first", 0])


def test_debug_info_logs_mean_magnitudes(caplog):
    solver = slope_solver('lr_policy: "fixed" display: 2 debug_info: true')
    with caplog.at_level(logging.INFO, "caffelike"):
        solver.step(3)
    assert caplog.text.count("[Forward] Layer one, top blob one data: 1\n") == 2
    assert "[Forward] Layer w, param blob 0 data: 2\n" in caplog.text
    assert "[Backward] Layer w, param blob 0 diff: 1\n" in caplog.text
    assert "L1 norm = (2, 1); L2 norm = (2, 1)" in caplog.text


@pytest.mark.parametrize(
    ("prefix", "written"),
    [
        (None, "conf/solver"),
        ('"new/"', "new/solver"),
        ('"conf"', "conf/solver"),
        ('"near/x"', "conf/near/x"),
    ],
)
def test_a_prefix_may_be_left_out_be_a_folder_or_lie_beside_the_solver(prefix, written):
    write_project(snapshot_prefix=prefix)
    Path("conf/near").mkdir(parents=True)
    caffelike.get_solver(Path("solver.prototxt").rename("conf/solver.prototxt")).snapshot()
    assert saved(written) == [0]


SCRIPTED = """
import caffelike

class Scripted(caffelike.Layer):
    '''Gives the numbers of its param_str, one per pass.'''

    def setup(self, bottom, top):
        self.values, self.passes = [float(x) for x in self.param_str.split()], 0

    def reshape(self, bottom, top):
        top[0].reshape(1)

    def forward(self, bottom, top):
        top[0].data[...] = self.values[self.passes]
        self.passes += 1

    def get_state(self):
        return {"passes": self.passes}

    def set_state(self, state):
        self.passes = state["passes"]
"""


@pytest.fixture
def watching(monkeypatch):
    """Makes a solver that tests at every iteration and finds the given values."""
    Path("scripted.py").write_text(SCRIPTED)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "scripted", raising=False)

    def make(values, top="my_accuracy", **settings):
        layer = f"""layer {{ name: "s" type: "Python" top: "{top}" include {{ phase: TEST }}
            python_param {{ module: "scripted" layer: "Scripted" param_str: "{values}" }} }}"""
        usual = {"test_iter": 1, "test_interval": 1, "display": 1, "monitor": f'"{top}"'}
        write_project(layer, **{"max_iter": len(values.split()) - 1} | usual | settings)
        return caffelike.get_solver("solver.prototxt")

    return make


def test_the_best_snapshot_outlives_the_last_few(watching):
    watching("1 5 3 nan 5 2", snapshot=1, snapshot_keep=2, snapshot_best="true").solve()
    assert saved() == [4, 5]
    assert len(list(Path("out").glob("*.caffemodel"))) == 3
    solver = caffelike.get_solver("solver.prototxt")
    solver.restore("out/run_best.solverstate")
    assert solver.iter == 1
    before = metrics()
    solver.solve()
    assert metrics() == before


def test_early_stopping_counts_tests_without_enough_gain_and_stays_stopped(watching):
    solver = watching("9 5 4.9 3 2.9 2.8 0 0", top="error", early_stop_patience=2, min_delta=0.5)
    solver.solve()
    assert saved() == [solver.iter] == [5]
    resumed = caffelike.get_solver("solver.prototxt")
    resumed.solve("out/run_iter_5.solverstate")
    assert resumed.iter == 5


def test_plateau_drops_the_rate_down_to_its_floor_and_resumes(watching):
    settings = {"gamma": 0.5, "min_lr": 0.02, "plateau_patience": 2, "snapshot": 4}
    watching("1 2 2 2 1 1 1 1", lr_policy='"plateau"', **settings).solve()
    rates = [0.05, 0.05, 0.05, 0.025, 0.025, 0.02, 0.02, 0.02]
    assert [event["lr"] for event in metrics() if "lr" in event] == rates
    caffelike.get_solver("solver.prototxt").solve("out/run_iter_4.solverstate")
    assert [event["lr"] for event in metrics() if "lr" in event] == rates


def test_a_monitor_that_cannot_be_understood_is_refused_before_training(watching):
    with pytest.raises(caffelike.ConfigError, match="did you mean `accuracy`"):
        watching("1", snapshot_best="true", monitor='"acuracy"')
    with pytest.raises(caffelike.ConfigError, match="higher or a lower `overlap`"):
        watching("1", top="overlap", snapshot_best="true")
    watching("1 2 0", top="overlap", snapshot_best="true", monitor_mode="MIN").solve()
    np.testing.assert_equal(
        weights("out/run_best.caffemodel"), weights("out/run_iter_2.caffemodel")
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"lr_policy": '"poly"', "power": 0.5},
        {"lr_policy": None, "base_lr": None, "max_iter": None},
        {"lr_policy": '"step"', "test_initialization": "false"},
        {"lr_policy": '"nonsense"', "weight_decay": 0.1, "regularization_type": '"L3"'},
        {"max_iter": -1},
    ],
)
def test_a_solver_that_only_scores_needs_no_rate(capsys, settings):
    """Caffe 1.0 runs each of these: it saves, shows the loss, and tests."""
    write_project(**{"max_iter": 0} | settings)
    log = train_here(capsys)
    assert "Iteration 0, loss = " in log and "Test net output #0: accuracy" in log
    assert saved() == [0]


def test_an_update_without_a_rate_is_refused_and_changes_nothing():
    write_project(max_iter=0, lr_policy=None)
    solver = caffelike.get_solver("solver.prototxt")
    with pytest.raises(caffelike.ConfigError, match="needs the solver's `lr_policy`"):
        solver.step(1)
    assert solver.iter == solver.net.params["norm"][2].data == 0
