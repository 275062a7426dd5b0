"""What is special to the cpu engine: its choice of kernels, its threads and its cache."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import caffelike
from caffelike.cli import group
from caffelike.compat.net import model_of
from caffelike.engines import create_engine
from caffelike.engines.calls import (
    ConvBackwardData,
    ConvBackwardWeight,
    ConvForward,
    PoolBackward,
    PoolForward,
    Window,
)
from caffelike.engines.formula import Expr, formula, identity
from tests.engines.harness import Layout, check, conv_shapes, convolution_case
from tests.platforms.marks import needs_fork, sends_signals
from tests.support import PATIENCE, net_from_text, normal

ROOT = Path(__file__).parents[2]
CHANNELS_LAST = Layout("channels last")
NET = """
layer { name: "in" type: "Input" top: "x" input_param { shape { dim: [4, 16, 24, 24] } } }
layer { name: "conv" type: "Convolution" bottom: "x" top: "y"
        convolution_param { num_output: 32 kernel_size: 3 weight_filler { type: "msra" } } }
layer { name: "relu" type: "ReLU" bottom: "y" top: "y" }
"""


def python(*arguments, **environment):
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=ROOT,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(process):
    output = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0, output
    return output


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize("kind", [ConvForward, ConvBackwardData, ConvBackwardWeight])
@pytest.mark.parametrize(
    ("images", "channels", "outputs", "size", "kernel", "method"),
    [
        (3, 24, 37, (21, 18), 3, "winograd F(4,3)"),  # within one core's cache
        (2, 20, 50, (11, 14), 5, "winograd F(4,5)"),
        (9, 150, 170, (22, 23), 3, "winograd F(4,3)"),  # stage by stage
        (4, 24, 37, (14, 15), 3, "winograd F(5,3)"),
        (9, 150, 170, (13, 15), 3, "winograd F(5,3)"),
        (1, 130, 140, (6, 6), 3, "winograd F(2,3)"),
        (2, 3, 70, (40, 33), 7, "direct"),
        (4, 600, 90, (15, 15), 1, "direct"),  # the depth in blocks, and in parts
    ],
)
def test_each_method_at_sizes_that_are_cut_into_blocks(
    images, channels, outputs, size, kernel, method, kind, threads
):
    def case(ops, tensors):
        shapes = {
            "x": (images, channels, *size),
            "weight": (outputs, channels, kernel, kernel),
            "y": (images, outputs, *size),
        }
        made = [
            (tensors.out if name in kind.written else tensors.normal)(
                shape, Layout() if name == "weight" else CHANNELS_LAST
            )
            for name, shape in shapes.items()
        ]
        ops.run(kind(*made, Window((kernel,) * 2, (1, 1), (kernel // 2,) * 2, (1, 1)), 1))

    program = check(create_engine("cpu", threads=threads), case, 3e-5)
    assert method in {call.name for call in program.calls}


@pytest.mark.parametrize(
    "conv",
    [
        conv_shapes((1, 3, 96, 128), 4, 64, stride=32),
        conv_shapes((2, 5, 24, 32), 3, 16, stride=8, pad=4),
        conv_shapes((2, 6, 24, 32), 6, 16, stride=8, pad=4, groups=2),
        conv_shapes((1, 2, 31, 22), 3, 11, stride=4, pad=1),  # ends amid its phases
        conv_shapes((1, 2, 26, 3), 3, 3, stride=5),  # some phases meet no tap
        conv_shapes((1, 3, 40, 43), 2, 12, stride=8, pad=3, dilation=3),
        conv_shapes((1, 3, 25, 23), 2, 6, stride=6, pad=2, dilation=4),
        conv_shapes((2, 2, 4, 5, 7, 6), 3, 3, stride=3, pad=1),
    ],
    ids=lambda conv: f"{conv.window.kernel} by {conv.window.stride[0]}",
)
@pytest.mark.parametrize("accumulate", [False, True])
def test_a_data_gradient_of_any_stride_takes_few_launches(conv, accumulate):
    layouts = CHANNELS_LAST, Layout(), CHANNELS_LAST
    case = convolution_case(ConvBackwardData, conv, layouts, accumulate)
    program = check(create_engine("cpu", threads=2), case)
    assert sum(call.name == "direct" for call in program.calls) <= 4 ** len(conv.window.kernel)


@formula
def moments(x: Expr, scale: Expr):
    return x * scale, x * x


@pytest.mark.parametrize("threads", [2, 5])
@pytest.mark.parametrize("layout", [Layout(), CHANNELS_LAST], ids=["plain", "channels last"])
@pytest.mark.parametrize("kept", [(), (0,), (1,), (0, 1), (1, 2, 3), (0, 2, 3), (3,)], ids=str)
def test_large_reductions_are_shared_between_threads(kept, layout, threads):
    shape = (5, 37, 30, 41)
    reduced = tuple(size if axis in kept else 1 for axis, size in enumerate(shape))

    def case(ops, tensors):
        x, scale = tensors.normal(shape, layout), tensors.normal((1, 37, 1, 1))
        ops.sum(
            moments, x, scale, out=[tensors.out(reduced), tensors.out(reduced, accumulate=True)]
        )
        ops.max(identity, x, out=tensors.out(reduced))

    check(create_engine("cpu", threads=threads), case, 1e-4 if not kept else 2e-5)


@pytest.mark.parametrize(
    "conv",
    [
        conv_shapes((3, 20, 37, 30), 20, 3, 2, 1, groups=20),  # by rows
        conv_shapes((1, 330, 3, 11), 330, 5, 1, 2, groups=330),  # and by channels
        conv_shapes((1, 42, 4001), 42, 4, 3, 2, groups=42),  # and by columns
    ],
    ids=["rows", "channels", "columns"],
)
def test_stencils_are_shared_between_threads(conv):
    def pooling(ops, t):
        x, dy = t.normal(conv.x, CHANNELS_LAST), t.normal(conv.y, CHANNELS_LAST)
        for method in ("max", "average"):
            argmax = t.out(conv.y, CHANNELS_LAST, dtype=np.int32) if method == "max" else None
            ops.run(PoolForward(x, t.out(conv.y, CHANNELS_LAST), argmax, conv.window, method))
            dx = t.out(conv.x, CHANNELS_LAST, accumulate=True)
            ops.run(PoolBackward(dx, dy, argmax, conv.window, method))

    engine, layout = create_engine("cpu", threads=5), (CHANNELS_LAST, Layout(), CHANNELS_LAST)
    check(engine, pooling)
    for kind in (ConvForward, ConvBackwardData, ConvBackwardWeight):
        check(engine, convolution_case(kind, conv, layout, accumulate=True))


@pytest.mark.parametrize("lanes", ["16", "8", "4"])
def test_the_ops_pass_at_each_vector_width(lanes):
    """`make test-widths` goes on to convolutions' windows, recurrences and random nets."""
    from caffelike.engines.cpu.target import LANES

    chosen = "test_gemm" if int(lanes) == LANES else ""  # this width has the whole suite anyway
    arguments = "-m", "pytest", "-qx", "-p", "no:cacheprovider", "--engines=cpu", "-k", chosen
    process = python(*arguments, "tests/engines/test_ops.py", CAFFELIKE_LANES=lanes)
    assert " passed" in output_of(process)


def forward(threads=2, **options):
    caffelike.set_random_seed(0)
    net = net_from_text(
        NET, caffelike.TEST, engine=create_engine("cpu", threads=threads, **options)
    )
    net.blobs["x"].data[...] = normal(4, 16, 24, 24)
    return net, net.forward()["y"]


def test_winograd_can_be_switched_off(monkeypatch):
    def kernels():
        (stretch,) = model_of(forward()[0]).plan.steps()
        return " ".join(call.name for call in stretch.forward_program().calls)

    assert "winograd" in kernels()
    monkeypatch.setenv("CAFFELIKE_WINOGRAD", "0")
    assert "winograd" not in kernels()


def test_two_nets_run_in_two_threads():
    nets = [forward() for _ in range(2)]

    def keeps_its_result(pair):
        net, expected = pair
        return all(np.array_equal(net.forward()["y"], expected) for _ in range(100))

    with ThreadPoolExecutor(2) as executor:
        assert all(executor.map(keeps_its_result, nets))


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_runs_its_parents_net_on_its_own_memory():
    net, expected = forward()

    def child():
        is_same = np.array_equal(net.forward()["y"], expected)
        net.blobs["x"].data[...] = 0
        os._exit(0 if is_same else 1)

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(PATIENCE)
    assert process.exitcode == 0
    np.testing.assert_array_equal(net.forward()["y"], expected)


@sends_signals
def test_ctrl_c_stops_a_loop_and_leaves_the_net_usable():
    script = """
        import numpy as np
        from tests.engines.test_cpu import forward
        net, expected = forward()
        try:
            print("running", flush=True)
            while True:
                net.forward()
        except KeyboardInterrupt:
            print(np.array_equal(net.forward()["y"], expected))
    """
    handler = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    process = python("-c", handler + textwrap.dedent(script))
    assert process.stdout.readline() == "running\n"
    process.send_signal(signal.SIGINT)
    assert output_of(process) == "True\n"


RECTIFY = """
import sys
from tests.support import LayerCase
result = LayerCase("cpu", 'type: "ReLU"', [[-1, 2]]).forward().tolist()
print(result, "caffelike.engines.cpu.kernels" in sys.modules)
"""


def test_two_processes_fill_the_cache_and_a_third_needs_no_compiler(tmp_path):
    def start():
        return python("-c", RECTIFY, CAFFELIKE_CACHE_DIR=str(tmp_path), OMP_NUM_THREADS="1")

    assert all(output_of(process).startswith("[0.0, 2.0]") for process in [start(), start()])
    assert output_of(start()) == "[0.0, 2.0] False\n"
    for file in tmp_path.rglob("sweep*"):
        file.write_bytes(file.read_bytes()[:200])
    assert output_of(start()) == "[0.0, 2.0] False\n"


def test_a_cache_that_cannot_be_written_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    process = python("-c", RECTIFY, CAFFELIKE_CACHE_DIR=str(tmp_path / "file"), OMP_NUM_THREADS="1")
    assert output_of(process) == "[0.0, 2.0] True\n"


def test_threads_follow_the_setting_then_the_environment_then_the_cpus(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert 1 <= create_engine("cpu").threads <= os.cpu_count()
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert create_engine("cpu").threads == 3
    caffelike.set_num_threads(5)
    assert create_engine("cpu").threads == 5


@pytest.mark.parametrize("flag", ["-model {}", "-model={}", "--model {}", "--model={}"])
def test_time_shows_each_layers_speed_and_kernel(tmp_path, flag):
    (tmp_path / "net.prototxt").write_text("force_backward: true" + NET)
    arguments = [part.format(tmp_path / "net.prototxt") for part in flag.split()]
    result = CliRunner().invoke(group, ["time", *arguments, "-iterations", "2", "-engine", "cpu"])
    rows = [line.split() for line in result.output.splitlines() if line.startswith("conv ")]
    assert len(rows) == 2
    assert all(float(row[1]) > 0 and float(row[2]) >= 0 and "winograd" in row for row in rows)
    assert "fused into a neighbour" in result.output
    assert "Average Forward-Backward" in result.output


def test_large_channels_last_tensors_cross_to_arrays_and_back():
    engine, values = create_engine("cpu"), normal(3, 37, 50, 61)
    tensor = engine.empty(values.shape, order=(0, 2, 3, 1))
    tensor.assign(values)
    np.testing.assert_array_equal(engine.host_view(tensor), values)
    np.testing.assert_array_equal(tensor.fetch(), values)
