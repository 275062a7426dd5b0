"""The process's source of seeds. Each net draws one, and derives all its randomness from it."""

import operator
import random

_source = random.Random()


def set_random_seed(seed: int) -> None:
    """Make the nets and solvers that are created from now on repeatable."""
    _source.seed(operator.index(seed))


def next_seed() -> int:
    return _source.getrandbits(63)
