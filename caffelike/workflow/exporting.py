"""`export`: a trained model as ONNX, with what it takes to use it rightly."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from caffelike.config import StrPath
from caffelike.data.geometry import Size
from caffelike.data.picture_input import PictureInput
from caffelike.data.preparation import Preparation
from caffelike.deploy.preparing import declares_preparation, from_declaration
from caffelike.deploy.trained import Trained
from caffelike.diagnostics import UsageError
from caffelike.model.folder import DESCRIPTION, ModelFolder
from caffelike.process.extras import require

if TYPE_CHECKING:
    from caffelike.interop.onnx.export import Summary


def refuse_overwriting(output: StrPath, model: StrPath, weights: StrPath | None) -> None:
    own = [DESCRIPTION, *ModelFolder.read(model).checksums] if os.path.isdir(model) else []
    for given in (model, weights, *(os.path.join(model, name) for name in own)):
        if (
            given
            and os.path.isfile(given)
            and os.path.exists(output)
            and os.path.samefile(given, output)
        ):
            raise UsageError(f"`--output` would overwrite `{os.fspath(given)}`")


def export_model(
    trained: Trained,
    output: StrPath,
    size: Size | None = None,
    check: bool = True,
    builds_in: bool = False,
) -> Summary:
    """With `builds_in`, the model prepares its input itself and also gives the prediction."""
    require("onnx", "onnx", "`export`")
    from caffelike.interop.onnx.export import export

    deploy, preparation = trained.deploy, trained.preparation
    if preparation is None and declares_preparation(deploy):
        pictures = from_declaration(deploy, trained.weights, is_sized=bool(size))
        preparation = Preparation(pictures) if pictures else None
    if builds_in and (preparation is None or len(deploy.feeds) != 1):
        raise UsageError(
            "the net does not say how its input is prepared, so that cannot be built in",
            hint="give a model folder, or the net that was trained, if it has one input",
        )
    if size and preparation and isinstance(preparation.inputs, PictureInput):
        preparation = replace(preparation, inputs=_at_size(preparation.inputs, size))
    return export(deploy, trained.weights, output, size, check, preparation, builds_in)


def _at_size(pictures: PictureInput, size: Size) -> PictureInput:
    """For a net that takes another size than in training, and sees the same part of a picture."""
    if pictures.shape == (pictures.channels, *size):
        return pictures
    if pictures.mean_image is not None:
        mean = tuple(pictures.mean_image.mean(axis=(1, 2)).tolist())
        pictures = replace(pictures, mean=mean, mean_image=None)
    if not pictures.crop or size[0] != size[1]:
        return replace(pictures, size=size, crop=0)
    whole, zoom = pictures.size, size[0] / pictures.crop
    return replace(
        pictures, size=whole and (round(whole[0] * zoom), round(whole[1] * zoom)), crop=size[0]
    )
