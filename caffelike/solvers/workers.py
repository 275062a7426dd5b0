"""The processes that train together: one by default, or the ranks that `mpiexec` started."""

from __future__ import annotations

import contextlib
import os
import traceback
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from caffelike.diagnostics import CaffelikeError, EngineError
from caffelike.engines import threads
from caffelike.engines.tensor import Array
from caffelike.graph import Graph, LearnableParam
from caffelike.process import ranks
from caffelike.process.extras import require
from caffelike.solvers.scores import Scores, Tally

T = TypeVar("T")

_LONGEST_MESSAGE = 2**28  # values in one all-reduce; older libraries count them in 32 bits


class Workers:
    """One process alone. Every worker must make the same calls in the same order."""

    rank = 0
    size = 1
    local_rank = 0  # among the workers on this machine

    def together(self) -> contextlib.AbstractContextManager[None]:
        """A block that fails on every worker if it fails on one."""
        return contextlib.nullcontext()

    def all_know_of(self, error: BaseException) -> bool:
        """Whether every worker is handling that error, so that they can still act as one."""
        return True

    def broadcast(self, value: T) -> T:
        """Rank 0's value."""
        return value

    def gather(self, value: T) -> list[T]:
        """Every worker's value."""
        return [value]

    def copy_weights(self, graph: Graph) -> None:
        """Give every worker rank 0's weights."""

    def average(self, graph: Graph, numbers: Sequence[float]) -> Sequence[float]:
        """Replace the parameters' diffs by their means, and return the means of the numbers."""
        return numbers

    def mean_scores(self, graph: Graph, scores: Scores) -> Scores:
        tally = Tally(graph)
        for each in self.gather(scores):
            tally.add(each)
        return tally.mean()


class MpiWorkers(Workers):
    """The ranks of MPI's world."""

    def __init__(self) -> None:
        purpose = "training under `mpiexec`"
        try:
            self._mpi = require("mpi4py.MPI", "mpi", purpose)
        except RuntimeError as error:
            if isinstance(error, CaffelikeError):
                raise
            raise EngineError(
                f"{purpose} needs an MPI library ({str(error).splitlines()[0]})",
                hint="`pip install mpich` provides one",
            ) from error
        self._world = require("mpi4py.util.pkl5", "mpi", purpose).Intracomm(self._mpi.COMM_WORLD)
        self.rank, self.size = self._world.Get_rank(), self._world.Get_size()
        self._machine = self._world.Split_type(self._mpi.COMM_TYPE_SHARED)
        self.local_rank = self._machine.Get_rank()
        self._shared_errors: list[BaseException] = []
        self._flat: Array = np.empty(0, np.float32)

    def share_cores(self) -> None:
        """Divide the cores among the ranks that may run on them, unless the user chose a count."""
        from threadpoolctl import threadpool_limits

        mine = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
        rivals = sum(bool(mine & theirs) for theirs in self._machine.allgather(mine))
        if threads.stated_threads() is None:
            threads.set_num_threads(max(1, threads.usable_cpus() // rivals))
        threadpool_limits(threads.get_num_threads())

    def abort(self) -> None:
        """End all workers, which may be waiting for this one."""
        self._world.Abort(1)

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        error: CaffelikeError | None = None
        try:
            yield
        except CaffelikeError as own:
            error = own
        except Exception:
            error = CaffelikeError(f"worker {self.rank} failed:\n{traceback.format_exc().rstrip()}")
        failures = np.array([error is not None], np.int32)
        self._world.Allreduce(self._mpi.IN_PLACE, failures)
        if failures[0]:
            self._shared_errors.append(next(filter(None, self.gather(error))))
            raise self._shared_errors[-1]

    def all_know_of(self, error: BaseException) -> bool:
        return error in self._shared_errors

    def broadcast(self, value: T) -> T:
        shared: T = self._world.bcast(value)
        return shared

    def gather(self, value: T) -> list[T]:
        return list(self._world.allgather(value))

    def copy_weights(self, graph: Graph) -> None:
        for parameter in graph.parameters:
            tensor = parameter.blob.tensor()
            values = self.broadcast(None if self.rank else tensor.fetch())
            if self.rank and values is not None:
                tensor.assign(values)

    def average(self, graph: Graph, numbers: Sequence[float]) -> Sequence[float]:
        parameters = [item for item in graph.parameters if _has_gradient(item)]
        dense = [item.blob.tensor(diff=True) for item in parameters if item.touched is None]
        size = sum(tensor.count for tensor in dense) + len(numbers)
        if len(self._flat) != size:
            self._flat = np.empty(size, np.float32)
        parts = np.split(self._flat, np.cumsum([tensor.count for tensor in dense], dtype=int))
        for tensor, part in zip(dense, parts, strict=False):
            tensor.memory.before_read()
            tensor.memory.engine.download(tensor, part.reshape(tensor.shape))
        parts[-1][:] = numbers
        self._mean(self._flat)
        for tensor, part in zip(dense, parts, strict=False):
            tensor.assign(part.reshape(tensor.shape))
        for touched in (item.touched for item in parameters if item.touched is not None):
            touched.add(np.concatenate(self.gather(touched.indices())))
            touched.assign_diff(self._mean(np.ascontiguousarray(touched.fetch_diff())))
        return [float(number) for number in parts[-1]]

    def _mean(self, values: Array) -> Array:
        flat: Any = values.reshape(-1)
        for start in range(0, len(flat), _LONGEST_MESSAGE):
            self._world.Allreduce(self._mpi.IN_PLACE, flat[start : start + _LONGEST_MESSAGE])
        flat /= self.size
        return values


def _has_gradient(parameter: LearnableParam) -> bool:
    return parameter.is_learned and any(
        node.needs_backward and (node.builtin is None or node.builtin.param_needs_diff[index])
        for node, index in parameter.users
    )


def find_workers() -> Workers:
    stated = ranks.launched_count()
    if not ranks.is_launched() or stated == 1:
        return Workers()
    workers = MpiWorkers()
    if stated not in (None, workers.size):
        # Each rank would train alone, and all would write the same files.
        raise EngineError(
            f"`mpiexec` started {stated} ranks, but mpi4py sees {workers.size}",
            hint="use the `mpiexec` of the MPI library that mpi4py loads",
        )
    ranks.set_solver_count(workers.size)  # PMIx tells only the rank
    workers.share_cores()
    return workers
