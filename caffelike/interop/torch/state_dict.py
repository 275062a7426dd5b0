"""PyTorch's named tensors as the blobs of a net's layers.

A layer takes the tensors of the module that has its name: `conv1` takes `conv1.weight` and
`conv1.bias`. It takes all of them or is refused, since it would compute something else.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from caffelike.diagnostics import ShapeError
from caffelike.engines.tensor import Array, Shape
from caffelike.formats.weights import StoredLayer
from caffelike.graph import Node
from caffelike.layers.traits import Role

# What modules call the tensor for each of `param_names`. Any other is looked for as it is.
_WEIGHT, _BIAS = ("weight", "gamma", "lambda1"), ("bias", "beta")
_TENSOR_NAMES = {
    **dict.fromkeys(("weight", "scale", "slope"), _WEIGHT),
    **dict.fromkeys(("bias", "shift"), _BIAS),
    "mean": ("running_mean",),
    "variance": ("running_var",),
    "input weight": ("weight_ih_l0", "weight_ih"),
    "hidden weight": ("weight_hh_l0", "weight_hh"),
}
_STATISTICS = {"mean", "variance", "count"}
_WRAPPERS = ("module", "model")  # of DataParallel, and of most training loops
_FUSED = ("qkv", "in_proj")
_SEPARATE = (("q", "k", "v"), ("query", "key", "value"), ("q_proj", "k_proj", "v_proj"))

Module = dict[str, Array]


def layers_from_tensors(
    nodes: Sequence[Node], tensors: Mapping[str, Array], source: str
) -> list[StoredLayer]:
    """The blobs for those nodes, followed by the modules that none of them takes.

    `source` names the file in errors.
    """
    groups = [group for group in _norms_with_scales(nodes) if any(map(_param_names, group))]
    names = {node.name for group in groups for node in group}
    modules = _modules(_unwrapped(tensors, names), names)
    _regroup_attention(modules, names)
    layers: list[StoredLayer] = []
    for group in groups:
        own = dict.fromkeys(node.name for node in group if node.name in modules)
        for name in own:
            takers = [node for node in group if len(own) == 1 or node.name == name]
            layers += _deal_out(name, dict(modules[name]), takers, source)
    for name, module in modules.items():
        if name not in names:
            weight_first = sorted(module, key=lambda key: key not in _WEIGHT)
            layers.append(StoredLayer(name, dict(enumerate(module[key] for key in weight_first))))
    return layers


def _unwrapped(tensors: Mapping[str, Array], layers: set[str]) -> dict[str, Array]:
    """Without the prefixes that wrappers of a model add, unless the net's layers have them too."""
    found = {key.replace("_orig_mod.", ""): values for key, values in tensors.items()}
    while len(firsts := {key.partition(".")[0] for key in found}) == 1:
        first = firsts.pop()
        is_known = any(name.partition(".")[0] == first for name in layers)
        if first not in _WRAPPERS or is_known or first in found:
            break
        found = {key.partition(".")[2]: values for key, values in found.items()}
    return found


def _modules(tensors: Mapping[str, Array], layers: set[str]) -> dict[str, Module]:
    """The tensors by module. A parameter such as `cls_token` is a module of one nameless tensor."""
    usual = {name for names in _TENSOR_NAMES.values() for name in names}
    modules: dict[str, Module] = defaultdict(dict)
    for key, values in tensors.items():
        module, _, name = key.replace("in_proj_", "in_proj.").rpartition(".")
        if name == "num_batches_tracked":
            continue
        if key in layers or not (module in layers or (module and name in usual)):
            module, name = key, ""
        modules[module][name] = values
    return dict(modules)


def _regroup_attention(modules: dict[str, Module], layers: set[str]) -> None:
    """Join or part the projections to queries, keys and values, so that they are as the net's."""
    for layer in sorted(layers):
        parent, dot, _ = layer.rpartition(".")
        spellings = [[parent + dot + name for name in names] for names in _SEPARATE]
        spellings += [[parent + dot + name] for name in _FUSED]
        wanted = next((names for names in spellings if names[0] == layer), None)
        stored = next((names for names in spellings if set(names) <= modules.keys()), None)
        if not (wanted and stored) or set(wanted) - layers or set(stored) & layers:
            continue
        if (joined := _joined([modules[name] for name in stored])) is not None:
            for name in stored:
                del modules[name]
            for index, name in enumerate(wanted):
                modules[name] = {
                    key: np.array_split(values, len(wanted))[index]
                    for key, values in joined.items()
                }


def _joined(parts: Sequence[Module]) -> Module | None:
    """One projection with the outputs of all. Keys often have no bias, which is one of zeros."""
    shapes = {key: values.shape for part in parts for key, values in part.items()}
    if not all(shapes.values()) or any(
        part[key].shape != shape if key in part else key != "bias"
        for part in parts
        for key, shape in shapes.items()
    ):
        return None
    return {
        key: np.concatenate([part.get(key, np.zeros(shape, np.float32)) for part in parts])
        for key, shape in shapes.items()
    }


def _norms_with_scales(nodes: Sequence[Node]) -> list[list[Node]]:
    """The layers in groups that may be one module, as a normalization and its scaling are."""
    groups: list[list[Node]] = []
    open_groups: dict[str, list[Node]] = {}  # by the blob that the next member would read
    for node in (node for node in nodes if not node.declaration.is_automatic):
        group = open_groups.pop(next(iter(node.declaration.bottoms), ""), None)
        if group is None or not (node.traits.is_affine_step and _param_names(node)):
            groups.append(group := [])
        group.append(node)
        has = {name for member in group for name in _param_names(member)}
        has_room = has <= _STATISTICS or (len(group) > 1 and "bias" not in has)
        for top in node.declaration.param.top:
            open_groups.pop(top, None)
            if group[0].role is Role.NORMALIZATION and has_room:
                open_groups[top] = group
    return groups


def _param_names(node: Node) -> Sequence[str]:
    names = node.builtin.param_names() if node.builtin else ()
    return names or ("weight", "bias")[: len(node.params)]


def _deal_out(name: str, module: Module, nodes: list[Node], source: str) -> Iterator[StoredLayer]:
    """Give each of the nodes its tensors, which leaves the module empty."""
    for node in nodes:
        wanted = _param_names(node)
        found = {param: _take(module, param, is_alone=len(wanted) == 1) for param in wanted}
        arrays = {param: values for param, values in found.items() if values is not None}
        if any(values.dtype.kind != "f" for values in arrays.values()):
            message = f"cannot use the whole numbers that {source} has for it"
            raise _misfit(node, message, "save the weights before they are quantized")
        if node.builtin:
            node.builtin.adapt_from_pytorch(arrays, module)
        missing = [p for i, p in enumerate(wanted) if p not in arrays and not _is_shared(node, i)]
        if missing and arrays:
            key = f"{name}.{_TENSOR_NAMES.get(missing[0], missing)[0]}"
            raise _misfit(node, f"needs `{key}`, which {source} lacks")
        blobs = {index: arrays[param] for index, param in enumerate(wanted) if param in arrays}
        for index, blob in enumerate(node.params):
            if index in blobs and _is_same_vector(blobs[index].shape, blob.shape):
                blobs[index] = blobs[index].reshape(blob.shape)
        if blobs:
            yield StoredLayer(node.name, blobs)
    if module:
        keys = ", ".join(f"`{name}{key and '.'}{key}`" for key in module)
        hint = nodes[-1].traits.count_hint(len(_param_names(nodes[-1])) + len(module))
        raise _misfit(nodes[-1], f"has no parameter for {keys} of {source}", hint)


def _take(module: Module, param: str, is_alone: bool) -> Array | None:
    names = (*_TENSOR_NAMES.get(param, (param,)), *[""] * is_alone)
    return next((module.pop(name) for name in names if name in module), None)


def _is_shared(node: Node, index: int) -> bool:
    """A file holds tied weights only once."""
    specs = node.declaration.param.param
    return index < len(specs) and bool(specs[index].name)


def _is_same_vector(first: Shape, second: Shape) -> bool:
    sizes = [size for size in first if size != 1]
    return len(sizes) < 2 and sizes == [size for size in second if size != 1]


def _misfit(node: Node, problem: str, hint: str | None = None) -> ShapeError:
    return ShapeError(
        f"`{node.name}` {problem}",
        code="weights-count",
        at=node.declaration.origin.where("name"),
        hint=hint or "declare it as it was in PyTorch; to learn it afresh, give it another name",
    )
