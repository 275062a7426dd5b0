"""Writing a net as an ONNX model. It needs the `onnx` extra."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import onnx

from caffelike.config import StrPath
from caffelike.data.geometry import Size
from caffelike.data.picture_input import PictureInput
from caffelike.data.preparation import Preparation
from caffelike.data.steps import Step, figures
from caffelike.data.transformer import transform_settings
from caffelike.deploy import DeployConfig, build_model
from caffelike.deploy.inputs import has_placeholder_size, input_shapes
from caffelike.diagnostics import ConfigError, FileError, Report, shown
from caffelike.formats import wire
from caffelike.formats.atomic import atomic_write
from caffelike.interop.onnx.builder import Builder
from caffelike.interop.onnx.check import compare_with_runtime
from caffelike.interop.onnx.free_axes import BATCH, Dims, FreeAxes, NotFree
from caffelike.interop.onnx.preparation import Wrapper
from caffelike.interop.onnx.recorded.convert import from_calls
from caffelike.interop.onnx.runtime import declare, has_onnx_runtime
from caffelike.layers.traits import Role
from caffelike.model import Model

_CLASSES_SHOWN = 20


@dataclass
class Summary:
    """The model's inputs and outputs, and what its user should know."""

    inputs: dict[str, Dims]
    outputs: dict[str, Dims]
    notes: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        for kind, shapes in (("input", self.inputs), ("output", self.outputs)):
            for name, dims in shapes.items():
                yield f"  {kind:6}  {name} ({', '.join(map(str, dims))})"
        yield from self.notes


def export(
    deploy: DeployConfig,
    weights: StrPath | None,
    path: StrPath,
    size: Size | None = None,
    check: bool = True,
    preparation: Preparation | None = None,
    builds_in: bool = False,
) -> Summary:
    """Convert, check and write. Unless all of that succeeds, `path` is left as it was."""
    shapes = input_shapes(deploy, weights, size)
    net = build_model(deploy.with_shapes(shapes), weights)
    if (
        sum(4 * blob.count for node in net.graph.nodes for blob in node.params)
        > wire.MAX_MESSAGE_BYTES
    ):
        raise FileError("the weights pass the 2 GB that an ONNX file holds", code="too-large")
    builder, fixed = _convert(net)
    model, summary = _assemble(net, builder, deploy.outputs)
    if preparation is None and (scaling := _scaling(deploy)):
        onnx.helper.set_model_props(model, {"preprocessing": scaling})
        summary.notes.append(f"Prepare the input as in training: {scaling}.")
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
    if preparation:
        if isinstance(pictures := preparation.inputs, PictureInput) and pictures.shape is None:
            sized = replace(pictures, size=(shapes[0][2], shapes[0][3]))
            preparation = replace(preparation, inputs=sized)
        _state_preparation(model, summary, preparation, builds_in)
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


def _state_preparation(
    model: onnx.ModelProto, summary: Summary, preparation: Preparation, builds_in: bool
) -> None:
    """For the user, and in the model's metadata, which goes wherever it goes."""
    before, after = preparation.inputs.steps(), preparation.target.steps()
    classes, output = preparation.target.classes, next(iter(summary.outputs))
    stored = {"preparation": json.dumps(preparation.to_json())}
    if builds_in:
        wrapper = Wrapper(model, next(iter(summary.inputs.values())), summary.outputs[output])
        wrapper.wrap(preparation)
        summary.inputs = {name: port.dims for name, port in wrapper.inputs.items()}
        summary.outputs = {name: x.dims for name, x in wrapper.outputs.items()} | summary.outputs
        ports = wrapper.inputs | wrapper.outputs
        summary.notes += [f"`{name}` is {port.words}." for name, port in ports.items()]
        summary.notes += _listed(
            "The model itself does this", [*before, *after * bool(wrapper.outputs)]
        )
    else:
        stored["preprocessing"] = "; ".join(step.words for step in before)
        summary.notes += _listed(
            "Prepare the input as in training (or export with --prepare)", before
        )
        summary.notes += _listed(f"To read `{output}`", after)
        if getattr(preparation.inputs, "mean_image", None) is not None:
            summary.notes.append("The mean image is in the metadata, under `preparation`.")
    if classes:
        stored["classes"] = json.dumps(classes)
        names = ", ".join(f"{k} {shown(name)}" for k, name in enumerate(classes[:_CLASSES_SHOWN]))
        more = " and more" * (len(classes) > _CLASSES_SHOWN)
        summary.notes.append(f"The classes, also in the metadata under `classes`: {names}{more}.")
    onnx.helper.set_model_props(model, stored)


def _listed(title: str, steps: Sequence[Step]) -> list[str]:
    lines = [f"  {number}. {step.words}" for number, step in enumerate(steps, 1)]
    return [f"{title}:", *lines] if lines else []


def _scaling(deploy: DeployConfig) -> str:
    """What a data layer did in TEST to a first input that is no picture."""
    if not deploy.feeds or deploy.feeds[0].index:
        return ""
    settings, _ = transform_settings(deploy.feeds[0].source.param)
    mean = settings.mean_file or figures(settings.mean_value)
    steps = {
        f"subtract {mean}": bool(mean),
        f"take the central {settings.crop_size}x{settings.crop_size}": settings.crop_size > 0,
        f"divide by {figures(settings.std_value)}": bool(settings.std_value),
        f"multiply by {figures([settings.scale])}": settings.scale != 1,
    }
    return "; ".join(step for step, applies in steps.items() if applies)
