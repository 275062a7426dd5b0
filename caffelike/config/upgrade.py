"""Rewrites Caffe's older ways of declaring nets and solvers into the current ones."""

from __future__ import annotations

from caffelike.config.tree import Config, Origin
from caffelike.proto import pb


def upgrade_net(config: Config[pb.NetParameter]) -> None:
    """Bring a net up to date, in place, keeping its source positions."""
    net, origin = config.message, config.origin
    if not net.input:
        return
    layer = pb.LayerParameter(name="input", type="Input", top=net.input)
    layer.input_param.shape.extend(net.input_shape)
    for start in range(0, len(net.input_dim), 4):
        layer.input_param.shape.add(dim=net.input_dim[start : start + 4])
    net.layer.insert(0, layer)
    place = Origin(origin.where("input"), {"top": origin.fields.get("input", [])})
    origin.fields.setdefault("layer", []).insert(0, place)
    net.ClearField("input")
    net.ClearField("input_shape")
    net.ClearField("input_dim")


def upgrade_solver(config: Config[pb.SolverParameter]) -> None:
    """Turn the `solver_type` enum into the `type` string, in place."""
    solver = config.message
    if solver.HasField("solver_type"):
        names = ["SGD", "Nesterov", "AdaGrad", "RMSProp", "AdaDelta", "Adam"]
        solver.type = names[solver.solver_type]
        solver.ClearField("solver_type")
