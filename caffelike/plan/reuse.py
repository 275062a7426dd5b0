"""Opt-in reuse of activation memory: which values nobody needs once their readers have run."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable

from caffelike.blobs.value import InPlaceBlob, Value
from caffelike.diagnostics import UsageError, did_you_mean
from caffelike.engines.recorder import Recording
from caffelike.graph import Graph
from caffelike.graph.sharing import backward_reads


def mark_dropped(graph: Graph, keep: Collection[str]) -> None:
    """Drop all but the inputs, the outputs, `keep`, and what backward or an eager layer reads."""
    kept: tuple[set[object], set[object]] = (set(), set())
    named = [keep] if isinstance(keep, str) else list(keep)
    for name in (*named, *graph.inputs, *graph.outputs):
        if name not in graph.blobs:
            hint = did_you_mean(name, graph.blobs)
            raise UsageError(f"cannot keep `{name}`: the net has no such blob", hint=hint)
        blob = graph.blobs[name]
        values = blob.values if isinstance(blob, InPlaceBlob) else [blob]
        for half in kept if name in named else ():
            half.update(values)  # a partial pass may stop at any of them
        kept[0].add(values[-1])
        kept[1].update([values[0], values[-1]] if name in graph.outputs else values[:1])
    for is_eager, run in itertools.groupby(graph.nodes, lambda node: node.is_eager):
        nodes = [] if is_eager else list(run)
        readers = {value: node for node in nodes for value in node.bottom}
        for node in nodes:
            for value in node.top:
                if value in readers and not (value.set_from_outside or value.loss_weight):
                    is_read = backward_reads(node, "top") or backward_reads(
                        readers[value], "bottom"
                    )
                    value.halves[0].dropped = not is_read and value not in kept[0]
                    value.halves[1].dropped = value not in kept[1]


def keep_everything(graph: Graph) -> None:
    for value in (value for node in graph.nodes for value in node.top):
        for half in value.halves:
            half.dropped = False


def add_dropped_to_scratch(recording: Recording, values: Iterable[Value]) -> None:
    """Memory is scratch if every value on it is dropped, and the recording writes it first."""
    halves = [half for value in values for half in value.halves]
    dropped = {half.tensor.memory for half in halves if half.tensor and half.dropped}
    dropped -= {half.tensor.memory for half in halves if half.tensor and not half.dropped}
    for call in recording.calls:
        read = (*call.inputs, *(out for out in call.outputs if out.accumulate))
        dropped -= {tensor.memory for tensor in read} - recording.scratch
        recording.scratch |= {tensor.memory for tensor in call.outputs} & dropped
