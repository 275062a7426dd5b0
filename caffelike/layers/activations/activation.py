"""The base of the functions of one value that have no parameters."""

from __future__ import annotations

from typing import Literal

from caffelike.engines.formula import Formula
from caffelike.layers.base import Blobs, Elementwise, Flags
from caffelike.layers.traits import Role


class Activation(Elementwise):
    """`function(x, *constants)`, whose gradient is `gradient(dy, kept, *constants)`.

    `kept` is the bottom or the top, as `backward_reads` says, and is left out if that is empty.
    """

    role = Role.ACTIVATION
    function: Formula
    gradient: Formula
    constants: tuple[float, ...] = ()
    backward_reads: tuple[Literal["bottom", "top"], ...] = ("bottom",)

    def forward(self, bottom: Blobs, top: Blobs) -> None:
        self.ops.map(self.function, bottom[0].read(), *self.constants, out=top[0].write())

    def backward(self, top: Blobs, propagate_down: Flags, bottom: Blobs) -> None:
        if propagate_down[0]:
            kept = [(top if side == "top" else bottom)[0].read() for side in self.backward_reads]
            dy, dx = top[0].read_diff(), bottom[0].write_diff()
            self.ops.map(self.gradient, dy, *kept, *self.constants, out=dx)
