"""ResNets. Their depths and widths are read off the weights."""

from __future__ import annotations

import re

from caffelike.config.entries import channel_means, use
from caffelike.data.geometry import Size
from caffelike.interop.hub.backbone import FeatureMap, Layers
from caffelike.interop.hub.checkpoint import Checkpoint
from caffelike.interop.hub.settings import Settings

# timm's other ResNets blur, stride or normalize in ways that the weights need not show.
TIMM_NAMES = r"(se)?(resnet\d+[cdst]?|resnext\d+[dt]?_\d+x\d+d)|wide_resnet\d+_2|test_resnet"
# Its arguments that show in the weights.
TIMM_ARGUMENTS = {
    "avg_down", "base_width", "cardinality", "channels", "layers", "stem_type", "stem_width",
}  # fmt: skip


def timm_resnet(config: Settings, checkpoint: Checkpoint, size: Size) -> Layers:
    return _resnet(checkpoint, first_stride=1)


def check_transformers_resnet(config: Settings) -> None:
    config.one_of("hidden_act", ["relu"])
    config.one_of("downsample_in_bottleneck", [False])


def transformers_resnet(config: Settings, checkpoint: Checkpoint, size: Size) -> Layers:
    """The same net as timm's, whose names its layers get."""
    checkpoint.tensors = {_timm_name(key): values for key, values in checkpoint.tensors.items()}
    return _resnet(checkpoint, 2 if config.flag("downsample_in_first_stage", False) else 1)


def _timm_name(key: str) -> str:
    kinds = {"convolution": ("conv", 0), "normalization": ("bn", 1)}
    block = r"encoder\.stages\.(\d)\.layers\.(\d+)\.(?:layer\.(\d)|shortcut)"
    found = re.fullmatch(rf"(?:resnet\.)?(?:embedder\.embedder|{block})\.(\w+)\.(\w+)", key)
    if found is None or found[4] not in kinds:
        return key.replace("classifier.1.", "fc.")
    stage, number, step, kind, tensor = found.groups()
    if stage is None:
        return f"{kinds[kind][0]}1.{tensor}"
    layer = f"{kinds[kind][0]}{int(step) + 1}" if step else f"downsample.{kinds[kind][1]}"
    return f"layer{int(stage) + 1}.{number}.{layer}.{tensor}"


def _resnet(checkpoint: Checkpoint, first_stride: int) -> Layers:
    is_deep = "conv1.0.weight" in checkpoint
    deep = [checkpoint.outputs(f"conv1.{index}") for index in (0, 3)] if is_deep else None
    stem = "conv1.6" if is_deep else "conv1"  # whose blob is normalized and rectified in place
    width = checkpoint.outputs(stem)
    body, maps = [use(None, "resnet_stem", width=width, deep=deep)], [FeatureMap(stem, width, 2)]
    while len(maps) == 1 or checkpoint.depth(f"layer{len(maps)}"):
        name = f"layer{len(maps)}"
        line, width = _stage(checkpoint, name, first_stride if len(maps) == 1 else 2)
        body.append(line)
        maps.append(FeatureMap(name, width, first_stride * 2 ** (len(maps) + 1)))
    to_vector = channel_means("global_pool", "features")
    return Layers("resnet", body, to_vector + checkpoint.linear("fc"), to_vector, [], maps)


def _stage(checkpoint: Checkpoint, name: str, stride: int) -> tuple[str, int]:
    """Its line and its width."""
    first = f"{name}.0"
    is_bottleneck, averages, has_squeeze = (
        f"{first}.{module}.weight" in checkpoint for module in ("conv3", "downsample.2", "se.fc1")
    )
    hidden, per_group, *_ = checkpoint.shape(f"{first}.conv2.weight", 4)
    width = checkpoint.outputs(f"{first}.conv3") if is_bottleneck else hidden
    projects = f"{first}.downsample.1.weight" in checkpoint
    line = use(
        name,
        "bottleneck_stage" if is_bottleneck else "residual_stage",
        width=width,
        depth=checkpoint.depth(name),
        stride=stride if stride > 1 else None,
        hidden=hidden if is_bottleneck and 4 * hidden != width else None,
        group=hidden // per_group if is_bottleneck and hidden > per_group else None,
        project=projects if projects != (is_bottleneck or stride > 1) else None,
        average=averages or None,
        squeeze=checkpoint.outputs(f"{first}.se.fc1") if has_squeeze else None,
    )
    return line, width
