"""The classes that users write a fast layer with. They share no name with the layers' insides."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from caffelike.diagnostics import UsageError
from caffelike.layers.custom.arrays import Array
from caffelike.layers.custom.operations import Operation


class Layer:
    """A layer that is written as a formula, and compiled for every engine with its gradient.

    `forward(self, *bottoms)` takes an `Array` for each bottom, and returns one for each top. It
    runs only when shapes change, not in every pass. `setup(self, *bottoms)` is optional: it
    runs once, before that, to check settings and to add parameters whose shape depends on them.

    Class attributes with a type, such as `alpha: float = 1.0`, are settings that the config may
    give. `phase` is `caffelike.TRAIN` or `caffelike.TEST`.
    """

    if TYPE_CHECKING:  # the signatures are the subclass's own
        phase: int
        forward: Callable[..., Any]
        setup: Callable[..., None]


class Loss(Layer):
    """A fast layer whose first top has loss weight 1. If that is no scalar, its mean is taken."""


class Parameter(Array):
    """A learned array. Make it an attribute of the class, or of `self` in `setup`.

    `initial` is a number, an array, a filler's type such as "xavier", or a filler's fields as a
    dict. The parameter is a scalar unless `initial` or `shape` says otherwise. With `per_channel`
    it has a value for each channel of the first bottom, and lines up with that bottom's axis 1.
    """

    def __init__(
        self,
        initial: ArrayLike | str | Mapping[str, Any] = 0.0,
        *,
        shape: int | Sequence[int] | None = None,
        per_channel: bool = False,
    ) -> None:
        self._initial, self._shape, self._per_channel = initial, shape, per_channel
        caller = sys._getframe(1)
        self._written_at = caller.f_code.co_filename, caller.f_lineno

    @property
    def _operation(self) -> Operation:  # type: ignore[override]
        raise UsageError(
            "a `Parameter` can be used only in `forward`, as an attribute of `self`",
            hint="assign each to an attribute of its own, in the class or in `setup`",
        )

    def __repr__(self) -> str:
        return "<fast.Parameter>"
