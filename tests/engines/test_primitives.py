import math

import numpy as np
import pytest

from caffelike.engines import create_engine
from caffelike.engines import formula as f
from caffelike.engines.cpu.codegen.sweep import OPERATIONS
from caffelike.engines.erf import erf
from caffelike.engines.primitives import PRIMITIVES
from tests.engines.harness import check, prepare

EXACT = {"erf": np.vectorize(math.erf), "sin": np.sin, "cos": np.cos}


def evaluated(engine, function, *arrays):
    def case(ops, t):
        ops.map(f.Formula(function), *map(t.given, arrays), out=t.out(np.shape(arrays[0])))

    tensors, program = prepare(engine, case)
    program()
    return tensors.made[-1][0].fetch()


def floats_of_every_size():
    random = np.random.default_rng(0)
    anywhere = random.integers(0x02000000, 0x7F800000, 20_000, np.uint32).view(np.float32)
    near_zeros = np.arange(1, 30_000) * (math.pi / 2)
    nearest_to_zeros = [16367173 * 2.0**72, 16367173 * 2.0**73, 252.89821, 2.1999385e10]
    sizes = np.concatenate([anywhere, near_zeros, nearest_to_zeros, random.uniform(0, 5, 20_000)])
    return (sizes * random.choice([-1, 1], len(sizes))).astype(np.float32)


def test_the_cpu_engine_has_code_for_each_primitive():
    assert OPERATIONS.keys() == PRIMITIVES.keys()


@pytest.mark.parametrize("op", PRIMITIVES)
def test_each_primitive_runs_as_in_numpy(engine, op):
    def apply(a, b, c):
        conditions = {"where": 1, "not": 1, "and": 2, "or": 2}.get(op, 0)
        args = [x > 1 if i < conditions else x for i, x in enumerate((a, b, c))]
        return f.Expr(op, tuple(args[: PRIMITIVES[op].arity]))

    def case(ops, t):
        ops.map(
            f.Formula(apply), *(t.given(abs(t.random(37)) + 0.1) for _ in "abc"), out=t.out((37,))
        )

    check(engine, case)


@pytest.mark.parametrize("name", EXACT)
def test_functions_are_within_three_ulps_everywhere(engine, name):
    x = floats_of_every_size()
    found = evaluated(create_engine(engine), getattr(f, name), x)
    exact = EXACT[name](x.astype(np.float64))
    assert (abs(found - exact) / np.spacing(abs(exact).astype(np.float32))).max() <= 3
    assert abs(found).max() <= 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("erf", [0, 1, -1, math.nan]),
        ("sin", [0, math.nan, math.nan, math.nan]),
        ("cos", [1, math.nan, math.nan, math.nan]),
    ],
)
def test_functions_at_zero_infinity_and_nan(engine, name, expected):
    found = evaluated(create_engine(engine), getattr(f, name), [0, math.inf, -math.inf, math.nan])
    np.testing.assert_array_equal(found, expected)


def test_erf_is_exact_in_float64():
    x = np.concatenate([np.linspace(-7, 7, 20_001), np.logspace(-300, 0, 2_000)])
    np.testing.assert_allclose(erf(x), EXACT["erf"](x), rtol=5e-16, atol=0)
    assert erf(np.float32(0.5)) == np.float32(math.erf(0.5))


def test_what_onnx_lacks_is_spelled_in_what_it_has():
    x = np.array([-1, -0.5, 1e-12, 1e-4, 3, 1e38, math.inf], np.float32)
    found = evaluated(create_engine("numpy"), PRIMITIVES["log1p"].onnx, x)
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(found, np.log1p(x), rtol=3e-7)


@pytest.mark.parametrize("exponent", [-5, -2, -1, 0, 0.5, 1, 2, 3, 4, 2.5])
def test_the_power_operator(exponent):
    x = np.array([-2, 0, 0.5, 3], np.float32)
    found = evaluated(create_engine("numpy"), lambda x: x**exponent, x)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(found, x**exponent, rtol=1e-6)
