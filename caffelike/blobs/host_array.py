"""The NumPy array behind `blob.data` or `blob.diff`, kept in step with the engine's tensor."""

from __future__ import annotations

import weakref

import numpy as np

from caffelike.engines.tensor import Array, Memory, Tensor


class _Holder:
    """The base of every array that is handed out. It lives while any of them, or a slice, does."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array.__array_interface__


class HostArray:
    """A C-contiguous array for the user: the tensor's own memory if it can be, else a copy.

    From the moment it is handed out it mirrors the memory, which then asks it for edits before
    each use and refreshes it after each write. Once the user has let go, that stops.
    """

    def __init__(self, tensor: Tensor, may_alias: bool = True) -> None:
        self._point_at(tensor)
        aliases = may_alias and tensor.is_whole and tensor.is_contiguous
        own = tensor.memory.engine.host_view(tensor) if aliases else None
        self._is_alias = own is not None
        self._array = np.empty(tensor.shape, tensor.memory.dtype) if own is None else own
        self._holder: weakref.ref[_Holder] | None = None
        self._version = -1  # of the memory, when the array last matched it
        self._unedited: Array | None = None

    def _point_at(self, tensor: Tensor) -> None:
        # The memory owns its mirrors. With a cycle, a deleted net would wait for the collector.
        self._memory: weakref.ref[Memory] = weakref.ref(tensor.memory)
        self._view = tensor.shape, tensor.strides, tensor.offset

    @property
    def _tensor(self) -> Tensor:
        memory = self._memory()
        assert memory is not None, "only a blob that holds the memory, or the memory, calls"
        return Tensor(memory, *self._view)

    def get(self) -> Array:
        memory = self._tensor.memory
        holder = self._holder() if self._holder else None
        if holder is None:
            holder = _Holder(self._array)
            self._holder = weakref.ref(holder)
        if memory.mirrors != [self]:
            memory.acquire()
            if self not in memory.mirrors:
                memory.mirrors.append(self)
                self._load()
            if len(memory.mirrors) > 1 and memory.engine.on_host:
                memory.refresh_mirrors()
        return np.asarray(holder)

    def follow(self, tensor: Tensor) -> bool:
        """Show another tensor of the same shape in the same array.

        False if the array must stay behind, being the very memory that other parameters read.
        """
        old = self._memory()
        if old is tensor.memory and self._tensor.same_view(tensor):
            return True
        if old is not None and old.is_shared and self._is_alias:
            return False
        self.detach()
        self._point_at(tensor)
        self._version, self._is_alias = -1, False
        if self._is_live:
            self.get()
        return True

    def detach(self) -> None:
        if (memory := self._memory()) is not None and self in memory.mirrors:
            memory.mirrors.remove(self)

    def has_edits(self) -> bool:
        if self._is_alias:
            return True
        if self._version != self._tensor.memory.version:
            return False
        return self._unedited is None or not np.array_equal(self._array, self._unedited, True)

    def store(self) -> None:
        memory = self._tensor.memory
        if not self._is_alias:
            memory.engine.upload(self._tensor, self._array)
        memory.version += 1
        self._version = memory.version

    def refresh(self) -> None:
        if self._is_live:
            self._load()
        else:
            self.detach()

    @property
    def _is_live(self) -> bool:
        held = self._holder is not None and self._holder() is not None
        return held and self._tensor.memory.engine.on_host

    def _load(self) -> None:
        memory = self._tensor.memory
        memory.produce()
        if not self._is_alias and self._version != memory.version:
            memory.engine.download(self._tensor, self._array)
        self._version = memory.version
        # Among several arrays on one memory, an unedited one must not undo another's edit.
        shared = len(memory.mirrors) > 1 and not self._is_alias
        self._unedited = self._array.copy() if shared else None
        memory.produce_dependents()
