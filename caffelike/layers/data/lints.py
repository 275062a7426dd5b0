"""Checks of what data layers feed to a loss or a metric."""

from __future__ import annotations

import math
from collections.abc import Iterator

from caffelike.blobs.value import Value
from caffelike.layers.data.base import DataLayer
from caffelike.layers.site import Site
from caffelike.layers.traits import Role

IGNORED_PIXELS = "pixels that do not count"


def _is_map(blob: Value) -> bool:
    return blob.is_known and blob.ndim >= 3 and min(blob.shape[-2:]) > 1


def _maps_read_by(site: Site) -> Iterator[tuple[DataLayer, Site, int]]:
    """Each top of a data layer that holds pictures or maps, and that the layer depends on."""
    for reader in (*site.upstream(), site):
        for blob, writer in zip(reader.bottom, reader.writers, strict=True):
            if writer and isinstance(writer.layer, DataLayer) and _is_map(blob):
                yield writer.layer, writer, writer.top.index(blob)


def warn_of_parted_maps(site: Site) -> None:
    """A layer compares maps, and one of them was moved at random without the other."""
    if len(site.bottom) < 2 or not any(map(_is_map, site.bottom)):
        return
    found = list(dict.fromkeys(_maps_read_by(site)))
    for layer, source, index in found:
        others = [x.top[i].name for _, x, i in found if (x, i) != (source, index)]
        if others and (setting := layer.moves_alone(index)):
            site.warn(
                "unaligned-maps",
                f"compares maps, but `{setting}` in `{layer.name}` moves "
                f"`{source.top[index].name}` without `{others[0]}`",
                "bottom",
                hint=f"delete `{setting}`; a PictureData layer moves pictures and maps together",
            )
            return


def warn_of_unmixed_labels(site: Site) -> None:
    source = site.writers[1]
    is_mixed = source and source.param.transform_param.mixup and source.top[1:2] == [site.bottom[1]]
    if is_mixed and site.in_training and site.traits.role is Role.LOSS:
        message = "takes one class for each picture, but `mixup` blends two"
        hint = "train with SoftLabelLoss on the data layer's third top"
        site.warn("odd-loss-input", message, "bottom", 1, hint=hint)


def label_beyond(site: Site, classes: int, ignored: float = math.nan) -> tuple[float, str] | None:
    """The highest label in bottom 1 that is none of the classes, and where it comes from."""
    source = site.writers[1]
    if not (source and source.has_shapes and isinstance(source.layer, DataLayer)):
        return None
    labels = source.layer.class_labels(source.top.index(site.bottom[1]))
    beyond = [label for label in labels if label != ignored and not 0 <= label < classes]
    return (max(beyond), labels[max(beyond)]) if beyond else None
