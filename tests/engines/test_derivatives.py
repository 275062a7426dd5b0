from math import inf, log, nan

import numpy as np
import pytest

from caffelike.engines import create_engine
from caffelike.engines import formula as f
from caffelike.engines.derivatives import ZERO, gradients, simplified
from caffelike.engines.primitives import PRIMITIVES
from tests.engines.test_primitives import evaluated

X, Y = f.operand(0), f.operand(1)


def at(expr, x, y):
    """Its values in float64, for inputs that a float32 holds."""
    return evaluated(create_engine("numpy", dtype=np.float64), lambda _, __: expr, x, y)


def assert_matches_differences(expr, x, y):
    for leaf, slope in zip((X, Y), gradients(expr, (X, Y)), strict=True):
        above, below = (at(f.substitute(expr, {leaf: leaf + h}), x, y) for h in (1e-6, -1e-6))
        np.testing.assert_allclose(at(slope, x, y), (above - below) / 2e-6, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("op", [op for op, row in PRIMITIVES.items() if row.derivative])
def test_each_derivative_matches_central_differences(op):
    args = (X > 1, X, Y) if op == "where" else (X, Y)[: PRIMITIVES[op].arity]
    assert_matches_differences(f.Expr(op, args), *np.random.default_rng(0).uniform(0.2, 2, (2, 20)))


@pytest.mark.parametrize("seed", range(60))
def test_random_expressions_match_central_differences(seed):
    random = np.random.default_rng(seed)
    makers = [
        *(lambda a, b, c: a + b, lambda a, b, c: a - b, lambda a, b, c: a * b, lambda a, b, c: -a),
        *(lambda a, b, c: f.maximum(a, b), lambda a, b, c: f.minimum(a, b), lambda a, b, c: abs(a)),
        lambda a, b, c: f.where(a > 0.3, f.log(a), b),
        lambda a, b, c: f.where((a < b) | (c > 0.7), c, a),
        lambda a, b, c: f.sqrt(f.maximum(a - 0.3, 0)),
        lambda a, b, c: a / (1 + b**2),
        lambda a, b, c: f.sin(a) * (b > c),
    ]
    made = [X, Y, X, Y, f.number(1), f.number(0)]
    for _ in range(8):
        made.append(random.choice(makers)(*(made[i] for i in random.integers(len(made), size=3))))
    expr, inputs = sum(made[-4:]), random.uniform(-1, 1, (2, 10))
    np.testing.assert_allclose(at(simplified(expr), *inputs), at(expr, *inputs), rtol=1e-12)
    assert_matches_differences(expr, *inputs)


@pytest.mark.parametrize(
    ("expr", "x", "y", "slopes"),
    [
        (f.where(f.equal(Y, Y), (X - Y) ** 2, 0), 1, nan, (0, 0)),
        (f.where(inf > Y, abs(X - Y) * X, 0), 1, inf, (0, 0)),
        (f.where(Y > 0, f.log(X) - f.log(Y), 0), 0, 0, (0, 0)),
        (f.where(X > 0, f.sqrt(X), X * Y), -4, 3, (3, -4)),
        (f.sqrt(f.where(X > 0, X, 0)), -1, 0, (0, 0)),
        (f.sqrt(f.maximum(X, 0)), -1, 0, (0, 0)),
        (f.where(X > 0, f.log(X), 0) + f.where(X > 1, f.log(X), X), 0, 0, (1, 0)),
        (f.where(X > 0, X, f.exp(X) - 1), 1000, 0, (1, 0)),
        # From here on, as PyTorch gives them.
        (X**Y, 0, 2, (0, 0)),
        (X**Y, 0, 1, (1, 0)),
        (X**Y, 0, 0, (0, 0)),
        (X**Y, 2, 3, (12, 8 * log(2))),
        (X**7, -2, 0, (448, 0)),
        (f.power(X, 0), 0, 0, (0, 0)),
        (abs(X), 0, 0, (0, 0)),
        (f.maximum(X, Y), 1, 1, (0.5, 0.5)),
        (f.minimum(X, X), 1, 1, (1, 0)),
        (f.sqrt(X), 0, 0, (inf, 0)),
        (X * Y, 1, nan, (nan, 1)),
    ],
)
def test_slopes_at_awkward_points(expr, x, y, slopes):
    np.testing.assert_allclose(
        [at(slope, [x], [y])[0] for slope in gradients(expr, (X, Y))], slopes
    )


def test_a_gated_upstream_gradient_stops_nan():
    (slope,) = gradients(f.log(X), [X], f.where(~f.equal(Y, 0), Y, 0))
    np.testing.assert_array_equal(at(slope, [0, 2], [0, 3]), [0, 1.5])


def test_gradients_are_as_short_as_by_hand():
    dy = f.operand(2)
    assert gradients(f.where(X > 0, X, X * Y), (X, Y), dy) == [
        f.where(X > 0, dy, dy * Y),
        f.where(~(X > 0), dy * X, 0),
    ]
    assert gradients(f.floor(X) + f.log(Y), (X, Y), dy) == [ZERO, dy / Y]
