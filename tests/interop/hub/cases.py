"""Tiny models with made-up weights. tools/record_hub_values.py runs them in timm and transformers.

Each case is the repository's JSON files, and perhaps a size in place of the model's own.
"""

import json
import zlib

import numpy as np
from PIL import Image
from safetensors.numpy import save_file

PICTURE_SIZES = [(61, 83), (90, 57), (20, 26)]
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
LABELS = {"0": "ant", "1": "bee", "2": "cat"}


def timm(architecture, pictures=(), **arguments):
    settings = {"input_size": [3, 40, 40], "crop_pct": 0.9, "interpolation": "bicubic"}
    config = {
        "architecture": architecture,
        "num_classes": arguments.pop("num_classes", 3),
        "label_names": list(LABELS.values()),
        "model_args": arguments,
        "pretrained_cfg": settings | {"mean": MEAN, "std": STD} | dict(pictures),
    }
    return {"config.json": config}


def resnet(architecture, pictures=(), **arguments):
    return timm(architecture, pictures, layers=[2, 1, 2, 1], channels=[8, 8, 16, 24], **arguments)


def transformers(kind, name, processor, **config):
    config |= {"model_type": kind, "architectures": [name], "id2label": LABELS}
    return {"config.json": config, "preprocessor_config.json": processor}


def transformer(kind, name, processor, **config):
    sizes = {"hidden_size": 12, "num_hidden_layers": 2, "num_attention_heads": 3, "patch_size": 8}
    return transformers(kind, name, processor, **sizes, **config)


def vit(name, **config):
    return transformer("vit", name, {"size": 32}, image_size=32, intermediate_size=20, **config)


def dinov2(name, kind="dinov2", image_size=56, **config):
    processor = {
        "image_processor_type": "BitImageProcessor",
        "size": {"shortest_edge": 37},
        "crop_size": {"height": 32, "width": 32},
        "image_mean": MEAN,
        "image_std": STD,
    }
    return transformer(kind, name, processor, image_size=image_size, **config)


def microsoft(name, **config):
    processor = {"feature_extractor_type": "ConvNextFeatureExtractor", "size": 40, "crop_pct": 0.9}
    sizes = {"embedding_size": 8, "hidden_sizes": [8, 16, 24], "depths": [1, 2, 1]}
    return transformers("resnet", name, processor, **sizes, **config)


CASES = {
    "resnet18": resnet("resnet18"),
    "resnet50": resnet("resnet50", {"crop_mode": "squash", "interpolation": "bilinear"}),
    "resnet_grey": resnet("resnet34", {"mean": [0.4], "std": [0.3]}, in_chans=1),
    "resnet_features": resnet("resnet18", num_classes=0),
    "resnet_resized": resnet("resnet18") | {"size": (50, 50)},
    "wide": resnet("wide_resnet50_2"),
    "resnext": resnet("resnext50_32x4d", cardinality=4, base_width=16),
    "resnet_d": resnet("resnet18d", stem_width=8),
    "resnet_c": resnet("resnet50c", stem_width=8),
    "seresnext_t": resnet("seresnext26t_32x4d", cardinality=2, base_width=32, stem_width=8),
    "timm_vit": timm("vit_tiny_patch16_224", patch_size=8, img_size=40, embed_dim=12, depth=2),
    "microsoft": microsoft("ResNetForImageClassification"),
    "microsoft_basic": microsoft("ResNetModel", layer_type="basic", downsample_in_first_stage=True),
    "vit": vit("ViTForImageClassification"),
    "vit_pooler": vit("ViTModel", qkv_bias=False, hidden_act="relu", hidden_dropout_prob=0.1),
    "vit_resized": vit("ViTForImageClassification") | {"size": (48, 27)},
    "dinov2": dinov2("Dinov2Model", mlp_ratio=2),
    "dinov2_classifier": dinov2("Dinov2ForImageClassification", hidden_act="silu"),
    "registers": dinov2("Dinov2WithRegistersModel", "dinov2_with_registers"),
    "registers_classifier": dinov2(
        "Dinov2WithRegistersForImageClassification", "dinov2_with_registers", image_size=32
    ),
}
TRAINED = ["resnet50", "resnet_d", "vit", "registers_classifier"]  # whose gradients are recorded


def made_up(key, shape):
    """Values that keep the activations near 1."""
    if key.endswith("num_batches_tracked"):
        return np.zeros(shape, np.int64)
    values = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    if key.endswith("weight") and len(shape) > 1:
        values /= np.sqrt(np.prod(shape[1:]))
    elif key.endswith(("weight", "running_var", "lambda1")):
        values = np.exp(values / 4)
    else:
        values /= 4
    return values.astype(np.float32)


def write_repository(folder, files, shapes=None):
    folder.mkdir(parents=True, exist_ok=True)
    for name in (name for name in files if name.endswith(".json")):
        (folder / name).write_text(json.dumps(files[name]))
    if shapes:
        tensors = {key: made_up(key, shape) for key, shape in shapes.items()}
        save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    return folder


def write_pictures(folder):
    paths = [folder / f"{height}x{width}.png" for height, width in PICTURE_SIZES]
    for path, size in zip(paths, PICTURE_SIZES, strict=True):
        Image.fromarray(np.random.RandomState(0).randint(0, 256, (*size, 3), np.uint8)).save(path)
    return paths


def digest(values):
    """Its length, and its product with a made-up vector, which every value changes."""
    flat = np.ravel(values).astype(np.float64)
    return [np.linalg.norm(flat), flat @ np.random.RandomState(1).standard_normal(flat.size)]
