"""Pooling that rounds its size down, spelled for Caffe 1.0, which can only round up."""

from __future__ import annotations

from caffelike.config.tree import Origin
from caffelike.proto import pb

_ROUNDING = ("round_mode", "ceil_mode")
_NOT_FOR_CROPPING = ("kernel_d", "stride_d", "pad_d", "count_padding")


def spell_out_rounding(net: pb.NetParameter, origin: Origin) -> list[str]:
    """Replace such layers by ones that give the same at any size. Returns their names."""
    taken = {name for layer in net.layer for name in (layer.name, *layer.top)}
    layers, origins, replaced = [], [], []
    for index, layer in enumerate(net.layer):
        parts = _for_caffe(layer, taken) if layer.type == "Pooling" else [layer]
        layers += parts
        origins += [origin.child("layer", index)] * len(parts)
        replaced += [layer.name] * (len(parts) > 1)
    if replaced:
        del net.layer[:]
        net.layer.extend(layers)
        origin.fields["layer"] = origins
    return replaced


def _for_caffe(layer: pb.LayerParameter, taken: set[str]) -> list[pb.LayerParameter]:
    settings = layer.pooling_param
    stated = [name for name in _ROUNDING if settings.HasField(name)]
    if len(stated) != 1:
        return [layer]
    rounds_up = settings.round_mode == settings.CEIL and settings.ceil_mode
    if rounds_up or _pair(settings, "stride") == [1, 1]:
        settings.ClearField(stated[0])
        return [layer]
    wide, size = f"{layer.name}.wide", f"{layer.name}.size"
    if (
        not len(layer.bottom) == len(layer.top) == 1
        or layer.bottom == layer.top
        or taken & {wide, size}
        or any(map(settings.HasField, _NOT_FOR_CROPPING))
        or any((layer.loss_weight, layer.propagate_down))
    ):
        return [layer]
    settings.ClearField(stated[0])

    def new(name: str, kind: str, bottoms: list[str], top: str) -> pb.LayerParameter:
        return pb.LayerParameter(
            name=name, type=kind, bottom=bottoms, top=[top],
            include=layer.include, exclude=layer.exclude,
        )  # fmt: skip

    pools = [new(name, "Pooling", [*layer.bottom], name) for name in (wide, size)]
    pools[0].pooling_param.CopyFrom(settings)
    pools[1].pooling_param.CopyFrom(_of_the_smaller_size(settings))
    return [*pools, new(layer.name, "Crop", [wide, size], layer.top[0])]


def _of_the_smaller_size(settings: pb.PoolingParameter) -> pb.PoolingParameter:
    """A kernel that is `stride - 1` longer, rounding up, fits as often as one that rounds down."""
    sized = pb.PoolingParameter()
    pairs = (_pair(settings, name) for name in ("kernel", "stride", "pad"))
    for side, kernel, stride, pad in zip("hw", *pairs, strict=True):
        longer = kernel + stride - 1
        if longer > 2 * pad:  # the same count for less work
            longer, pad = longer - 2 * pad, 0
        for name, value in {"kernel": longer, "stride": stride, "pad": pad}.items():
            setattr(sized, f"{name}_{side}", value)
    return sized


def _pair(settings: pb.PoolingParameter, name: str) -> list[int]:
    both = getattr(settings, "kernel_size" if name == "kernel" else name)
    sides = (f"{name}_h", f"{name}_w")
    return [getattr(settings, side) if settings.HasField(side) else both for side in sides]
