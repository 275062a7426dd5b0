"""Layers that are written once, as formulas, and compiled for every engine with their gradients."""

from caffelike.layers.custom.arrays import Array
from caffelike.layers.custom.definition import Layer, Loss, Parameter
from caffelike.layers.custom.functions import (
    clip,
    concatenate,
    cos,
    erf,
    exp,
    floor,
    isfinite,
    log,
    log1p,
    maximum,
    minimum,
    sigmoid,
    sin,
    softplus,
    sqrt,
    stop_gradient,
    tanh,
    where,
)

__all__ = [
    "Array", "Layer", "Loss", "Parameter", "clip", "concatenate", "cos", "erf", "exp", "floor",
    "isfinite", "log", "log1p", "maximum", "minimum", "sigmoid", "sin", "softplus", "sqrt",
    "stop_gradient", "tanh", "where",
]  # fmt: skip
