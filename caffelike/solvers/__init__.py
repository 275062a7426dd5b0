"""Solvers: update rules, schedules and the training loop."""

from __future__ import annotations

from caffelike.config import StrPath, load_net, load_solver
from caffelike.engines import create_engine
from caffelike.engines.formula import Expr, formula
from caffelike.engines.recorder import Ops
from caffelike.layers.base import Context
from caffelike.net import Net
from caffelike.plan.program import record
from caffelike.proto import pb
from caffelike.seeds import next_seed


@formula
def sgd(
    weight: Expr,
    gradient: Expr,
    history: Expr,
    rate: Expr,
    lr_mult: Expr,
    decay: Expr,
    momentum: Expr,
) -> tuple[Expr, ...]:
    step = momentum * history + rate * lr_mult * (gradient + decay * weight)
    return weight - step, step, step


class SGDSolver:
    """Stochastic gradient descent with momentum, at a fixed rate."""

    def __init__(self, path: StrPath) -> None:
        config = load_solver(path)
        self.param = config.message
        self._engine = create_engine()
        net = load_net(config.origin.find(self.param.net, "net"))
        context = Context(Ops(self._engine), next_seed())
        self.net = Net._from_config(net, pb.NetState(phase=pb.TRAIN), context)
        self.iter = 0
        self._rate = self._engine.empty(())
        self._update = record(self._engine, self._record_update)

    def _record_update(self, ops: Ops) -> None:
        for parameter in self.net._graph.parameters:
            if parameter.is_learned:
                blob = parameter.blob
                tensors = blob.tensor(), blob.tensor(diff=True), self._engine.empty(blob.shape)
                decay = self.param.weight_decay * parameter.decay_mult
                settings = self._rate, parameter.lr_mult, decay, self.param.momentum
                ops.map(sgd, *tensors, *settings, out=tensors)

    def step(self, iterations: int) -> None:
        for _ in range(iterations):
            self.net.clear_param_diffs()
            self.net._plan.forward()
            self.net._plan.backward(merge_fan_outs=True)
            self._rate.assign(self.param.base_lr)
            self._update()
            self.iter += 1


def get_solver(path: StrPath) -> SGDSolver:
    return SGDSolver(path)
