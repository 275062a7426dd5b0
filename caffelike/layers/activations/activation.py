"""The base of the functions of one value that have no parameters."""

from __future__ import annotations

from typing import Literal

from caffelike.engines.derivatives import gradient_of
from caffelike.engines.formula import Formula
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.traits import Role


class Activation(Elementwise):
    """`function(x, *constants)`, whose gradient is `gradient(dy, kept, *constants)`.

    `kept` is the bottom or the top, as `gradient_takes` says, and is left out if that is None.
    Without a `gradient`, it is worked out from the function and takes the bottom.
    """

    role = Role.ACTIVATION
    function: Formula
    gradient: Formula | None = None
    constants: tuple[float, ...] = ()
    gradient_takes: Literal["bottom", "top"] | None = "bottom"

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(self.function, bottom[0].read(), *self.constants, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            side = top if self.gradient_takes == "top" else bottom
            kept = [side[0].read()] if self.gradient_takes else []
            dy, dx = top[0].read_diff(), bottom[0].write_diff()
            gradient = self.gradient or gradient_of(self.function)
            self.ops.map(gradient, dy, *kept, *self.constants, out=dx)
