"""The rules that turn a survey into the settings of a net and its solver."""

from __future__ import annotations

import math
from collections.abc import Sequence
from textwrap import indent
from typing import Any

import numpy as np

from caffelike.data.geometry import Size
from caffelike.data.picture_survey import PictureSurvey
from caffelike.data.survey import Survey
from caffelike.data.table_survey import TableSurvey
from caffelike.workflow import priors
from caffelike.workflow.pretrained import Pretrained
from caffelike.workflow.templating import Yaml, fill, spelled

Settings = dict[str, Any]  # for the gaps of the templates

LARGE_SET = 10_000  # samples
UNEVEN = 3  # times as many of the commonest class as of the rarest
_MOST_HELD_OUT = 5000
_STEADY_SCORE = 1000  # samples; over fewer, an accuracy moves in steps too coarse to choose by
_MOST_NAMES_LISTED = 100
_LEAST_CACHE_MB, _MOST_CACHE_MB = 64, 1024
_PURPOSES = {
    "classify": "a class for each picture",
    "segment": "a class for each pixel",
    "depth": "the logarithm of each pixel's depth",
    "detect": "a box and a class for each object",
}
_METRICS = {
    "classify": ["accuracy", "macro_f1"],
    "segment": ["mean_iou", "accuracy"],
    "depth": ["delta1", "abs_rel"],
    "detect": ["map"],
    "regress": ["rmse", "r2"],
}
_OUTPUTS = {"depth": "log_depth", "regress": "value"}
_SCORINGS = {"depth": "depth", "regress": "number", "detect": "box"}
_DETECTOR_WIDTHS = {2: 16, 4: 32, 8: 64, 16: 96, 32: 128}  # by step
_DETECTOR_PIXELS = 8e8  # that a run goes through, which takes two cores a few minutes


def held_out_share(count: int, task: str | None = None) -> float:
    most = _MOST_HELD_OUT / (10 if task == "detect" else 1)  # finding boxes takes far longer
    return 0.2 if count < 200 else min(0.1, float(f"{most / count:.1g}"))


def input_size(survey: PictureSurvey, pretrained: Size | None = None) -> Size:
    """The typical picture, made smaller where a CPU would take too long."""
    if survey.target.task == "detect":
        return priors.input_size(survey, pretrained is not None)
    own = survey.typical_size
    if survey.target.task != "classify":
        most = 128 * 160
    else:
        most = (
            math.prod(pretrained) if pretrained else (64 if survey.count < LARGE_SET else 96) ** 2
        )
    least = min(64**2, most) if pretrained else 0
    if least <= math.prod(own) <= most and (survey.sizes == own).all():
        return own
    aspect = 1 if 0.8 < own[1] / own[0] < 1.25 else own[1] / own[0]
    height = math.sqrt(_clamped(math.prod(own), least, most) / aspect)
    step = 32 if pretrained else 8
    return step * max(1, round(height / step)), step * max(1, round(height * aspect / step))


def picture_settings(
    survey: PictureSurvey, size: Size, pretrained: Pretrained | None, held_out: int
) -> Settings:
    task = survey.target.task
    assert task is not None
    is_dense, is_grey = task != "classify", survey.grey_count == survey.count
    settings: Settings = _common(survey, held_out) | {
        "purpose": Yaml(_PURPOSES[task]),
        "tops": ["data", "label", "mask"][: 2 + (task == "depth")],
        "size": list(size),
        "batch": _batch(survey.count, 8 if is_dense else 32),
        "cache_mb": _cache_mb(survey),
        "colors": "GREY" if is_grey else "RGB",
        "mean": 128,
        "std": 64,
    }
    if any(item.code == "turned-picture" for item in survey.warnings):
        settings["orientation"] = "UPRIGHT"
    if task == "segment":
        target = survey.target
        is_a_class = target.ignore_label in target.label_values
        settings["label_values"] = target.label_values or None
        settings["ignore_label"] = None if is_a_class else target.ignore_label
        settings["ignored"] = target.ignore_label
    if survey.typical_depth:
        settings["bias"] = Yaml(f"{{value: {math.log(survey.typical_depth):.2f}}}")
    settings |= _augmentation(task, is_grey, size)
    if task == "detect":
        settings |= _fine_tuning(survey, pretrained, settings) if pretrained else {}
        settings |= _detector(survey, size, pretrained, settings)
    elif pretrained:
        settings |= _fine_tuning(survey, pretrained, settings)
        if is_grey and not is_dense:  # far from what it knows, so it must change more
            more = {"rate": 2 * settings["rate"], "min_area": 0.7, "stretch": 1.2, "jitter": 0.3}
            settings |= more
    else:
        settings |= (_unet if is_dense else _stages)(survey, size, settings)
    return _completed(survey, settings)


def table_settings(survey: TableSurvey, held_out: int) -> Settings:
    """The fewer the rows, the more the net is held back."""
    count, is_regression = survey.count, survey.target.task == "regress"
    is_small = count < 2000
    batch = _batch(count, 32) if count < 50_000 else 256
    settings: Settings = _common(survey, held_out) | {
        "purpose": Yaml(f"a {'number' if is_regression else 'class'} for each row of a table"),
        "target": survey.target.column,
        "ignore": list(survey.left_out) or None,
        "batch": batch,
        "widths": [64] * (1 + is_regression) if is_small else [128, 128],
        "dropout": 0 if is_regression else 0.3 if is_small else 0.1,
        "smoothing": 0.02 if survey.class_counts else None,
        "epochs": _rounded(_clamped(3000 / math.sqrt(count), 10, 200) * (1 + is_regression)),
        "rate": 0.003,
        "decay": 0.5 if is_small else 0.05,
    }
    return _completed(survey, settings)


def _common(survey: Survey, held_out: int) -> Settings:
    task, counts = survey.target.task, list(survey.class_counts.values())
    assert task is not None
    weights = class_weights(counts)
    is_listed = weights or len(counts) <= _MOST_NAMES_LISTED
    is_steady = held_out >= _STEADY_SCORE or task in ("segment", "depth")
    by_loss = Yaml("loss  # steadier than an accuracy over so few samples")
    return {
        "task": task.upper(),
        "skip_bad": bool(survey.problems) or None,
        "classes": len(counts) or None,
        "class_names": list(survey.class_counts) if counts and is_listed else None,
        "class_weights": weights,
        "smoothing": 0.1 if task == "classify" else 0,
        "output": _OUTPUTS.get(task, "scores"),
        "outputs": Yaml("$classes") if counts else 1,
        "metrics": _METRICS[task],
        "monitor": by_loss if task == "classify" and not is_steady else _METRICS[task][0],
        # The best of many tests on few samples is mostly the luckiest, from before the rate fell.
        "tests": 20 if is_steady else 3,
    }


def _completed(survey: Survey, settings: Settings) -> Settings:
    kind = _SCORINGS.get(survey.target.task or "", "class")
    steps = settings["epochs"] * survey.count / settings["batch"]
    return settings | {
        "scoring": fill(f"{kind}_scoring", settings),
        "display": _rounded(_clamped(steps / 50, 10, 500)),
        "test_every": math.ceil(settings["epochs"] / settings["tests"]),
        "snapshot_every": math.ceil(settings["epochs"] / 4),
    }


def class_weights(counts: Sequence[int]) -> list[float] | None:
    """Less than would even the classes out, which would trade too much precision for recall."""
    present = [count for count in counts if count]
    if not present or max(present) < UNEVEN * min(present):
        return None
    shares = np.array(counts) / sum(counts)
    weights = np.maximum(shares, shares.max() / 300) ** -0.4
    return [float(f"{weight:.2g}") for weight in weights / (weights @ shares)]


def _augmentation(task: str, is_grey: bool, size: Size) -> Settings:
    """Grey pictures are often of signs, or of things that always face one way."""
    colour = {"jitter": 0.2, "saturation": None if is_grey else 0.2}
    if task == "depth":  # a closer view would change how far things seem
        return colour | {"mirror": True}
    if task == "detect":
        return colour | {
            "mirror": not is_grey,
            "min_zoom": 0.8,
            "max_zoom": 1.25,
            "shift": max(1, min(size) // 16),
        }
    if task == "segment":
        return colour | {"mirror": True, "min_area": 0.5}
    if is_grey:
        return colour | {"mirror": False, "shift": max(1, min(size) // 16)}
    return colour | {"mirror": True, "min_area": 0.5, "stretch": 1.3}


def _stages(survey: PictureSurvey, size: Size, settings: Settings) -> Settings:
    stride, is_large = 2 if min(size) >= 48 else 1, survey.count >= LARGE_SET
    widths = _widths(min(size) / stride, first=32, last_side=7, widest=256)
    unit = "residual" if is_large else "conv_norm_act"
    return {
        "imports": "resnet" if is_large else "conv",
        "variables": Yaml(f"widths: {spelled(widths)}  # each stage halves the size\ndepth: 1"),
        "body": fill("stages", settings | {"stride": stride, "unit": unit}),
        "epochs": _rounded(_clamped(1500 / math.sqrt(survey.count), 10, 150)),
        "rate": 0.004,
        "decay": 0.05,
    }


def _unet(survey: PictureSurvey, size: Size, settings: Settings) -> Settings:
    widths = _widths(min(size) / 2, first=16 if survey.count < LARGE_SET else 32, last_side=6)
    return {
        "imports": "unet",
        "variables": Yaml(f"widths: {spelled(widths)}  # each level halves the size"),
        "body": fill("unet", settings),
        "epochs": _rounded(_clamped(1000 / math.sqrt(survey.count), 5, 150)),
        "rate": 0.005,
        "decay": 0.05,
    }


def _detector(
    survey: PictureSurvey, size: Size, pretrained: Pretrained | None, settings: Settings
) -> Settings:
    """SSD's heads, on maps that are merged from the coarsest down."""
    if pretrained:
        maps = {found.stride: found.blob for found in pretrained.layers.maps}
    else:
        maps = {step: f"stage{step}" for step in _DETECTOR_WIDTHS if step > 2}
    shapes = priors.priors_by_step(survey, size, list(maps))
    coarsest = max(maps) if pretrained else max(*shapes, 2 * min(shapes), 16)
    steps = [step for step in sorted(maps, reverse=True) if min(shapes) <= step <= coarsest]
    levels = []
    for above, step in zip([None, *steps], steps, strict=False):
        widths, heights = shapes[step].T.tolist() if step in shapes else (None, None)
        level = {"name": f"map{step}", "head": f"at{step}", "step": step}
        level |= {"merged": [f"map{above}", maps[step]]} if above else {"coarsest": maps[step]}
        levels.append(fill("detector_level", level | {"widths": widths, "heights": heights}))
    parts: Settings = {
        x: [f"at{step}.{x}" for step in shapes] for x in ("offsets", "scores", "priors")
    }
    parts |= {"levels": Yaml("\n".join(levels)), "stages": fill("detector_stages", {})}
    widths = [width for step, width in _DETECTOR_WIDTHS.items() if step <= steps[0]]
    variables = [f"widths: {spelled(widths)}  # each stage halves the size", "depth: 2"]
    passes = _DETECTOR_PIXELS / (survey.count * math.prod(size))
    chosen: Settings = {
        "imports": "conv",
        "epochs": _rounded(_clamped(passes, 3, 150)),
        "rate": 0.004,
    }
    if pretrained:
        parts["stages"] = _backbone(pretrained, True)
        variables, chosen = [], {}
    objects = [entry.objects for entry in survey.entries if entry.objects]
    is_coco = survey.first_pixel is None
    most_found = max(50, 2 * max(len(x.names) for x in objects))
    return chosen | {
        "variables": Yaml("\n".join([*variables, "decoder: 64  # the width of the merged maps"])),
        "blocks": Yaml("\n".join([fill("merge", {}), indent(fill("detector_head", {}), "  ")])),
        "body": fill("detector_body", parts),
        "classes": Yaml(f"{len(survey.class_counts) + 1}  # with the background"),
        "class_names": list(survey.class_counts),
        "first_pixel": survey.first_pixel,
        "learns_difficult": not is_coco,  # whose difficult objects are crowds
        "has_crowds": is_coco or None,
        "most_found": most_found,
        "candidates": 2 * most_found,
        "decay": 0.05,
        "tests": 4,
    }


def _backbone(pretrained: Pretrained, needs_maps: bool) -> Yaml:
    layers = pretrained.layers
    entries = [*layers.body, *(layers.to_maps if needs_maps else layers.to_vector)]
    listed = Yaml("\n".join(f"- {entry}" for entry in entries))
    return fill("backbone", {"source": Yaml(ascii(pretrained.name)[1:-1]), "entries": listed})


def _fine_tuning(survey: PictureSurvey, pretrained: Pretrained, settings: Settings) -> Settings:
    is_dense, inputs, layers = (
        survey.target.task != "classify",
        pretrained.inputs,
        pretrained.layers,
    )
    maps = [found.blob for found in layers.maps]
    parts = settings | {
        "pretrained": _backbone(pretrained, is_dense),
        "coarsest": maps[-1] if maps else None,
        "finer": maps[-2::-1] or None,
    }
    deviations = [value / inputs.scale for value in inputs.std or [1]]
    return {
        "imports": list(dict.fromkeys([layers.library, *["conv"] * is_dense])),
        "freeze": False,
        "variables": Yaml("decoder: 48  # its width") if is_dense else None,
        "blocks": fill("merge", {}) if is_dense and maps[1:] else None,
        "body": fill("decoder" if is_dense else "new_head", parts),
        "colors": inputs.colors.upper(),
        "mean": list(inputs.mean) or None,
        "std": deviations,
        "epochs": _rounded(_clamped((400 if is_dense else 630) / math.sqrt(survey.count), 3, 40)),
        "rate": 0.001 if pretrained.has_batch_statistics else 0.0001,
        "decay": 0.05,
    }


def _widths(side: float, first: int, last_side: int, widest: int = 128) -> list[int]:
    count = 1 + max(0, math.floor(math.log2(max(side, 1) / last_side)))
    return [min(first << level, widest) for level in range(min(count, 6))]


def _batch(count: int, usual: int) -> int:
    return max(2, min(usual * (1 + (count >= LARGE_SET)), count // 4))


def _cache_mb(survey: PictureSurvey) -> int | None:
    pixels = int(survey.sizes.prod(axis=1, dtype=np.int64).sum())
    size = pixels * (12 if survey.deep_count else 3) + survey.decoded_map_bytes
    needed = 64 * math.ceil((size + 2000 * survey.count) / 2**26)
    return needed if _LEAST_CACHE_MB < needed <= _MOST_CACHE_MB else None


def _clamped(value: float, least: float, most: float) -> float:
    return min(max(value, least), most)


def _rounded(value: float) -> int:
    return round(value) if value < 20 else 5 * round(value / 5)
