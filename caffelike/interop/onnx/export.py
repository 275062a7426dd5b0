"""Writing a net as an ONNX model. It needs the `onnx` extra."""

from __future__ import annotations

from dataclasses import dataclass, field

import onnx

from caffelike.config import StrPath
from caffelike.data.transformer import transform_settings
from caffelike.deploy import DeployConfig, build_model
from caffelike.deploy.inputs import Size, has_placeholder_size, input_shapes
from caffelike.diagnostics import ConfigError, FileError, Report
from caffelike.formats import wire
from caffelike.formats.atomic import atomic_write
from caffelike.interop.onnx.builder import Builder
from caffelike.interop.onnx.check import compare_with_runtime
from caffelike.interop.onnx.free_axes import BATCH, Dims, FreeAxes, NotFree
from caffelike.interop.onnx.recorded.convert import from_calls
from caffelike.interop.onnx.runtime import declare, has_onnx_runtime
from caffelike.layers.traits import Role
from caffelike.model import Model


@dataclass
class Summary:
    """The model's inputs and outputs, and what its user should know."""

    inputs: dict[str, Dims]
    outputs: dict[str, Dims]
    notes: list[str] = field(default_factory=list)


def export(
    deploy: DeployConfig,
    weights: StrPath | None,
    path: StrPath,
    size: Size | None = None,
    check: bool = True,
) -> Summary:
    """Convert, check and write. Unless all of that succeeds, `path` is left as it was."""
    net = build_model(deploy.with_shapes(input_shapes(deploy, weights, size)), weights)
    if (
        sum(4 * blob.count for node in net.graph.nodes for blob in node.params)
        > wire.MAX_MESSAGE_BYTES
    ):
        raise FileError("the weights pass the 2 GB that an ONNX file holds", code="too-large")
    builder, fixed = _convert(net)
    model, summary = _assemble(net, builder, deploy.outputs)
    if preprocessing := _preprocessing(deploy):
        onnx.helper.set_model_props(model, {"preprocessing": preprocessing})
        summary.notes.append(f"Prepare the input as in training: {preprocessing}.")
    if weights is None and net.graph.parameters:
        summary.notes.append("No weights were given, so the model holds the fillers' values.")
    if size is None and has_placeholder_size(deploy):
        summary.notes.append("The net declares pictures of 1x1. Give their real size with --size.")
    summary.notes += [
        f"The size of `{axis}` is fixed, because `{layer}` cannot be written for every size."
        for axis, layer in fixed.items()
    ]
    if not (builder.axes.groups or fixed) and net.graph.inputs:
        summary.notes.append("The batch size is fixed, because the net itself takes no other.")
    if check and has_onnx_runtime():
        outputs = dict(zip(summary.outputs, deploy.outputs, strict=True))
        summary.notes.append(compare_with_runtime(net, model, builder, outputs))
    elif check:
        summary.notes.append("Not checked: `pip install onnxruntime` to have it checked.")
    with atomic_write(path) as temporary:
        temporary.write_bytes(model.SerializeToString())
    return summary


def _convert(net: Model) -> tuple[Builder, dict[str, str]]:
    """The converted net, and the axes that had to be fixed, each with the layer that needed it."""
    fixed: dict[str, str] = {}
    while True:
        builder = Builder(FreeAxes(net, fixed), from_calls)
        try:
            _convert_layers(net, builder)
        except NotFree as stop:  # the batch is the last to be given up
            fixed[min(stop.axes, key=lambda name: name == BATCH)] = stop.layer
        else:
            return builder, fixed


def _convert_layers(net: Model, builder: Builder) -> None:
    report = Report()
    for node in net.graph.nodes:
        try:
            builder.convert(node)
        except ConfigError as error:
            report.add(error)
            builder.tensors.update(dict.fromkeys(node.top, ""))
    report.raise_errors()


def _assemble(net: Model, builder: Builder, outputs: list[str]) -> tuple[onnx.ModelProto, Summary]:
    nodes, axes = net.graph.nodes, builder.axes
    latest = {
        top.name: top for node in nodes if not node.declaration.is_automatic for top in node.top
    }
    inputs = {
        top.name: axes.dims(top) for node in nodes if node.role is Role.INPUT for top in node.top
    }
    named = {builder.expose(latest[name]): axes.dims(latest[name]) for name in outputs}
    declare(builder.model, net.name or "net", inputs, named)
    return builder.model, Summary(inputs, named)


def _preprocessing(deploy: DeployConfig) -> str:
    """What the data layer did to the first input in TEST."""
    if not deploy.feeds or deploy.feeds[0].index:
        return ""
    settings, _ = transform_settings(deploy.feeds[0].source.param)
    mean = settings.mean_file or ", ".join(f"{value:g}" for value in settings.mean_value)
    steps = {
        f"subtract {mean}": bool(mean),
        f"take the central {settings.crop_size}x{settings.crop_size}": settings.crop_size > 0,
        f"multiply by {settings.scale:g}": settings.scale != 1,
    }
    return "; ".join(step for step, applies in steps.items() if applies)
