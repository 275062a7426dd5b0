"""Plan once, size often: the traced plans that a stretch collects as its inputs change shape."""

from __future__ import annotations

import logging
from collections.abc import Hashable, Sequence

from caffelike.blobs.buffer import Buffer
from caffelike.blobs.value import Value
from caffelike.engines.tensor import Shape
from caffelike.graph import Node
from caffelike.plan.context import StepContext
from caffelike.plan.fusion import Recipes
from caffelike.plan.program import Program
from caffelike.plan.traced_plan import Fit, TracedPlan

_MOST_PLANS = 48
_MISSES_PER_TRACE = 4  # once there are that many plans, since a plain one is quicker to make
_MOST_BACKWARD_PASSES = 8  # of one plan
_MOST_FITS, _MOST_NUMBERS_IN_FITS = 128, 2**20


class Resizer:
    """Each method gives a program for the inputs' present shapes, or None to ask for a plain one.

    A traced plan computes exactly what a plain one would, so which of them runs never shows.
    """

    def __init__(self, nodes: Sequence[Node], context: StepContext) -> None:
        self._nodes, self._context = nodes, context
        self.is_on = context.ops.engine.follows_sizes
        self.plans: list[TracedPlan] = []  # the most recently used comes first
        self._fits: dict[Hashable, Fit] = {}  # by the inputs' shapes; the most recent comes last
        self._current: Fit | None = None
        made = {value for node in nodes if node.bottom for value in node.top}
        values = dict.fromkeys(value for node in nodes for value in (*node.bottom, *node.top))
        self._buffers = [value.buffer(diff) for value in values for diff in (False, True)]
        self._free: dict[Value, set[int]] = {value: set() for value in values if value not in made}
        self._first_shapes: dict[Value, Shape] = {}
        self._parameters: list[Buffer] = []
        self._revisions: list[int] = []
        self._misses = 0

    def reshape(self) -> bool:
        """Give the blobs their shapes by a plan that is there, if one holds. No layer is asked."""
        return self._reshaped(self._input_shapes()) is not None

    def known_forward(self) -> Program | None:
        shapes = self._input_shapes()
        self._switch_to(fit := self._reshaped(shapes))
        if fit is None:
            return None
        if (program := fit.plan.forward_program(fit)) is None:
            self._give_up("an input lies in another layout")
            return None
        is_new = self._fits.pop(shapes, None) is None
        self._fits[shapes] = fit
        if is_new and fit.forward:
            self._forget_old_fits(min(_MOST_FITS, _MOST_NUMBERS_IN_FITS // fit.forward.numbers))
        return program

    def new_forward(self) -> Program | None:
        """From a new plan, once the layers have reshaped. The first shapes get none."""
        if not (self.is_on and self._free_changed_axes()):
            return None
        self._misses += 1
        if len(self.plans) == _MOST_PLANS and self._misses % _MISSES_PER_TRACE:
            return None
        try:
            plan = TracedPlan(self._nodes, self._free, self._context)
        except Exception as error:  # if the fault is not tracing's, a plain plan meets it again
            self._give_up(error)
            return None
        params = [value for node in self._nodes for value in node.params]
        self._parameters = [value.buffer(diff) for value in params for diff in (False, True)]
        if self._revisions != (revisions := self._present_revisions()):
            self._drop(self.plans)
        self._revisions = revisions
        self.plans.insert(0, plan)
        self._drop(self.plans[_MOST_PLANS:])
        return self.known_forward()

    def backward(self, key: Hashable, merge_fan_outs: bool, known: Recipes) -> Program | None:
        """The counterpart of the forward program that was given last."""
        if (fit := self._current) is None:
            return None
        try:
            return fit.plan.backward_program(fit, key, merge_fan_outs, known)
        except Exception as error:
            self._give_up(error)
            return None
        finally:
            if fit.plan.backward_count > _MOST_BACKWARD_PASSES:
                self._drop([fit.plan])  # its trace would grow without end

    def stop(self) -> None:
        self.is_on, self._current = False, None
        self._drop(self.plans)

    def _input_shapes(self) -> Hashable:
        return tuple([(value.shape, value.channels_last) for value in self._free])

    def _reshaped(self, shapes: Hashable) -> Fit | None:
        if self.plans and self._revisions != self._present_revisions():
            self._drop(self.plans)
        fit = self._fits.get(shapes)
        if not (fit and fit.plan.has_real_state()):
            layouts = [(len(value.shape), value.channels_last) for value in self._free]
            sizes = [size for value in self._free for size in value.shape]
            fits = (plan.fit(layouts, sizes) for plan in self.plans if plan.has_real_state())
            fit = next(filter(None, fits), None)
        if fit:
            fit.reshape_blobs()
        return fit

    def _forget_old_fits(self, most: int) -> None:
        while len(self._fits) > 1:
            shapes, oldest = next(iter(self._fits.items()))
            if len(self._fits) <= most and not oldest.is_stale:
                break
            del self._fits[shapes]

    def _drop(self, plans: list[TracedPlan]) -> None:
        if plans:
            self._fits = {key: fit for key, fit in self._fits.items() if fit.plan not in plans}
            self.plans = [plan for plan in self.plans if plan not in plans]

    def _switch_to(self, fit: Fit | None) -> None:
        plan, former = fit and fit.plan, self._current and self._current.plan
        if former and former is not plan:
            former.release()
        if plan and plan is not self.plans[0]:
            self.plans = [plan, *(other for other in self.plans if other is not plan)]
        self._current = fit

    def _give_up(self, reason: object) -> None:
        logging.getLogger("caffelike").debug(
            "The layers from `%s` on are planned anew for each size: %s",
            self._nodes[0].name,
            reason,
        )
        self.stop()

    def _free_changed_axes(self) -> bool:
        """Note the axes that have changed, and say whether any has. Space changes as a whole."""
        for value, free in self._free.items():
            first = self._first_shapes.setdefault(value, value.shape)
            changed = {a for a, size in enumerate(value.shape) if first[a : a + 1] != (size,)}
            free |= changed | set(range(2, value.ndim) if max(changed, default=0) >= 2 else ())
        return any(self._free.values())

    def _present_revisions(self) -> list[int]:
        return [b.revision for b in self._buffers] + [b.stamp for b in self._parameters]
