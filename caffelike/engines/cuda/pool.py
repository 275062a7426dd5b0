"""Reusing device memory, because allocating and freeing it is slow and waits for the device.

pycuda's own pool aborts the process when memory comes back while no context is current, which is
just when the garbage collector returns it.
"""

from __future__ import annotations

import gc
import threading
import weakref
from collections import defaultdict
from typing import Any

_EXACT_UP_TO = 2**16
_SIGNIFICANT_BITS = 5  # larger sizes are rounded up by at most a sixteenth


class Lease:
    """Memory that returns to the pool when this object is dropped, in whatever thread."""

    def __init__(self, address: int) -> None:
        self.address = address


class Pool:
    """All work is on one stream, so memory can be leased again while its last use still runs."""

    def __init__(self, driver: Any) -> None:
        self._driver = driver
        self._lock = threading.RLock()  # which a Ctrl-C may leave taken by its own thread
        self._allocations: dict[int, Any] = {}
        self._idle: defaultdict[int, list[int]] = defaultdict(list)

    def lease(self, nbytes: int) -> Lease:
        """The device must be current. It raises the driver's MemoryError if there is no room."""
        if nbytes > _EXACT_UP_TO:
            nbytes += -nbytes % 2 ** (nbytes.bit_length() - _SIGNIFICANT_BITS)
        with self._lock:
            idle = self._idle[nbytes]
            lease = Lease(idle.pop() if idle else self._allocate(nbytes))
        weakref.finalize(lease, idle.append, lease.address).atexit = False
        return lease

    def _allocate(self, nbytes: int) -> int:
        try:
            allocation = self._driver.mem_alloc(nbytes)
        except self._driver.MemoryError:
            gc.collect()  # nets have reference cycles
            for idle in self._idle.values():
                while idle:
                    self._allocations.pop(idle.pop()).free()
            allocation = self._driver.mem_alloc(nbytes)
        self._allocations[int(allocation)] = allocation
        return int(allocation)
