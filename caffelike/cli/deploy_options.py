"""Options that the commands which take a trained model share."""

from __future__ import annotations

import os
import re
from pathlib import Path

import click

from caffelike.cli.options import F, level_option, stage_option
from caffelike.config import StrPath

_LARGEST_SIDE = 2**15


def parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})(?:[x,]([0-9]{1,9}))?", text.lower())
    size = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if not 0 < min(size) <= max(size) <= _LARGEST_SIDE:
        raise click.BadParameter(
            f"`{text}` is not a size such as 224 or 240x320", param_hint="--size"
        )
    return size


def model_options(function: F) -> F:
    """Adds `--model`, `--blob`, `--level` and `--stage`."""
    options = [
        stage_option,
        level_option,
        click.option(
            "--blob",
            "blobs",
            multiple=True,
            metavar="NAME",
            help="Give this blob in place of the net's outputs; may be repeated.",
        ),
        click.option(
            "--model",
            required=True,
            type=click.Path(path_type=Path),
            help="A model folder, a deploy net, or the net that was trained.",
        ),
    ]
    for option in options:
        function = option(function)
    return function


def require_weights(model: StrPath, weights: StrPath | None) -> None:
    if not (weights or os.path.isdir(model)) and os.path.exists(model):
        raise click.UsageError("Missing option '--weights'. Only a model folder has its own.")
