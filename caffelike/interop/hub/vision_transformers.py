"""ViT and DINOv2. Their position embeddings are resampled once, for the size that is imported."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from caffelike.config.entries import entry, use
from caffelike.data.geometry import Size, View
from caffelike.diagnostics import UsageError
from caffelike.engines.tensor import Array
from caffelike.interop.hub.backbone import FeatureMap, Layers, misfit
from caffelike.interop.hub.checkpoint import Checkpoint
from caffelike.interop.hub.settings import Settings
from caffelike.layers.resampling.separable import Taps

_TIMM_HEADS = {"tiny": 3, "small": 6, "base": 12, "large": 16}
TIMM_NAMES = rf"vit_({'|'.join(_TIMM_HEADS)})_patch(8|16|32)_(224|384)"
TIMM_ARGUMENTS = {"depth", "embed_dim", "img_size", "mlp_ratio", "num_heads", "patch_size"}

_ACTIVATIONS = {"gelu": None, "relu": "ReLU", "silu": "Swish", "swish": "Swish"}
_EMBEDDINGS = ("patch_embeddings.projection", "cls_token", "position_embeddings")


@dataclass
class _Encoder:
    """The names of its modules, and the arguments of `transformer_block` that no shape tells."""

    embeddings: Sequence[str]  # as `patch_embedding` takes them
    blocks: str
    hidden: str  # the first of a block's two-layer perceptron
    norm: str
    arguments: dict[str, Any]
    registers: str | None = None
    antialias: bool = False  # when positions are resampled


def timm_vit(config: Settings, checkpoint: Checkpoint, size: Size) -> Layers:
    heads = _TIMM_HEADS[config.text("architecture").split("_")[1]]
    arguments = {"heads": config.section("model_args").count("num_heads", heads), "eps": 1e-6}
    embeddings = ("patch_embed.proj", "cls_token", "pos_embed")
    encoder = _Encoder(embeddings, "blocks", "mlp.fc1", "norm", arguments, antialias=True)
    head = [use("features", "first_token"), *checkpoint.linear("head")]
    return _layers(checkpoint, encoder, size, head)


def check_transformer(config: Settings) -> None:
    config.one_of("hidden_act", _ACTIVATIONS)
    config.one_of("pooler_act", ["tanh"])
    config.one_of("use_swiglu_ffn", [False])


def transformers_vit(config: Settings, checkpoint: Checkpoint, size: Size) -> Layers:
    encoder = _encoder(config, checkpoint, "vit", "intermediate.dense", eps=1e-12)
    head = [use("features", "first_token"), *checkpoint.linear("classifier")]
    if "classifier.weight" not in checkpoint:
        head = _sequence_and("class_token")
        if pooler := checkpoint.linear("pooler.dense"):
            head += [*pooler, entry("pooler_output", "TanH")]
    return _layers(checkpoint, encoder, size, head)


def transformers_dinov2(config: Settings, checkpoint: Checkpoint, size: Size) -> Layers:
    encoder = _encoder(config, checkpoint, "dinov2", "mlp.fc1", eps=1e-6)
    encoder.arguments["layer_scale"] = config.number("layerscale_value", 1)
    encoder.antialias = config.text("model_type") == "dinov2_with_registers"
    if "classifier.weight" not in checkpoint:
        return _layers(checkpoint, encoder, size, _sequence_and("pooler_output"))
    others, mean = 1 + _registers(checkpoint, encoder), {"operation": "MEAN", "axes": 1}
    head = [  # it reads the class token and the mean of the patches
        *_on_patches(others, "mean_patch", "Reduction", reduction_param=mean),
        entry("first_token", use="first_token", bottom=encoder.norm),
        entry("features", "Concat", bottom=["first_token", "mean_patch"]),
        *checkpoint.linear("classifier"),
    ]
    return _layers(checkpoint, encoder, size, head)


def _encoder(
    config: Settings, checkpoint: Checkpoint, naming: str, hidden: str, eps: float
) -> _Encoder:
    prefix = f"{config.text('model_type')}."  # which a model has inside one with a head
    prefix *= f"{prefix}embeddings.cls_token" in checkpoint
    checkpoint.tensors.pop(f"{prefix}embeddings.mask_token", None)  # only for pretraining
    arguments = {
        "heads": config.count("num_attention_heads", 12),
        "eps": config.number("layer_norm_eps", eps),
        "activation": _ACTIVATIONS[config.one_of("hidden_act", _ACTIVATIONS)],
        "qkv_bias": None if config.flag("qkv_bias", True) else False,
        "dropout": config.chance("hidden_dropout_prob") or None,
        "drop_path": config.chance("drop_path_rate") or None,
        "naming": naming,
    }
    blocks, registers = f"{prefix}encoder.layer", f"{prefix}embeddings.register_tokens"
    if (depth := checkpoint.depth(blocks)) != config.count("num_hidden_layers", 12):
        raise misfit(checkpoint.source, f"they have {depth} blocks")
    embeddings = [f"{prefix}embeddings.{name}" for name in _EMBEDDINGS]
    return _Encoder(embeddings, blocks, hidden, f"{prefix}layernorm", arguments, registers)


def _sequence_and(class_token: str) -> list[str]:
    """The two outputs of a model with no classifier, of which transformers names the first."""
    outputs = entry("outputs", "Split", top=["sequence", "last_hidden_state"])
    return [outputs, use(class_token, "first_token")]


def _layers(checkpoint: Checkpoint, encoder: _Encoder, size: Size, head: Sequence[str]) -> Layers:
    projection, _, positions = encoder.embeddings
    width, _, patch, _ = checkpoint.shape(f"{projection}.weight", 4)
    if min(size) < patch:
        raise UsageError(f"pictures of {size[0]}x{size[1]} are smaller than one patch of {patch}")
    grid = size[0] // patch, size[1] // patch
    checkpoint.tensors[positions] = _positions(checkpoint, positions, grid, encoder.antialias)
    hidden = checkpoint.outputs(f"{encoder.blocks}.0.{encoder.hidden}", 2)
    arguments = {"width": width, "hidden": hidden, **encoder.arguments}
    registers, dropout = _registers(checkpoint, encoder), arguments.get("dropout")
    body = [
        use(None, "patch_embedding", width=width, patch=patch, names=list(encoder.embeddings)),
        *(_with_registers(encoder.registers, registers) if registers else ()),
        *[entry("dropout", "Dropout", dropout_param={"dropout_ratio": dropout})] * bool(dropout),
        use(encoder.blocks, "transformer_block", checkpoint.depth(encoder.blocks), **arguments),
        entry(encoder.norm, "LayerNorm", layer_norm_param={"eps": arguments["eps"]}),
    ]
    to_maps = [
        *_on_patches(1 + registers, "patch_columns", "Permute", permute_param={"order": [0, 2, 1]}),
        entry("patch_map", "Reshape", reshape_param={"shape": {"dim": [0, 0, *grid]}}),
    ]
    to_vector, maps = [use("features", "first_token")], [FeatureMap("patch_map", width, patch)]
    return Layers("transformer", body, head, to_vector, to_maps, maps)


def _registers(checkpoint: Checkpoint, encoder: _Encoder) -> int:
    name = encoder.registers
    if name and name in checkpoint and not checkpoint.tensors[name].size:
        del checkpoint.tensors[name]
    return checkpoint.shape(name, 3)[1] if name and name in checkpoint else 0


def _with_registers(name: str | None, count: int) -> list[str]:
    """They stand between the class token and the patches, and have no positions."""
    return [
        entry("parts", "Slice", top=["lead", "rest"], slice_param={"axis": 1, "slice_point": 1}),
        entry("no_register", "Power", power_param={"scale": 0}),
        entry("no_registers", "Tile", tile_param={"axis": 1, "tiles": count}),
        entry(name, "Bias", bias_param={"axis": 1, "num_axes": 2}),
        entry("all_tokens", "Concat", bottom=["lead", name, "rest"]),
    ]


def _on_patches(others: int, name: str, kind: str, **fields: Any) -> list[str]:
    """A layer that reads the patches' tokens, without the `others` before them."""
    cut = {"axis": 1, "slice_point": others}
    return [
        entry("token_kinds", "Slice", top=["other_tokens", "patch_tokens"], slice_param=cut),
        entry(None, "Silence"),
        entry(name, kind, bottom="patch_tokens", **fields),
    ]


def _positions(checkpoint: Checkpoint, name: str, grid: Size, antialias: bool) -> Array:
    """The class token's embedding as it is, and the square of the patches' resampled to `grid`."""
    batch, count, width = checkpoint.shape(name, 3)
    stored, side = checkpoint.tensors[name], math.isqrt(count - 1)
    if batch != 1 or not side or side**2 != count - 1:
        raise misfit(checkpoint.source, f"`{name}` is not for a square of patches")
    if grid == (side, side):
        return stored
    down, across = (_bicubic(side, size, antialias) for size in grid)
    square = stored[0, 1:].reshape(side, side, width)
    patches = np.einsum("yi,xj,ijc->yxc", down, across, square, optimize=True)
    return np.concatenate([stored[:, :1], patches.reshape(1, -1, width)], axis=1)


def _bicubic(source: int, target: int, antialias: bool) -> Array:
    """The matrix (target, source) of PyTorch's `interpolate`. With `antialias` that is Pillow's."""
    identity = np.eye(source, dtype=np.float32)
    if antialias:
        view = View((source, source), (target, source), (0, 0), (source, source))
        return view.resample(identity[..., None], "bicubic")[..., 0]
    taps = Taps.cubic((np.arange(target) + 0.5) * source / target - 0.5, source)
    matrix: Array = (taps.weights[..., None] * identity[taps.cells.astype(int)]).sum(axis=0)
    return matrix
