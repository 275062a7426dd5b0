"""Opt-in reuse of activation memory: which values nobody needs once their readers have run."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable

from caffelike.blobs.buffer import Buffer
from caffelike.blobs.in_place import InPlaceBlob
from caffelike.engines.recorder import Recording
from caffelike.graph import Graph


def mark_dropped(graph: Graph, keep: Collection[str]) -> None:
    """Drop all but the inputs, the outputs, `keep`, and what an eager layer reads.

    What backward turns out to read is spared later, by `BackwardReads`.
    """
    blobs = [graph.blobs[name] for name in (*keep, *graph.inputs, *graph.outputs)]
    kept = {v for blob in blobs for v in (blob.values if isinstance(blob, InPlaceBlob) else [blob])}
    for is_eager, run in itertools.groupby(graph.nodes, lambda node: node.is_eager):
        nodes = [] if is_eager else list(run)
        read = {value for node in nodes for value in node.bottom} - kept
        for value in (value for node in nodes for value in node.top):
            if value in read and not (value.set_from_outside or value.loss_weight):
                value.data_buffer.is_dropped = value.diff_buffer.is_dropped = True


def add_dropped_to_scratch(recording: Recording, buffers: Iterable[Buffer]) -> None:
    """Memory is scratch if every buffer on it is dropped, and the recording writes it first."""
    placed = [(buffer.memory, buffer.is_dropped) for buffer in buffers if buffer.memory]
    dropped = {memory for memory, is_dropped in placed if is_dropped}
    dropped -= {memory for memory, is_dropped in placed if not is_dropped}
    for call in recording.calls:
        read = (*call.inputs, *(out for out in call.outputs if out.accumulate))
        dropped -= {tensor.memory for tensor in read} - recording.scratch
        recording.scratch |= {tensor.memory for tensor in call.outputs} & dropped
