"""How timm and transformers prepare a picture and name the classes, as a `Preparation`."""

from __future__ import annotations

import math
import re
from dataclasses import replace

from caffelike.data.geometry import Size
from caffelike.data.picture_input import PictureInput
from caffelike.diagnostics import FileError
from caffelike.interop.hub.settings import Settings

_COLORS = {3: "rgb", 1: "grey"}
_RESAMPLING = {2: "bilinear", 3: "bicubic"}  # by Pillow's numbers
_IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
_HALVES = {"image_mean": 0.5, "image_std": 0.5}
# What each of transformers' processors does unless its file says otherwise.
_PROCESSORS: dict[str, dict[str, object]] = {
    "ViT": {"size": 224, "resample": 2, **_HALVES},
    "ConvNext": {"size": 384, "resample": 3, **_HALVES},
    "Bit": {"size": 224, "resample": 3, "do_center_crop": True, "crop_size": 224},
}


def timm_pictures(config: Settings, channels: int, size: Size) -> PictureInput:
    """timm's transform for validation."""
    settings = timm_settings(config)
    mode, share = settings.one_of("crop_mode", ["center", "squash"]), _crop_share(settings, 0.875)
    pictures = PictureInput(
        colors=_colors(config, channels),
        interpolation=settings.one_of("interpolation", ["bicubic", "bilinear"]),
        mean=tuple(255 * x for x in settings.numbers("mean", channels, _IMAGENET["mean"])),
        std=tuple(255 * x for x in _deviations(settings, "std", channels, _IMAGENET["std"])),
        centres_evenly=True,
    )
    fit = "cover" if mode == "center" else "stretch"
    return _cropping(pictures, fit, (math.floor(size[0] / share),) * 2, size)


def timm_settings(config: Settings) -> Settings:
    """Older files have them at the top."""
    return config.section("pretrained_cfg") if "pretrained_cfg" in config else config


def transformers_pictures(file: Settings, channels: int, size: Size | None) -> PictureInput:
    """What the processor does. For another `size` it keeps the same share of a picture."""
    key = "image_processor_type" if "image_processor_type" in file else "feature_extractor_type"
    kind = re.sub("(ImageProcessor|FeatureExtractor)(Fast|Pil)?$", "", file.text(key, "ViT"))
    if kind not in _PROCESSORS:
        raise file.unsupported(key, f"it may be that of {' or '.join(_PROCESSORS)}")
    stated = {name: value for name, value in file.values.items() if name in file}
    settings = Settings(file.name, _PROCESSORS[kind] | stated)
    settings.one_of("do_resize", [True]), settings.one_of("do_pad", [False])
    fit, resized, cut = _geometry(settings, kind)
    if size:
        resized, cut = (size[0] * resized[0] // cut[0], size[1] * resized[1] // cut[1]), size
    factor = settings.number("rescale_factor", 1 / 255) if settings.flag("do_rescale", True) else 1
    mean, std = (0.0,) * channels, (1.0,) * channels
    if settings.flag("do_normalize", True):
        mean, std = (
            settings.numbers("image_mean", channels),
            _deviations(settings, "image_std", channels),
        )
    if not factor:
        raise settings.unsupported("rescale_factor", "it must be above 0")
    pictures = PictureInput(
        colors=_colors(file, channels),
        interpolation=_RESAMPLING[settings.one_of("resample", _RESAMPLING)],
        mean=tuple(x / factor for x in mean),
        std=tuple(x / factor for x in std),
    )
    return _cropping(pictures, fit, resized, cut)


def _geometry(settings: Settings, kind: str) -> tuple[str, Size, Size]:
    """How it resizes and to what, and the size that it cuts from the centre."""
    is_table = isinstance(settings.values["size"], dict)
    by_edge = "shortest_edge" in settings.section("size") if is_table else kind != "ViT"
    resized = _size(settings, "size")
    if kind == "ConvNext":  # which from 384 up does not crop
        edge = int(resized[0] / _crop_share(settings, 0.875))
        return (
            ("cover", (edge, edge), resized) if resized[0] < 384 else ("stretch", resized, resized)
        )
    cut = _size(settings, "crop_size") if settings.flag("do_center_crop", False) else resized
    if cut != resized and (cut[0] != cut[1] or cut[0] > min(resized)):
        raise settings.unsupported("crop_size", "it may be a square within `size`")
    return "cover" if by_edge else "stretch", resized, cut


def _size(settings: Settings, key: str) -> Size:
    if not isinstance(settings.values.get(key), dict):
        height, width = settings.counts(key, 2)
        return height, width
    sides = settings.section(key)
    if "longest_edge" in sides:
        raise settings.unsupported(key, "it may have `shortest_edge`, or `height` and `width`")
    if "shortest_edge" in sides:
        return sides.count("shortest_edge"), sides.count("shortest_edge")
    return sides.count("height"), sides.count("width")


def _cropping(pictures: PictureInput, fit: str, resized: Size, cut: Size) -> PictureInput:
    """Only a square can be cut out with a margin."""
    if cut[0] == cut[1] and resized != cut:
        return replace(pictures, fit=fit, size=resized, crop=cut[0])
    return replace(pictures, fit=fit, size=cut)


def _crop_share(settings: Settings, default: float) -> float:
    if not 0.1 <= (share := settings.number("crop_pct", default)) <= 1:
        raise settings.unsupported("crop_pct", "it may be from 0.1 to 1")
    return share


def _deviations(
    settings: Settings, key: str, channels: int, default: object = None
) -> tuple[float, ...]:
    if not all(values := settings.numbers(key, channels, default)):
        raise settings.unsupported(key, "it cannot be 0")
    return values


def _colors(settings: Settings, channels: int) -> str:
    if channels not in _COLORS:
        message = f"`{settings.name}` is for pictures of {channels} channels, not for RGB or grey"
        raise FileError(message, code="not-importable")
    return _COLORS[channels]


def class_names(config: Settings, count: int) -> tuple[str, ...]:
    """None, unless the config has a real one for each class."""
    settings = config if "label_names" in config or "id2label" in config else timm_settings(config)
    names = settings.values.get("id2label") or settings.values.get("label_names")
    if isinstance(names, dict):
        names = [names.get(str(number)) for number in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        return ()
    if len(names) != count or names == [f"LABEL_{number}" for number in range(count)]:
        return ()
    described = settings.section("label_descriptions")
    return tuple(described.text(name, name) for name in names)
