"""Crop layers from the forks of HED and early FCN, which worked out their own offsets."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Sequence

from google.protobuf.json_format import MessageToDict

from caffelike.blobs.value import Value
from caffelike.compat import coord_map
from caffelike.compat.net_spec import Function, Top
from caffelike.diagnostics import ConfigError
from caffelike.graph import Node

logger = logging.getLogger("caffelike")
_GEOMETRY = ("convolution_param", "pooling_param", "crop_param")


def warn_of_shifted_crops(nodes: Sequence[Node]) -> None:
    """Give the offset of each Crop without settings whose bottoms do not line up at the corner."""
    if not any(map(_is_bare_crop, nodes)):
        return
    tops: dict[Value, Top] = {}
    for node in nodes:
        param, bottoms = node.declaration.param, [tops[value] for value in node.bottom]
        settings = {
            block: MessageToDict(getattr(param, block), preserving_proto_field_name=True)
            for block in _GEOMETRY
            if param.HasField(block)
        }
        function = Function(node.type, bottoms, {**settings, "ntop": len(node.top)})
        if _is_bare_crop(node):
            with contextlib.suppress(ConfigError):  # no offset lines them up
                function = coord_map.crop(*bottoms).fn
            if (offsets := coord_map.crop_params(function)[1]).any():
                logger.warning(
                    "`%s` is cropped from the corner, which shifts it against `%s`. For a net from "
                    "HED or early FCN, add `crop_param { %s }` to its layer.",
                    node.top[0].name,
                    node.bottom[1].name,
                    " ".join(f"offset: {offset}" for offset in offsets),
                )
        tops.update(zip(node.top, function.tops, strict=True))


def _is_bare_crop(node: Node) -> bool:
    return node.type == "Crop" and not node.declaration.param.HasField("crop_param")
