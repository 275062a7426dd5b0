"""Telling from config.json which net a repository holds, and putting its parts together."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from caffelike.config import StrPath
from caffelike.data.geometry import Size
from caffelike.data.picture_input import PictureInput
from caffelike.data.preparation import Preparation
from caffelike.data.targets import Target
from caffelike.diagnostics import FileError, UsageError, counted
from caffelike.engines.tensor import Shape
from caffelike.interop.hub import pictures, resnets
from caffelike.interop.hub import vision_transformers as vits
from caffelike.interop.hub.backbone import INPUT, Backbone, Layers
from caffelike.interop.hub.checkpoint import Checkpoint
from caffelike.interop.hub.repository import Repository
from caffelike.interop.hub.settings import Settings
from caffelike.interop.imported import ImportedNet

Declare = Callable[[Settings, Checkpoint, Size], Layers]


class _OfTimm(NamedTuple):
    architectures: str  # a pattern
    arguments: Collection[str]  # of `model_args`, that `declare` does justice to
    pooling: str
    declare: Declare


class _OfTransformers(NamedTuple):
    class_name: str  # before `Model` or `ForImageClassification`
    check: Callable[[Settings], None]
    declare: Declare


_TIMM = [
    _OfTimm(resnets.TIMM_NAMES, resnets.TIMM_ARGUMENTS, "avg", resnets.timm_resnet),
    _OfTimm(vits.TIMM_NAMES, vits.TIMM_ARGUMENTS, "token", vits.timm_vit),
]
_TRANSFORMERS = {
    "resnet": _OfTransformers(
        "ResNet", resnets.check_transformers_resnet, resnets.transformers_resnet
    ),
    "vit": _OfTransformers("ViT", vits.check_transformer, vits.transformers_vit),
    "dinov2": _OfTransformers("Dinov2", vits.check_transformer, vits.transformers_dinov2),
    "dinov2_with_registers": _OfTransformers(
        "Dinov2WithRegisters", vits.check_transformer, vits.transformers_dinov2
    ),
}
_WHAT_WORKS = "those that can are the ResNets and ViTs of timm and transformers, and DINOv2"
# These act only in training, and are left out.
_DROPOUTS = {f"{place}drop_rate" for place in ("", "attn_", "patch_", "pos_", "proj_")}
_DROPOUTS |= {"drop_block_rate", "drop_path_rate"}
_INITIALIZERS = {"fix_init", "weight_init", "zero_init_last"}
_COMMON_ARGUMENTS = {"global_pool", "in_chans", "num_classes", *_DROPOUTS, *_INITIALIZERS}
_CLASSIFIERS = ("fc", "head", "classifier")


class _Recipe(NamedTuple):
    """What the settings say, before the weights are fetched."""

    declare: Declare
    shape: Shape
    pictures: PictureInput | FileError  # or why they cannot be prepared as the model's are


def read_backbone(source: StrPath, size: Size | None = None) -> Backbone:
    """`source` is `hf:OWNER/NAME` or a folder. `size` replaces its input's height and width."""
    repository = Repository(source)
    config = repository.config()
    if "architecture" in config:
        recipe = _timm_recipe(config, size)
    else:
        recipe = _transformers_recipe(config, repository, size)
    checkpoint = Checkpoint(repository)
    layers = recipe.declare(config, checkpoint, (recipe.shape[1], recipe.shape[2]))
    preparation, notes = None, []
    if isinstance(recipe.pictures, FileError):
        cause = recipe.pictures.diagnostics[0].message
        notes.append(f"It has no preparation of pictures, so prepare them yourself: {cause}")
    else:
        preparation = Preparation(recipe.pictures, _target(config, checkpoint))
    dropouts = [name for name in sorted(_DROPOUTS) if config.section("model_args").chance(name)]
    dropouts += filter(config.chance, ["attention_probs_dropout_prob"])
    notes += [f"Its `{name}`, which acts only in training, is left out" for name in dropouts]
    return Backbone(repository.name, layers, checkpoint.tensors, recipe.shape, preparation, notes)


def read_pretrained(source: StrPath, shapes: Mapping[str, Shape]) -> ImportedNet:
    """For `caffelike import`, whose `shapes` may give the input another batch and size."""
    if shapes.keys() - {INPUT} or len(shape := shapes.get(INPUT, (1, 0, 0, 0))) != 4:
        raise UsageError(
            f"this model has one input, `{INPUT}`, of (batch, channels, height, width)",
            hint=f"write `--input {INPUT}=1,3,224,224`",
        )
    batch, channels, height, width = shape
    backbone = read_backbone(source, (height, width) if shapes else None)
    if shapes and channels != backbone.shape[0]:
        raise UsageError(
            f"this model takes {counted(backbone.shape[0], 'channel')}, not {channels}"
        )
    return backbone.imported(batch)


def _timm_recipe(config: Settings, size: Size | None) -> _Recipe:
    name, arguments = config.text("architecture"), config.section("model_args")
    family = next((item for item in _TIMM if re.fullmatch(item.architectures, name)), None)
    if family is None:
        raise config.unsupported("architecture", _WHAT_WORKS)
    if unknown := sorted(arguments.values.keys() - {*family.arguments, *_COMMON_ARGUMENTS}):
        raise arguments.unsupported(unknown[0], f"`{name}` can be with timm's default")
    for settings in (config, arguments):
        settings.one_of("global_pool", [family.pooling])
    channels, *own = pictures.timm_settings(config).counts("input_size", 3, (3, 224, 224))
    channels = arguments.count("in_chans", channels)
    height, width = size or arguments.counts("img_size", 2, own)
    prepared = _attempt(lambda: pictures.timm_pictures(config, channels, (height, width)))
    return _Recipe(family.declare, (channels, height, width), prepared)


def _transformers_recipe(config: Settings, repository: Repository, size: Size | None) -> _Recipe:
    if "model_type" not in config:
        raise FileError(f"`{config.name}` is not that of a model of timm or transformers")
    if (family := _TRANSFORMERS.get(config.text("model_type"))) is None:
        raise config.unsupported("model_type", _WHAT_WORKS)
    classes = [[family.class_name + end] for end in ("Model", "ForImageClassification")]
    config.one_of("architectures", classes)
    family.check(config)
    channels, file = (
        config.count("num_channels", 3),
        repository.settings("preprocessor_config.json"),
    )
    prepared: PictureInput | FileError = FileError("there is no `preprocessor_config.json`")
    if file:
        prepared = _attempt(lambda: pictures.transformers_pictures(file, channels, size))
    shape = prepared.shape if isinstance(prepared, PictureInput) else None
    shape = shape or (channels, *(size or config.counts("image_size", 2, 224)))
    return _Recipe(family.declare, shape, prepared)


def _attempt(read: Callable[[], PictureInput]) -> PictureInput | FileError:
    try:
        return read()
    except FileError as error:
        return error


def _target(config: Settings, checkpoint: Checkpoint) -> Target:
    head = next((name for name in _CLASSIFIERS if f"{name}.weight" in checkpoint), None)
    if head is None or config.text("problem_type", "single").split("_")[0] != "single":
        return Target()
    return Target("classify", pictures.class_names(config, checkpoint.outputs(head, 2)))
