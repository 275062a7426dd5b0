"""One fragment for every size of the free axes, from those that were recorded at a few."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from caffelike.engines.tensor import Array
from caffelike.interop.onnx.recorded.fragment import Fragment, FreeSize, Operator
from caffelike.interop.onnx.recorded.laws import Sizes, Varying, agree


@dataclass(frozen=True)
class General:
    """The first of the fragments, and the constants in which the others differ from it."""

    sample: Fragment
    varying: dict[str, Varying]

    @classmethod
    def find(cls, probes: Sequence[Sizes], fragments: Sequence[Fragment]) -> General | None:
        sample, varying = fragments[0], {}
        if any(fragment.structure() != sample.structure() for fragment in fragments):
            return None
        for name, first in sample.constants().items():
            arrays: list[Any] = [fragment.sources[name] for fragment in fragments]
            if not all(np.array_equal(array, first, equal_nan=True) for array in arrays):
                if (found := Varying.find(probes, arrays)) is None:
                    return None
                varying[name] = found
        return cls(sample, varying)

    def gives(self, fragment: Fragment, sizes: Sizes) -> bool:
        """Whether it is, at these sizes, the very fragment that was recorded there."""
        ours = self.sample.constants()

        def is_right(name: str, recorded: Array) -> bool:
            if name in self.varying:
                return self.varying[name].gives(recorded, sizes)
            return agree(ours[name], recorded)

        is_alike = fragment.structure() == self.sample.structure()
        return is_alike and all(is_right(*item) for item in fragment.constants().items())

    def fragment(self) -> Fragment:
        """A fragment that works the varying constants out while it runs."""
        made, names = Fragment(), dict[str, str]()
        size = functools.cache(lambda axis: made.add(FreeSize(axis)))
        for name, source in self.sample.sources.items():
            if name in self.varying:
                names[name] = self.varying[name].write(made, size)
            elif not isinstance(source, Operator):
                names[name] = made.add(source)
            elif name == source.outputs[0]:
                inputs: list[str | list[int]] = [names[each] for each in source.inputs]
                if source.kind == "Reshape" and (shape := self._with_one_gap(source.inputs[1])):
                    inputs[1] = shape
                outputs = made.ops(source.kind, len(source.outputs), *inputs, **source.attributes)
                names.update(zip(source.outputs, outputs, strict=True))
        made.outputs = [names[name] for name in self.sample.outputs]
        return made.pruned()

    def _with_one_gap(self, name: str) -> list[int] | None:
        """A shape with -1 for its only varying size, which runtimes optimize better."""
        laws = self.varying[name].entries if name in self.varying else ()
        if sum(not law.is_constant for law in laws) != 1:
            return None
        sizes = self.sample.constants()[name].tolist()
        return [size if law.is_constant else -1 for size, law in zip(sizes, laws, strict=True)]
