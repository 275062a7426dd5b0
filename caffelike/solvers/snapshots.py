"""The files under a snapshot prefix: naming, writing, finding and pruning them."""

from __future__ import annotations

import contextlib
import logging
import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from caffelike.blobs.value import Value
from caffelike.config import Config
from caffelike.diagnostics import FileError, MissingFileError
from caffelike.formats import wire
from caffelike.formats.atomic import PARTIAL_SUFFIX, atomic_write, write_error
from caffelike.formats.solver_state import SolverState, write_solver_state
from caffelike.graph import Graph
from caffelike.model.weights import fits_protobuf, save_weights
from caffelike.proto import pb

log = logging.getLogger("caffelike")

BEST = "best"
_STATE_HEADROOM = 2**26  # bytes beside the history: framing and the resume part


def prefix_of(solver: Config[pb.SolverParameter]) -> str:
    """As in Caffe, the solver file's name stands in for a prefix left out or ending in a folder."""
    file = Path(solver.origin.span.source.name if solver.origin.span else "solver")
    prefix = os.path.expanduser(solver.message.snapshot_prefix)
    if not prefix:
        return str(file.with_suffix(""))
    folder, beside = os.path.dirname(prefix), solver.origin.child("snapshot_prefix").folder
    if folder and beside and not os.path.isdir(folder) and os.path.isdir(beside / folder):
        prefix = os.path.join(beside, prefix)
    if prefix.endswith(("/", os.sep)) or os.path.isdir(prefix):
        return os.path.join(prefix, file.stem)
    return prefix


def weights_of(state_path: Path, learned_net: str) -> Path:
    """A state's weights. Those beside it come first, so that a copied folder stands alone."""
    namesake = state_path.with_name(_weights_name(state_path.name))
    candidates = [namesake] * (namesake != state_path)
    if learned_net:
        candidates += [state_path.parent / Path(learned_net).name, Path(learned_net)]
    for candidate in candidates:
        if os.path.isfile(candidate):
            return candidate
    tried = " and ".join(dict.fromkeys(f"`{candidate}`" for candidate in candidates))
    raise MissingFileError(
        f"cannot find the weights that belong to the solver state `{state_path}`",
        hint=f"looked for {tried}" if tried else None,
    )


def _weights_name(state_name: str) -> str:
    return re.sub(r"\.solverstate(\.h5)?$", r".caffemodel\1", state_name)


class Snapshots:
    """A snapshot is a pair of files, and counts as there once its solver state is."""

    def __init__(
        self, solver: Config[pb.SolverParameter], graph: Graph, history: Sequence[Value]
    ) -> None:
        self._solver, self._param, self._graph = solver, solver.message, graph
        history_bytes = sum(4 * blob.count for blob in history) + _STATE_HEADROOM
        self._is_large = history_bytes > wire.MAX_MESSAGE_BYTES or not fits_protobuf(
            graph, self._param.snapshot_diff
        )

    @property
    def prefix(self) -> str:
        return prefix_of(self._solver)

    @property
    def _is_hdf5(self) -> bool:
        return self._is_large or self._param.snapshot_format == self._param.HDF5

    def state_path(self, tag: int | str) -> Path:
        """Where the state of an iteration, or the BEST one, goes."""
        name = f"iter_{tag}" if isinstance(tag, int) else tag
        return Path(f"{self.prefix}_{name}.solverstate{'.h5' * self._is_hdf5}")

    def weights_path(self, tag: int | str) -> Path:
        return Path(_weights_name(str(self.state_path(tag))))

    def prepare(self) -> None:
        """Make the folder and try it, so that no training is done that cannot be saved."""
        path = self.weights_path(self._param.max_iter)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._remove_partial_files()
            with tempfile.TemporaryFile(dir=path.parent, buffering=0) as probe:
                probe.write(b"\0")
                os.fsync(probe.fileno())
            with contextlib.suppress(FileNotFoundError):
                self.state_path(self._param.max_iter).stat()  # is the name too long?
        except OSError as error:
            cause = write_error(path, error).diagnostics[0]
            raise FileError(
                f"snapshots cannot be saved: {cause.message}",
                code=cause.code,
                at=self._solver.origin.where("snapshot_prefix"),
                hint="give a `snapshot_prefix` in a folder that can be written",
            ) from None
        if self._is_large and self._param.snapshot_format != self._param.HDF5:
            log.warning("Snapshots would pass protobuf's limit of 2 GB, so they are saved as HDF5")

    def write(self, tag: int | str, state: SolverState) -> None:
        """Both files are whole before either is renamed, and no state meets foreign weights."""
        weights, state_path = self.weights_path(tag), self.state_path(tag)
        kind = "HDF5" if self._is_hdf5 else "binary proto"
        log.info("Snapshotting to %s file %s", kind, weights)
        log.info("Snapshotting solver state to %s file %s", kind, state_path)
        with atomic_write(state_path) as new_state:
            write_solver_state(new_state, state, self._is_hdf5)
            with atomic_write(weights) as new_weights:
                self._write_weights(new_weights)
                state_path.unlink(missing_ok=True)

    def _write_weights(self, path: Path) -> None:
        try:
            save_weights(self._graph, path, hdf5=self._is_hdf5, diffs=self._param.snapshot_diff)
        except FileError as error:
            # The caller words it again, with the file's real name.
            raise error.__cause__ if isinstance(error.__cause__, OSError) else error from None

    def saved(self) -> list[tuple[int, Path]]:
        """The iterations and states of the numbered snapshots, the latest first."""
        found = self._matching(r"_iter_([0-9]+)\.solverstate(\.h5)?")
        return sorted(((int(match[1]), path) for match, path in found), reverse=True)

    def prune(self, iteration: int) -> None:
        """Keep the last `snapshot_keep`. Those of later iterations are another run's, and stay."""
        keep = self._param.snapshot_keep
        if not keep:
            return
        numbers = sorted({number for number, _ in self.saved() if number <= iteration})
        if len(numbers) < keep:
            return
        found = self._matching(r"_iter_([0-9]+)\.(solverstate|caffemodel)(\.h5)?")
        for match, path in sorted(found, key=lambda item: item[0][2] != "solverstate"):
            if int(match[1]) < numbers[-keep]:
                try:
                    path.unlink(missing_ok=True)
                except OSError as error:
                    log.warning("Cannot remove the old snapshot %s: %s", path, error.strerror)

    def _remove_partial_files(self) -> None:
        """What a killed run was writing."""
        pattern = rf"_(iter_[0-9]+|{BEST}|metrics)\..*{re.escape(PARTIAL_SUFFIX)}"
        for _, path in self._matching(pattern, before=r"\.+"):
            path.unlink(missing_ok=True)

    def _matching(self, after: str, before: str = "") -> list[tuple[re.Match[str], Path]]:
        folder, stem = os.path.split(self.prefix)
        pattern = re.compile(before + re.escape(stem) + after)
        try:
            names = os.listdir(folder or ".")
        except OSError:
            return []
        return [(match, Path(folder, name)) for name in names if (match := pattern.fullmatch(name))]
