"""The files under a snapshot prefix: naming, writing, finding and pruning them."""

from __future__ import annotations

import contextlib
import dataclasses
import logging
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from caffelike.blobs.value import Value
from caffelike.config import Config
from caffelike.config.solver_paths import model_folder_of
from caffelike.diagnostics import FileError, MissingFileError
from caffelike.formats import locks, wire
from caffelike.formats.atomic import PARTIAL_SUFFIX, atomic_write, once_closed, write_error
from caffelike.formats.solver_state import SolverState, read_solver_state, write_solver_state
from caffelike.graph import Graph
from caffelike.model.weights import fits_protobuf, save_weights
from caffelike.process.interrupts import exiting_on_termination, uninterrupted
from caffelike.proto import pb
from caffelike.solvers.ledger import Ledger, checksum, set_aside

log = logging.getLogger("caffelike")

BEST = "best"
_SNAPSHOT_FILE = rf"_(iter_[0-9]+|{BEST})\.(solverstate|caffemodel)(\.h5)?"
_STATE_HEADROOM = 2**26  # bytes beside the history: framing and the resume part


def prefix_of(solver: Config[pb.SolverParameter]) -> str:
    """As in Caffe, the solver file's name stands in for a prefix left out or ending in a folder."""
    file = Path(solver.origin.span.source.name if solver.origin.span else "solver")
    prefix = os.path.expanduser(solver.message.snapshot_prefix)
    if not prefix and (model := model_folder_of(solver)):
        return str(model / "snapshots" / file.stem)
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


def _is_same_moment(path: Path, state: SolverState) -> bool:
    """Whether the file is that run's state at those weights, if under other settings."""
    try:
        old = read_solver_state(path, with_history=False)
    except FileError:
        return False
    then, now = old.resume or {}, state.resume or {}
    return old.iter == state.iter and all(then.get(key) == now[key] for key in ("run", "weights"))


class Snapshots:
    """A snapshot is a pair of files, and counts as there once its solver state is.

    Only files in the `ledger` are ever replaced or removed. Others that are in the way are moved.
    """

    def __init__(
        self, solver: Config[pb.SolverParameter], graph: Graph, history: Sequence[Value]
    ) -> None:
        self._solver, self._param, self._graph = solver, solver.message, graph
        self.ledger = Ledger()
        self._lock: locks.Lock | None = None
        history_bytes = sum(4 * blob.count for blob in history) + _STATE_HEADROOM
        self._is_large = history_bytes > wire.MAX_MESSAGE_BYTES or not fits_protobuf(
            graph, self._param.snapshot_diff
        )

    @property
    def prefix(self) -> str:
        return prefix_of(self._solver)

    @property
    def earlier_folder(self) -> Path:
        """Where files go that are in this run's way."""
        return Path(f"{self.prefix}_earlier")

    @property
    def _is_hdf5(self) -> bool:
        return self._is_large or self._param.snapshot_format == self._param.HDF5

    def state_path(self, tag: int | str) -> Path:
        """Where the state of an iteration, or the BEST one, goes."""
        name = f"iter_{tag}" if isinstance(tag, int) else tag
        return Path(f"{self.prefix}_{name}.solverstate{'.h5' * self._is_hdf5}")

    def weights_path(self, tag: int | str) -> Path:
        return Path(_weights_name(str(self.state_path(tag))))

    @staticmethod
    def pair(state_path: Path) -> tuple[Path, Path]:
        """A state and the weights beside it."""
        return state_path, state_path.with_name(_weights_name(state_path.name))

    def prepare(self) -> None:
        """Make the folder, take the prefix and try it, so that no training is done in vain."""
        path = self.weights_path(self._param.max_iter)
        with self._explaining_failure():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._take_lock()
            self._remove_partial_files()
            with uninterrupted(), tempfile.TemporaryFile(dir=path.parent, buffering=0) as probe:
                probe.write(b"\0")
                os.fsync(probe.fileno())
            with contextlib.suppress(FileNotFoundError):
                self.state_path(self._param.max_iter).stat()  # is the name too long?
        if self._is_large and self._param.snapshot_format != self._param.HDF5:
            log.warning("Snapshots would pass protobuf's limit of 2 GB, so they are saved as HDF5")

    def lock_if_present(self) -> None:
        """Before reading: a live training would prune the files as they are looked at."""
        with contextlib.suppress(OSError):  # no folder yet, or one that cannot be written
            self._take_lock()

    def unlock(self) -> None:
        with uninterrupted():
            self._lock = None

    def _take_lock(self) -> None:
        path = Path(f"{self.prefix}_training.lock")
        try:
            self._lock = locks.acquire(path)
        except locks.LockedError as holder:
            raise FileError(
                f"{holder} is already training under the prefix `{self.prefix}`",
                code="prefix-in-use",
                at=self._solver.origin.where("snapshot_prefix"),
                hint="stop it, or give this run a `snapshot_prefix` of its own",
            ) from None

    @contextlib.contextmanager
    def _explaining_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = write_error(self.weights_path(self._param.max_iter), error).diagnostics[0]
            raise FileError(
                f"snapshots cannot be saved: {cause.message}",
                code=cause.code,
                at=self._solver.origin.where("snapshot_prefix"),
                hint="give a `snapshot_prefix` in a folder that can be written",
            ) from None

    def write(self, tag: int | str, state: SolverState) -> None:
        """Both files are whole before either is renamed, and no state meets foreign weights."""
        state_path, weights = self.pair(self.state_path(tag))
        kind = "HDF5" if self._is_hdf5 else "binary proto"
        log.info("Snapshotting to %s file %s", kind, weights)
        log.info("Snapshotting solver state to %s file %s", kind, state_path)
        ledger = Ledger(self.ledger.checksums)
        ledger.forget(state_path)
        ledger.forget(weights)
        with exiting_on_termination(), uninterrupted():
            with atomic_write(state_path) as new_state, atomic_write(weights) as new_weights:
                self._write_weights(new_weights)
                written = {"files": dict(ledger.checksums), "weights": checksum(new_weights)}
                state = dataclasses.replace(state, resume=(state.resume or {}) | written)
                write_solver_state(new_state, state, self._is_hdf5)
                ledger.enter(state_path, new_state)
                ledger.enter(weights, new_weights)
                self._make_way([state_path, weights], ledger, state)
            self.ledger = ledger

    def _make_way(self, pair: list[Path], coming: Ledger, state: SolverState) -> None:
        """Nothing is lost with a file of this run, or with one that is about to be repeated."""
        ledgers = self.ledger, coming
        present = filter(os.path.isfile, pair)
        foreign = [old for old in present if not any(x.vouches_for(old) for x in ledgers)]
        if not foreign or (foreign == pair[:1] and _is_same_moment(pair[0], state)):
            once_closed(lambda: pair[0].unlink(missing_ok=True))
        else:
            set_aside(pair, self.earlier_folder)

    def disown(self, tag: int | str) -> None:
        """Keep that snapshot, though the run will write another of its name."""
        for path in self.pair(self.state_path(tag)):
            self.ledger.forget(path)

    def _write_weights(self, path: Path) -> None:
        try:
            save_weights(self._graph, path, hdf5=self._is_hdf5, diffs=self._param.snapshot_diff)
        except FileError as error:
            # The caller words it again, with the file's real name.
            raise error.__cause__ if isinstance(error.__cause__, OSError) else error from None

    def saved(self, kind: str = "solverstate") -> list[tuple[int, Path]]:
        """The iterations and the states, or weights, of numbered snapshots, the latest first."""
        found = self._matching(rf"_iter_([0-9]+)\.{kind}(\.h5)?")
        return sorted(((int(match[1]), path) for match, path in found), reverse=True)

    def best_states(self) -> list[Path]:
        return [path for _, path in self._matching(rf"_{BEST}\.solverstate(\.h5)?")]

    def prune(self, iteration: int) -> None:
        """Keep the last `snapshot_keep` of this run's snapshots, and all others."""
        keep, ledger = self._param.snapshot_keep, self.ledger
        if not keep:
            return
        own = [(n, path) for n, path in self.saved("caffemodel") if ledger.lists(path)]
        kept = sorted({number for number, _ in own if number <= iteration})[-keep:]
        for weights in (path for number, path in own if kept and number < kept[0]):
            state = weights.with_name("solverstate".join(weights.name.rsplit("caffemodel", 1)))
            files = list(filter(os.path.lexists, (state, weights)))
            try:
                with uninterrupted():
                    for path in files if all(map(ledger.vouches_for, files)) else ():
                        path.unlink()
            except OSError as error:
                log.warning("Cannot remove the old snapshot %s: %s", weights, error.strerror)
        # Also forget what was pruned just before a kill, or removed by hand.
        ledger.keep_only([path for _, path in self._matching(_SNAPSHOT_FILE)])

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
