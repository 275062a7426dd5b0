"""Taking work that depends on the weights alone out of a pass: packing and folding them."""

from __future__ import annotations

from collections import Counter

from caffelike.engines.calls import Call
from caffelike.engines.memory import Memory


def hoist(calls: list[Call], scratch: set[Memory]) -> tuple[list[Call], list[Call]]:
    """The calls that need to run only when a parameter has changed, and the rest.

    What the first hand to the second is taken out of `scratch`, so that it lasts.
    """
    writers = Counter(memory for call in calls for memory in {t.memory for t in call.outputs})
    hoisted_writers: Counter[Memory] = Counter()

    def is_fixed(memory: Memory) -> bool:
        is_hoisted = memory in scratch and hoisted_writers[memory] > 0
        return (memory.is_parameter or is_hoisted) and hoisted_writers[memory] == writers[memory]

    candidates = set()
    for call in calls:
        outputs = {tensor.memory for tensor in call.outputs}
        if outputs <= scratch and all(is_fixed(tensor.memory) for tensor in call.inputs):
            candidates.add(call)
            hoisted_writers.update(outputs)

    # A call stays if it shares an output with one that stays: a fill before a sum, for instance.
    before: list[Call] = []
    rest: list[Call] = []
    varying: set[Memory] = set()
    for call in calls:
        moves = call in candidates and all(is_fixed(tensor.memory) for tensor in call.outputs)
        if moves and not any(tensor.memory in varying for tensor in call.inputs):
            before.append(call)
        else:
            rest.append(call)
            varying.update(tensor.memory for tensor in call.outputs)
    made = {tensor.memory for call in before for tensor in call.outputs}
    if made & varying:
        return [], calls
    scratch -= made & {tensor.memory for call in rest for tensor in call.inputs}
    return before, rest
