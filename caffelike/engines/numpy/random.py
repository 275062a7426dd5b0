"""The counter-based generator. Every engine must give these bits."""

from __future__ import annotations

import numpy as np

from caffelike.engines.tensor import Array

# Shifts and multipliers of Chris Wellons' public-domain `lowbias32` integer hash.
MIX_MULTIPLIERS = (0x7FEB352D, 0x846CA68B)


def mix(bits: Array) -> Array:
    bits = (bits ^ (bits >> 16)) * np.uint32(MIX_MULTIPLIERS[0])
    bits = (bits ^ (bits >> 15)) * np.uint32(MIX_MULTIPLIERS[1])
    return np.asarray(bits ^ (bits >> 16))


def uniform(state: Array, count: int) -> Array:
    """The first `count` numbers of the pass that `state` describes."""
    first_key, second_key, pass_count = state.reshape(3, 1)
    inner = mix(first_key + mix(pass_count))
    outer = mix(second_key + inner)
    bits = mix(mix(np.arange(count, dtype=np.uint32) ^ inner) + outer)
    numbers: Array = (bits >> 8).astype(np.float32) * np.float32(2.0**-24)
    return numbers
