"""Blocks of device memory, and copies between them and the host."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from caffelike.engines.cuda.device import Device
from caffelike.engines.cuda.pool import Lease
from caffelike.engines.tensor import Array, Tensor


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
        self._block: Block = tensor.memory.block
        self._dtype = tensor.memory.dtype
        self.address = self._block.address + tensor.offset * self._dtype.itemsize

    def download(self, device: Device, out: Array) -> None:
        if self.tensor.is_contiguous:
            device.driver.memcpy_dtoh(out, self.address)
        else:
            start, run, view = self._host_run()
            device.driver.memcpy_dtoh(run, start)
            out[...] = view

    def upload(self, device: Device, values: Array) -> None:
        if self.tensor.is_contiguous and values.shape == self.tensor.shape:
            device.driver.memcpy_htod(self.address, np.ascontiguousarray(values, self._dtype))
            return
        start, run, view = self._host_run()
        if run.size != view.size:  # what lies in the gaps must stay
            device.driver.memcpy_dtoh(run, start)
        view[...] = values
        device.driver.memcpy_htod(start, run)

    def _host_run(self) -> tuple[int, Array, Array]:
        """Where the tensor's span starts, an array for the span, and the tensor's view of that."""
        covered, size = span(self.tensor), self._dtype.itemsize
        run = np.empty(len(covered), self._dtype)
        strides = [stride * size for stride in self.tensor.strides]
        view: Array = np.ndarray(self.tensor.shape, run.dtype, run, -covered.start * size, strides)
        return self.address + covered.start * size, run, view
