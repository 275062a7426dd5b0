"""Solver states in Caffe's binary and HDF5 layouts, with an extra part that Caffe passes over."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from caffelike.diagnostics import FileError, MissingFileError
from caffelike.diagnostics.file_kinds import Kind, expecting, refuse_other_kinds
from caffelike.formats import wire
from caffelike.formats.blobs import decode_blob, encode_blob
from caffelike.formats.weights import HDF5_SIGNATURE
from caffelike.proto import pb

RESUME_VERSION = 2
_HISTORY = pb.SolverState.HISTORY_FIELD_NUMBER
_LONGEST_FIELD_HEAD = 20  # two varints


@dataclass
class SolverState:
    """`resume` is what an exact resume needs beyond Caffe's fields; Caffe's own files lack it."""

    iter: int
    learned_net: str
    current_step: int
    history: Iterable[NDArray[Any]]
    resume: dict[str, Any] | None = None


def write_solver_state(path: Path, state: SolverState, hdf5: bool) -> None:
    """Write straight to `path`, holding one history blob at a time."""
    with path.open("w+b") as stream:
        (_write_hdf5 if hdf5 else _write_binary)(stream, state)


def _write_binary(stream: Any, state: SolverState) -> None:
    head = pb.SolverState(iter=state.iter, current_step=state.current_step)
    if state.resume is not None:
        head.resume.format_version, head.resume.json = RESUME_VERSION, json.dumps(state.resume)
    # The history comes last, so that a file cut between two fields is seen to lack some of it.
    stream.write(head.SerializeToString())
    name = os.fsencode(state.learned_net)
    stream.writelines(wire.delimited(pb.SolverState.LEARNED_NET_FIELD_NUMBER, [name]))
    for values in state.history:
        stream.writelines(wire.delimited(_HISTORY, encode_blob(values)))


def _write_hdf5(stream: Any, state: SolverState) -> None:
    import h5py

    with h5py.File(stream, "w") as file:
        file["iter"] = np.array([state.iter], np.int32)
        file["current_step"] = np.array([state.current_step], np.int32)
        name = os.fsencode(state.learned_net)
        file["learned_net"] = np.array(name, f"S{len(name) + 1}")  # Caffe needs the closing zero
        history = file.create_group("history")
        for index, values in enumerate(state.history):
            history[str(index)] = np.asarray(values, np.float32)
        if state.resume is not None:
            file["resume"] = np.frombuffer(json.dumps(state.resume).encode(), np.uint8)
            file["resume"].attrs["format_version"] = RESUME_VERSION


def read_solver_state(path: Path, with_history: bool = True) -> SolverState:
    """Read either format, whatever the file's name. Without the history, that is quick."""
    with expecting(path, "a solver state", Kind.SOLVER_STATE):
        state = _read(path, with_history)
    if with_history and not state.history:  # another message may pass for such a state
        refuse_other_kinds(path, "a solver state", Kind.SOLVER_STATE)
    return state


def _read(path: Path, with_history: bool) -> SolverState:
    try:
        with path.open("rb") as stream:
            start = stream.read(len(HDF5_SIGNATURE))
            if start == HDF5_SIGNATURE:
                content = b""
            else:
                content = start + stream.read() if with_history else _before_history(stream)
    except FileNotFoundError:
        raise MissingFileError(f"cannot find the solver state `{path}`") from None
    except OSError as error:
        raise FileError(f"cannot read the solver state `{path}`: {error.strerror}") from None
    if not start:
        raise FileError(f"the solver state `{path}` is empty")
    try:
        return (
            _read_hdf5(path, with_history)
            if start == HDF5_SIGNATURE
            else _read_binary(path, content)
        )
    except FileError:
        raise
    except (DecodeError, OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise FileError(f"`{path}` is cut short, damaged or not a solver state: {error}") from None


def _before_history(stream: BinaryIO) -> bytes:
    """The fields up to the first history blob, or up to where the file stops making sense."""
    end, size = 0, stream.seek(0, os.SEEK_END)
    with contextlib.suppress(DecodeError, LookupError, ValueError):
        while end < size:
            stream.seek(end)
            head = memoryview(stream.read(_LONGEST_FIELD_HEAD))
            key, after = wire.read_varint(head, 0)
            value, after = wire.read_varint(head, after)
            if key >> 3 == _HISTORY:
                break
            end += after + (0 if key & 7 == wire.VARINT else value)
    stream.seek(0)
    return stream.read(min(end, size))


def _read_binary(path: Path, content: bytes) -> SolverState:
    numbers: dict[int, int] = {}
    texts: dict[int, bytes] = {}
    history = []
    for number, kind, part in wire.fields(memoryview(content)):
        if kind == wire.VARINT:
            numbers[number] = wire.read_varint(part, 0)[0]
        elif number == _HISTORY:
            history.append(decode_blob(part))
        else:
            texts[number] = bytes(part)
    fields = pb.SolverState
    if fields.ITER_FIELD_NUMBER not in numbers:
        raise ValueError("it holds no iteration")
    resume = None
    if fields.RESUME_FIELD_NUMBER in texts:
        extra = pb.ResumeState.FromString(texts[fields.RESUME_FIELD_NUMBER])
        resume = _read_resume(path, extra.format_version, extra.json)
    return SolverState(
        _as_count(numbers[fields.ITER_FIELD_NUMBER]),
        os.fsdecode(texts.get(fields.LEARNED_NET_FIELD_NUMBER, b"")),
        _as_count(numbers.get(fields.CURRENT_STEP_FIELD_NUMBER, 0)),
        history,
        resume,
    )


def _read_hdf5(path: Path, with_history: bool) -> SolverState:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        resume = None
        if "resume" in file:
            version = int(file["resume"].attrs["format_version"])
            resume = _read_resume(path, version, np.asarray(file["resume"]).tobytes())
        history = file["history"] if with_history else {}
        return SolverState(
            _as_count(np.asarray(file["iter"]).item()),
            os.fsdecode(np.asarray(file["learned_net"]).item()) if "learned_net" in file else "",
            _as_count(np.asarray(file["current_step"]).item()),
            [np.asarray(history[str(index)], np.float32) for index in range(len(history))],
            resume,
        )


def _as_count(value: int) -> int:
    if not 0 <= value < 2**31:
        raise ValueError(f"{value} cannot be a count of iterations or steps")
    return int(value)


def _read_resume(path: Path, version: int, text: str | bytes) -> dict[str, Any]:
    if version > RESUME_VERSION:
        raise FileError(
            f"the solver state `{path}` has format version {version}, but this release reads up "
            f"to version {RESUME_VERSION}",
            code="newer-format",
            hint="upgrade caffelike, or start from the snapshot's weights with `--weights`",
        )
    resume = json.loads(text)
    if not isinstance(resume, dict):
        raise ValueError("its resume part is not a JSON object")
    return resume
