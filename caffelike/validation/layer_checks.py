"""Warnings that hold for any net, trained or deployed."""

from __future__ import annotations

from collections import defaultdict

from caffelike.blobs.fillers import check_filler
from caffelike.diagnostics import ConfigError, counted
from caffelike.graph import Node
from caffelike.layers.convolution.convolution import by
from caffelike.layers.losses.labels import Classifying
from caffelike.layers.pooling.pooling import Pooling
from caffelike.validation.view import NetView, fillers_of, has_parameters, weight_block

_WEIGHT_AND_BIAS = {"Convolution", "Deconvolution", "Embed", "InnerProduct"}
_ACTIVATIONS = {"BatchNorm", "Dropout", "ELU", "PReLU", "ReLU", "Scale", "Swish"}


def check_layers(view: NetView, training: bool) -> None:
    _duplicate_names(view)
    _ignored_blocks(view)
    for node in view.nodes:
        if node.failure is None:
            _fillers_without_shapes(view, node)
            _params_without_shapes(view, node)
            _ignored_fields(view, node)
            _odd_batch_norm(view, node)
        if node.is_ready:
            _window_outside(view, node)
            _softmax_of_one(view, node)
            if view.graph.context.probing:  # a script may overwrite these labels before it runs
                _constant_labels(view, node)
        if view.graph.is_whole:
            _bypassed(view, node, training)


def _duplicate_names(view: NetView) -> None:
    first: dict[str, Node] = {}
    for node in view.nodes:
        if node.declaration.origin.is_damaged or not (node.name or has_parameters(node)):
            continue
        earlier = first.setdefault(node.name, node)
        origin, hint = node.declaration.origin, "weights are saved and loaded by layer name"
        if not node.name:
            message = f"this {node.type} layer has parameters but no `name`"
            view.report.warn("duplicate-name", message, at=origin.span, hint=hint)
        elif earlier is not node and not _clash(earlier, node):
            span = earlier.declaration.origin.span
            place = f" on line {span.line}" if span else ""
            hint = f"rename one: {hint}, and shared through `param {{ name: ... }}`"
            view.warn(node, "duplicate-name", f"is also the name of the layer{place}", hint=hint)


def _clash(earlier: Node, node: Node) -> bool:
    """Whether both write one blob, which is an error with the same cause."""
    first, second = earlier.declaration.param, node.declaration.param
    return bool(set(first.top) & set(second.top) - set(second.bottom))


def _ignored_blocks(view: NetView) -> None:
    found = defaultdict(list)
    for node in view.nodes:
        if node.builtin is None or node.type == "Python" or node.failure:
            continue
        for field, value in node.declaration.param.ListFields():
            is_block = field.name.endswith("_param") and value.ListFields()
            if is_block and field.name not in node.builtin.blocks:
                found[node.type, field.name, node.builtin.blocks].append((node, (field.name,)))
    for (kind, block, read), places in found.items():
        hint = f"{kind} reads {' and '.join(f'`{name}`' for name in read) or 'no settings'}"
        if block == "transform_param":
            hint = "scale and shift the values before they reach this layer"
        message = f"is of type {kind}, which ignores `{block}`"
        view.warn_each(places, "ignored-setting", message, hint)


def _ignored_fields(view: NetView, node: Node) -> None:
    param = node.declaration.param
    if node.type == "LRN" and param.lrn_param.norm_region and param.lrn_param.k != 1:
        message = "ignores `k`, which is always 1 with WITHIN_CHANNEL"
        view.warn(node, "ignored-setting", message, "lrn_param", "k")
    if "transform_param" not in (node.builtin.blocks if node.builtin else ()):
        return
    for block in ("data_param", "image_data_param", "window_data_param"):
        for field, _ in getattr(param, block).ListFields():
            if field.name in ("scale", "mean_file", "crop_size", "mirror"):
                message = f"has `{field.name}` in its `{block}`, where Caffe ignores it"
                hint = "it is applied here; in `transform_param` both apply it"
                if param.transform_param.HasField(field.name):
                    hint = "the one in `transform_param` counts"
                view.warn(node, "ignored-setting", message, block, field.name, hint=hint)


def _odd_batch_norm(view: NetView, node: Node) -> None:
    if node.type != "BatchNorm":
        return
    block, settings = "batch_norm_param", node.declaration.param.batch_norm_param
    if settings.eps < 0:
        message = f"has an `eps` of {settings.eps:g}, so a small variance gives NaN"
        view.warn(node, "odd-setting", message, block, "eps", hint="the default is 1e-5")
    if not 0 <= (fraction := settings.moving_average_fraction) <= 1:
        message = f"has a `moving_average_fraction` of {fraction:g}, which is not from 0 to 1"
        hint = "the default is 0.999"
        view.warn(node, "odd-setting", message, block, "moving_average_fraction", hint=hint)


def _fillers_without_shapes(view: NetView, node: Node) -> None:
    """A layer checks its fillers when it is set up, which needs shapes."""
    for path, filler in () if node.is_ready else fillers_of(node):
        try:
            check_filler(filler, None, node.declaration.origin.child(*path))
        except ConfigError as error:
            view.report.add(error)


def _params_without_shapes(view: NetView, node: Node) -> None:
    """The graph counts `param` blocks against parameter blobs, which exist only with shapes."""
    block, param = weight_block(node), node.declaration.param
    if node.is_ready or block is None or node.type not in _WEIGHT_AND_BIAS:
        return
    blobs = 1 + getattr(param, block).bias_term
    if len(param.param) > blobs:
        view.report.add(
            ConfigError(
                f"`{node.name}` has {len(param.param)} `param` blocks but "
                f"{counted(blobs, 'parameter blob')}",
                code="param-count",
                at=node.declaration.origin.where("param", blobs),
                hint="give one for the weights, and one for the bias if there is one",
            )
        )


def _window_outside(view: NetView, node: Node) -> None:
    if not isinstance(node.layer, Pooling):
        return
    window, space = node.layer.window, node.bottom[0].shape[2:]
    axes = zip(node.top[0].shape[2:], window.stride, window.pad, space, strict=True)
    if any((steps - 1) * stride - pad >= size for steps, stride, pad, size in axes):
        view.warn(
            node,
            "empty-window",
            f"has a last window wholly outside the {by(space)} image, because its stride "
            f"({by(window.stride)}) is above its kernel ({by(window.kernel)}) and sizes round up",
            *("pooling_param", "stride"),
            hint="Caffe gives -3.4e38 or NaN there; `round_mode: FLOOR` drops that window",
        )


def _softmax_of_one(view: NetView, node: Node) -> None:
    if node.type not in ("Softmax", "SoftmaxWithLoss"):
        return
    scores, axis = node.bottom[0], node.declaration.param.softmax_param.axis
    if scores.shape[axis] == 1:
        view.warn(
            node,
            "single-class",
            f"takes a softmax over one value, on axis {axis} of `{scores.name}` {scores.shape}, "
            "which always gives 1",
            "bottom",
            hint="two classes need two scores, or one score with a sigmoid",
        )


def _bypassed(view: NetView, node: Node, training: bool) -> None:
    """A layer whose result nobody reads, while a later one reads its bottom instead."""
    is_pointless = node.type in _ACTIVATIONS or (training and node.type in ("LRN", "Pooling"))
    if not is_pointless or len(node.top) != 1 or not node.bottom:
        return
    top, bottom = node.top[0], view.bottoms(node)[0]
    reader = view.readers[bottom][-1]
    if not (view.readers[top] or node in view.under_loss or reader is node or not reader.top):
        view.warn(
            node,
            "unused-layer",
            f"writes `{top.name}`, which nothing reads, while `{reader.name}` reads "
            f"`{bottom.name}` from before it",
            "top",
            hint=f"let `{reader.name}` read `{top.name}`",
        )


def _constant_labels(view: NetView, node: Node) -> None:
    source = view.writer(node, 1)
    if not isinstance(node.layer, Classifying) or source is None or source.type != "DummyData":
        return
    fillers = source.declaration.param.dummy_data_param.data_filler
    index = source.top.index(view.bottoms(node)[1]) % max(1, len(fillers))
    if not fillers or fillers[index].type != "constant":
        return
    label, classes = fillers[index].value, node.layer.classes
    if label != node.layer.ignored and not (label.is_integer() and 0 <= label < classes):
        view.report.add(
            ConfigError(
                f"`{node.name}` gets the label {label:g} from `{source.name}`, but with {classes} "
                f"classes labels are whole numbers from 0 to {classes - 1}",
                code="bad-label",
                at=node.declaration.origin.where("bottom", 1),
            )
        )
