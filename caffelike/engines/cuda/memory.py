"""Blocks of device memory, and copies between them and the host."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from caffelike.engines.cuda.device import Device
from caffelike.engines.cuda.pool import Lease
from caffelike.engines.tensor import Array, Tensor

STAYS_ON_HOST = np.dtype(np.uint32)
"""The type of a generator's state. A solver reads it at every step, which must not cost a wait."""


@dataclass(frozen=True)
class Block:
    """An address, and the memory that it lies in and keeps alive."""

    address: int
    lease: Lease


def span(tensor: Tensor) -> range:
    """The run of elements that a tensor covers, counted from its first element."""
    reaches = [(n - 1) * stride for n, stride in zip(tensor.shape, tensor.strides, strict=True)]
    return range(sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches) + 1)


class Placed:
    """A tensor with the block that its memory has now. The device must be current for a copy."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor
        self._block = tensor.memory.block
        self._dtype = tensor.memory.dtype

    @property
    def address(self) -> int:
        return int(self._block.address + self.tensor.offset * self._dtype.itemsize)

    def on_host(self) -> Array:
        """The tensor itself, if its type is `STAYS_ON_HOST`."""
        return self._view(self._block, self.tensor.offset)

    def download(self, device: Device, out: Array) -> None:
        if self._dtype == STAYS_ON_HOST:
            out[...] = self.on_host()
        elif self.tensor.is_contiguous:
            device.driver.memcpy_dtoh(out, self.address)
        else:
            start, run, view = self._host_run()
            device.driver.memcpy_dtoh(run, start)
            out[...] = view

    def upload(self, device: Device, values: Array) -> None:
        if self._dtype == STAYS_ON_HOST:
            self.on_host()[...] = values
        elif self.tensor.is_contiguous and values.shape == self.tensor.shape:
            device.driver.memcpy_htod(self.address, np.ascontiguousarray(values, self._dtype))
        else:
            start, run, view = self._host_run()
            if run.size != view.size:  # what lies in the gaps must stay
                device.driver.memcpy_dtoh(run, start)
            view[...] = values
            device.driver.memcpy_htod(start, run)

    def _host_run(self) -> tuple[int, Array, Array]:
        """Where the tensor's span starts, an array for the span, and the tensor's view of that."""
        covered = span(self.tensor)
        run = np.empty(len(covered), self._dtype)
        return self.address + covered.start * run.itemsize, run, self._view(run, -covered.start)

    def _view(self, run: Array, first: int) -> Array:
        strides = [stride * run.itemsize for stride in self.tensor.strides]
        return np.ndarray(self.tensor.shape, run.dtype, run, first * run.itemsize, strides)
