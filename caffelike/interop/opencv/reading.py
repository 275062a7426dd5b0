"""Reading a net from files or buffers."""

from __future__ import annotations

import os
from typing import Any

from caffelike.config import Config, StrPath, load_net, parse, read_config_source
from caffelike.config.upgrade import upgrade_net
from caffelike.diagnostics import ConfigError, Source, UsageError
from caffelike.engines.tensor import Array
from caffelike.interop.opencv.net import Net
from caffelike.proto import pb

File = StrPath | bytes | bytearray | memoryview | Array
_NET_SUFFIXES = (".prototxt", ".pbtxt", ".txt", ".yaml", ".yml")
_WEIGHTS_SUFFIX = ".caffemodel"


def readNetFromCaffe(
    prototxt: File | None = None,
    caffeModel: File | None = None,
    *,
    bufferProto: File | None = None,
    bufferModel: File | None = None,
) -> Net:
    """Read a net and its weights, each from a path or from the bytes of a file."""
    declaration = bufferProto if prototxt is None else prototxt
    weights = bufferModel if caffeModel is None else caffeModel
    if declaration is None:
        raise UsageError("`readNetFromCaffe` needs a prototxt")
    config = _read_config(declaration)
    for layer in config.message.layer:
        if layer.HasField("prior_box_param") and not layer.prior_box_param.HasField("clip"):
            layer.prior_box_param.clip = True  # OpenCV's default, but not SSD's
    if weights is None or isinstance(weights, str | os.PathLike):
        return Net(config, weights or None)
    return Net(config, bytes(weights) or None)


def readNet(
    model: Any = None,
    config: Any = None,
    framework: Any = "",
    *,
    bufferModel: File | None = None,
    bufferConfig: File | None = None,
) -> Net:
    """`readNetFromCaffe` with the two files in either order, or ("caffe", weights, prototxt)."""
    if isinstance(model, str) and model.lower() == "caffe":
        model, config, framework = config, framework, model
    model = bufferModel if model is None else model
    config = config if bufferConfig is None else bufferConfig
    if framework and framework.lower() != "caffe":
        raise UsageError(f"only Caffe models can be read, not `{framework}`")
    if _ends_in(config, _WEIGHTS_SUFFIX) or (
        _ends_in(model, *_NET_SUFFIXES) and not _ends_in(config, ".prototxt")
    ):
        model, config = config, model
    if config is None or (isinstance(config, str) and not config):
        raise UsageError(f"only Caffe models can be read, and `{model!s:.200}` has no prototxt")
    return readNetFromCaffe(config, model)


def _ends_in(file: object, *suffixes: str) -> bool:
    return isinstance(file, str | os.PathLike) and os.fspath(file).lower().endswith(suffixes)


def _read_config(file: File) -> Config[pb.NetParameter]:
    if isinstance(file, str | os.PathLike):
        source = read_config_source(file)
    else:
        source = Source("<buffer>", bytes(file).decode("utf-8-sig", "replace"))
    try:
        return load_net(source)
    except ConfigError as error:
        if error.diagnostics[0].code != "input-shape":
            raise
    config = parse(source, pb.NetParameter())
    net = config.message
    if not (net.input_shape or net.input_dim):  # Caffe refuses that, and OpenCV does not
        net.input_shape.extend(pb.BlobShape() for _ in net.input)
    upgrade_net(config)
    return config
