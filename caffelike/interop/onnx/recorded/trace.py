"""Recording one layer's forward pass on blobs of its own, and translating that."""

from __future__ import annotations

from collections.abc import Sequence

from caffelike.blobs.value import Value
from caffelike.engines.memory import Memory
from caffelike.engines.recorder import Ops
from caffelike.engines.tensor import Array, Shape, Tensor
from caffelike.interop.onnx.recorded.fragment import Fragment, Given, Obstacle
from caffelike.interop.onnx.recorded.memory import Memories
from caffelike.interop.onnx.recorded.operators import Translator, has_operator
from caffelike.layers.base import Builtin
from caffelike.plan.program import record


class Trace:
    """A layer's calls for bottoms of given shapes. Afterwards the layer must be reshaped again.

    The blobs are plain and share nothing, so neither the engine's layout nor the net shows.
    """

    def __init__(self, layer: Builtin, shapes: Sequence[Shape], tops: int) -> None:
        ops = layer.ops
        self.bottom = [Value(layer.name, ops) for _ in shapes]
        self.top = [Value(layer.name, ops) for _ in range(tops)]
        for value, shape in zip(self.bottom, shapes, strict=True):
            value.reshape(shape)
        needs_backward, layer.needs_backward = layer.needs_backward, False  # so it saves nothing
        self._recording = ops.begin(has_operator)
        try:
            layer.reshape(self.bottom, self.top)
            layer.forward(self.bottom, self.top)
            ops.flush()
        finally:
            layer.needs_backward = needs_backward
            ops.begin()
        self._given: dict[Memory, tuple[Given, Tensor]] = {
            value.tensor().memory: (Given(index, value.is_parameter), value.tensor())
            for values in (self.bottom, layer.blobs)
            for index, value in enumerate(values)
        }
        self._written = {out.memory for call in self._recording.calls for out in call.outputs}
        self._fresh = {self._recording.status, *self._recording.scratch}
        self._fresh |= {value.tensor().memory for value in self.top} & self._written
        self.fragment = self._translated()

    def _translated(self) -> Fragment:
        fragment = Fragment()
        memories = Memories(fragment, lambda whole: self._initial(whole, fragment))
        for given, tensor in self._given.values():
            memories.write(tensor, fragment.add(given))
        translator = Translator(fragment, memories)
        for call in self._recording.calls:
            translator.add(call)
        fragment.outputs = [memories.read(value.tensor()) for value in self.top]
        return fragment.pruned()

    def _initial(self, whole: Tensor, fragment: Fragment) -> str:
        if whole.memory in self._fresh:
            return fragment.op("Expand", 0, whole.shape)
        if whole.memory in self._written:
            return fragment.add(Obstacle("it keeps a state from one pass to the next"))
        return fragment.constant(whole.fetch())

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """The tops that the engine computes. Checks are off, and parameters stay as they were."""
        for value, array in zip(self.bottom, inputs, strict=True):
            value.tensor().assign(array)
        moving = (t for given, t in self._given.values() if given.is_parameter)
        before = {tensor: tensor.fetch() for tensor in moving if tensor.memory in self._written}
        record(self._recording.engine, self._replay)()
        tops = [value.tensor().fetch() for value in self.top]
        for tensor, array in before.items():
            tensor.assign(array)
        return tops

    def _replay(self, ops: Ops) -> None:
        for call in self._recording.calls:
            ops.run(call)
