"""Names for layers and blobs, from those of the model's own parts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence

from caffelike.interop.onnx.importer.builder import Layer

_WORDS = {"SUM": "add", "PROD": "multiply", "DIV": "divide", "MAX": "max"}
_OWNED_WEIGHT = re.compile(r"(.+?)[._/](weight|bias|[wb](_0)?|kernel|running_mean|gamma|beta)(:0)?")
_MADE_UP = re.compile(
    r"onnx::|(val|const|view|expand|unsqueeze|_v|_to_copy)(_|$)|\d+$|/|.*_output_", re.I
)


def name_all(layers: Sequence[Layer]) -> None:
    """Blobs that have a name, the model's inputs and outputs, keep it."""
    owners = Counter(_owner(layer) for layer in layers)
    for layer in layers:
        # A convolution into which a BatchNorm was folded is said to come from that.
        is_named = layer.type in ("Convolution", "Deconvolution") and owners[_owner(layer)] == 1
        layer.module = _clean((is_named and _owner(layer)) or layer.module or _owner(layer))
    modules = {layer.module for layer in layers}
    parents = {module[:end] for module in modules for end, c in enumerate(module) if c == "."}
    counts = Counter(layer.module for layer in layers)
    heirs: dict[str, Layer] = {}  # a module's name goes to its layer with weights, or its only one
    for layer in layers:
        is_main = bool(layer.weights) and layer.type not in ("Parameter", "Bias")
        is_leaf = layer.module not in parents or _owner(layer) == layer.module
        if layer.module and is_leaf and (is_main or counts[layer.module] == 1):
            heirs.setdefault(layer.module, layer)
    taken = {blob.name for layer in layers for blob in layer.tops if blob.name}
    for layer in sorted(layers, key=lambda layer: heirs.get(layer.module) is not layer):
        wish = layer.module if heirs.get(layer.module) is layer else _wish(layer)
        own = layer.tops[0].name if len(layer.tops) == 1 else None
        layer.name = own if own and (layer.type == "Input" or wish == own) else _free(wish, taken)
        taken.add(layer.name)
    for layer in layers:
        for index, blob in enumerate(layer.tops):
            if not blob.name:
                blob.name = _free(f"{layer.name}.{index}", taken) if layer.tops[1:] else layer.name
                taken.add(blob.name)


def _owner(layer: Layer) -> str:
    """The module that the layer's weights are named after."""
    if layer.type in ("Parameter", "Bias"):
        return ""
    found = (_OWNED_WEIGHT.fullmatch(weight.origin) for weight in layer.weights)
    return next((match[1] for match in found if match), "")


def _wish(layer: Layer) -> str:
    origin = layer.weights[0].origin if layer.weights else ""
    is_bare = layer.type in ("Parameter", "Bias", "Scale") and len(layer.weights) == 1
    if is_bare and origin and not _MADE_UP.match(origin):
        return _clean(origin)
    word = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", "_", layer.type).lower()
    if layer.type == "Eltwise":
        word = _WORDS[layer.settings.get("operation") or "SUM"]
    return f"{layer.module}.{word}" if layer.module else word


def _clean(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", name.replace("/", "."), flags=re.ASCII).strip("._")[:200]


def _free(wish: str, taken: Collection[str]) -> str:
    name, number = wish or "layer", 1
    while name in taken:
        number += 1
        name = f"{wish}_{number}"
    return name
