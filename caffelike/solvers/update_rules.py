"""The solvers' update rules, each as one formula over a weight, its gradient and its history."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass

from caffelike.engines.formula import Expr, Formula, sign, sqrt


@dataclass(frozen=True)
class Terms:
    """What a rule may use. `gradient` is already clipped, averaged and regularized."""

    gradient: Expr
    first: Expr  # the two kinds of history
    second: Expr
    rate: Expr
    correction: Expr  # of Adam's bias towards 0
    momentum: Expr
    square_decay: Expr  # `rms_decay`, or Adam's `momentum2`
    delta: Expr


def _blend(old: Expr, new: Expr, kept: Expr) -> Expr:
    return kept * old + (1 - kept) * new


def _sgd(t: Terms) -> tuple[Expr, ...]:
    velocity = t.momentum * t.first + t.rate * t.gradient
    return velocity, velocity


def _nesterov(t: Terms) -> tuple[Expr, ...]:
    velocity = t.momentum * t.first + t.rate * t.gradient
    return (1 + t.momentum) * velocity - t.momentum * t.first, velocity


def _adagrad(t: Terms) -> tuple[Expr, ...]:
    squares = t.first + t.gradient * t.gradient
    return t.rate * t.gradient / (sqrt(squares) + t.delta), squares


def _rmsprop(t: Terms) -> tuple[Expr, ...]:
    squares = _blend(t.first, t.gradient * t.gradient, t.square_decay)
    return t.rate * t.gradient / (sqrt(squares) + t.delta), squares


def _adadelta(t: Terms) -> tuple[Expr, ...]:
    squares = _blend(t.first, t.gradient * t.gradient, t.momentum)
    step = t.gradient * sqrt((t.second + t.delta) / (squares + t.delta))
    return t.rate * step, squares, _blend(t.second, step * step, t.momentum)


def _adam(t: Terms) -> tuple[Expr, ...]:
    mean = _blend(t.first, t.gradient, t.momentum)
    squares = _blend(t.second, t.gradient * t.gradient, t.square_decay)
    return t.rate * t.correction * mean / (sqrt(squares) + t.delta), mean, squares


@dataclass(frozen=True)
class Rule:
    """`step` gives the update to subtract, then the new value of each history."""

    name: str
    step: Callable[[Terms], tuple[Expr, ...]]
    histories: int = 1
    decays_apart: bool = False  # decay is added to the update, not to the gradient
    update_is_history: bool = False


RULES = {
    rule.name: rule
    for rule in (
        Rule("SGD", _sgd, update_is_history=True),
        Rule("Nesterov", _nesterov),
        Rule("AdaGrad", _adagrad),
        Rule("RMSProp", _rmsprop),
        Rule("AdaDelta", _adadelta, histories=2),
        Rule("Adam", _adam, histories=2),
        Rule("AdamW", _adam, histories=2, decays_apart=True),
    )
}
REGULARIZERS: dict[str, Callable[[Expr], Expr]] = {"L1": sign, "L2": lambda weight: weight}


@functools.cache
def update_formula(rule: Rule, regularizer: str, moves: bool, gives_update: bool) -> Formula:
    """A whole step. Its results: the new weight if `moves`, the update if asked, the histories."""

    def step(
        weight: Expr, diff: Expr, first: Expr, second: Expr,
        scale: Expr, rate: Expr, correction: Expr,
        lr_mult: Expr, decay: Expr, momentum: Expr, square_decay: Expr, delta: Expr,
    ) -> tuple[Expr, ...]:  # fmt: skip
        rate, pull = rate * lr_mult, decay * REGULARIZERS[regularizer](weight)
        gradient = diff * scale if rule.decays_apart else diff * scale + pull
        terms = Terms(gradient, first, second, rate, correction, momentum, square_decay, delta)
        update, *histories = rule.step(terms)
        if rule.decays_apart:
            update = update + rate * pull
        return *[weight - update] * moves, *[update] * gives_update, *histories

    step.__name__ = f"{rule.name.lower()}_update"
    return Formula(step)
