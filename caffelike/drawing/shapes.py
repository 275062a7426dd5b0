"""The shapes that a drawing shows, as far as mistakes and missing data let them be known."""

from __future__ import annotations

from caffelike.config import Config
from caffelike.diagnostics import Report
from caffelike.engines.tensor import Shape
from caffelike.proto import pb
from caffelike.validation.probing import probe
from caffelike.validation.states import states_of

Shapes = dict[tuple[str, str], Shape]  # by the names of a layer and of its top


def shapes_of(config: Config[pb.NetParameter], phase: int | None) -> Shapes:
    """A layer that runs in several states has the shapes of the first."""
    states = [state for state in states_of(config.message) if phase in (None, state.phase)]
    shapes: Shapes = {}
    for state in states or [pb.NetState(phase=pb.Phase.Name(phase or 0))]:
        for node in probe(config, state, Report()).nodes:
            for top in node.top if node.is_ready else ():
                shapes.setdefault((node.name, top.name), top.shape)
    return shapes
