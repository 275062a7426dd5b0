"""The NumPy array behind `blob.data` or `blob.diff`. `Memory` says when it is copied."""

from __future__ import annotations

import weakref

import numpy as np

from caffelike.engines.memory import Memory
from caffelike.engines.tensor import Array, Tensor


def lend(tensor: Tensor) -> Array:
    """A writable, C-contiguous array of a tensor that starts its memory and has no gaps."""
    flat = tensor.memory.lend(lambda: HostArray(tensor)).hand_out()
    return flat[: tensor.count].reshape(tensor.shape)


class HostArray:
    """A memory's content in Caffe's order: the block itself where it can be, else a copy."""

    def __init__(self, tensor: Tensor) -> None:
        memory = tensor.memory
        whole = Tensor.over(memory, (memory.capacity,)) if tensor.is_contiguous else tensor
        own = memory.engine.host_view(whole) if tensor.is_contiguous else None
        self._is_copy = own is None
        self._stays_live = memory.engine.on_host
        self._values = np.empty(whole.shape, memory.dtype) if own is None else own
        # Not the tensor itself: with a cycle, a deleted net would wait for the garbage collector.
        self._layout = whole.shape, whole.strides
        self._version = -1  # of the memory, when the copy last matched it
        self._base: weakref.ref[Array] | None = None

    def hand_out(self) -> Array:
        """The flat array that NumPy makes the base of every slice, so that it lives as they do."""
        base = self._base() if self._base else None
        if base is None:
            base = np.asarray(self._values.reshape(-1).data)
            self._base = weakref.ref(base)
        return base

    @property
    def is_held(self) -> bool:
        return self._stays_live and self._base is not None and self._base() is not None

    def upload(self, memory: Memory) -> None:
        if self._is_copy:
            memory.engine.upload(Tensor(memory, *self._layout), self._values)
            self._version = memory.version

    def download(self, memory: Memory) -> None:
        if self._is_copy and self._version != memory.version:
            memory.engine.download(Tensor(memory, *self._layout), self._values)
            self._version = memory.version
