"""The storages behind the layers' parameter blobs, and who shares them."""

from __future__ import annotations

from dataclasses import dataclass, field

from caffelike.blobs.value import Value
from caffelike.diagnostics import ConfigError, Report, ShapeError
from caffelike.engines.memory import ZEROS
from caffelike.graph.node import Node
from caffelike.graph.touched import TouchedSlices
from caffelike.layers.linear.indexed import SparseTable
from caffelike.proto import pb


@dataclass(eq=False)
class LearnableParam:
    """One storage. `users` are the (layer, blob index) pairs that point at it, its owner first."""

    is_learned: bool
    users: list[tuple[Node, int]]
    stated: dict[str, float] = field(default_factory=dict)  # multipliers, from any user
    touched: TouchedSlices | None = None  # set if a solver updates only some slices

    @property
    def blob(self) -> Value:
        node, index = self.users[0]
        return node.params[index]

    @property
    def lr_mult(self) -> float:
        return self.stated.get("lr_mult", 1.0) if self.is_learned else 0.0

    @property
    def decay_mult(self) -> float:
        return self.stated.get("decay_mult", 1.0) if self.is_learned else 0.0

    def clear_diff(self) -> None:
        """Zero the diff. A dense one is only marked so, and its first writer overwrites it."""
        if self.touched is None:
            self.blob.diff_buffer.tensor().memory.defer(ZEROS)
        else:
            self.touched.clear()

    def track_touched_slices(self) -> None:
        """Make the parameter sparse if all its users look it up in the same way and want that."""
        blobs = [node.params[index] for node, index in self.users]
        tables = [blob for blob in blobs if isinstance(blob, SparseTable)]
        if len(tables) == len(blobs) and len({(t.axis, t.shape) for t in tables}) == 1:
            self.touched = TouchedSlices(tables)

    def link(self) -> None:
        """Point every user's blob at the owner's memory."""
        for node, index in self.users[1:]:
            blob = node.params[index]
            for diff in (False, True):
                blob.bind(self.blob.tensor(diff).reshape(blob.shape), diff)
        if len(self.users) > 1 or self.touched:
            for node, index in self.users:
                node.layer.blobs.irreplaceable.add(index)


def spec_of(node: Node, index: int) -> pb.ParamSpec:
    declared, spec = node.declaration.param, pb.ParamSpec()
    if index < len(declared.param):
        spec.CopyFrom(declared.param[index])
    if declared.frozen:
        spec.lr_mult = 0
    return spec


def is_state(node: Node, index: int) -> bool:
    return node.builtin is not None and index in node.builtin.state_params


def collect_parameters(nodes: list[Node], report: Report) -> list[LearnableParam]:
    """Each storage once, in the order of first use."""
    parameters: list[LearnableParam] = []
    by_name: dict[str, LearnableParam] = {}
    for node in filter(lambda node: node.is_ready, nodes):
        specs, blobs = len(node.declaration.param.param), len(node.params)
        if specs > blobs:
            report.add(
                ConfigError(
                    f"`{node.name}` has {specs} `param` blocks but {blobs} parameter blobs",
                    code="param-count",
                    at=node.declaration.origin.where("param", blobs),
                    hint="a layer without a bias has one `param` block less" if blobs else None,
                )
            )
        for index in range(blobs):
            name = spec_of(node, index).name
            parameter = by_name.get(name) or LearnableParam(not is_state(node, index), [])
            if not parameter.users:
                parameters.append(parameter)
                by_name.update({name: parameter} if name else {})
            try:
                _join(parameter, node, index)
            except ConfigError as error:
                report.add(error)
    for parameter in parameters:
        parameter.track_touched_slices()
        parameter.link()
    return parameters


def _join(parameter: LearnableParam, node: Node, index: int) -> None:
    spec, blob = spec_of(node, index), node.params[index]
    owned = parameter.blob if parameter.users else blob
    origin = node.declaration.origin.child("param", index)
    loosely = spec.share_mode == spec.PERMISSIVE
    if blob.count != owned.count if loosely else blob.shape != owned.shape:
        raise ShapeError(
            f"`{node.name}` needs the shared parameter `{spec.name}` in shape {blob.shape}, but "
            f"`{parameter.users[0][0].name}` made it {owned.shape}",
            code="shared-shape",
            at=origin.where("name"),
            hint="`share_mode: PERMISSIVE` allows that" if blob.count == owned.count else None,
        )
    parameter.users.append((node, index))
    for name in filter(spec.HasField, ("lr_mult", "decay_mult")):
        value = getattr(spec, name)
        if parameter.stated.setdefault(name, value) != value:
            raise ConfigError(
                f"`{node.name}` gives the shared parameter `{spec.name}` the `{name}` {value:g}, "
                f"but an earlier layer gave it {parameter.stated[name]:g}",
                code="shared-multiplier",
                at=origin.where(name),
            )
