"""A layer's place in a net, as its `lint` sees it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from caffelike.blobs.value import Value
from caffelike.layers.traits import Traits
from caffelike.proto import pb


@dataclass(frozen=True)
class Lint:
    """One warning. The message continues the layer's name, and `path` leads to a field."""

    code: str
    message: str
    hint: str | None
    path: tuple[str | int, ...]


@dataclass(eq=False)
class Site:
    """A layer as the user wrote it, without the automatic splits around it."""

    index: int
    param: pb.LayerParameter
    traits: type[Traits]
    layer: object
    bottom: Sequence[Value]
    top: Sequence[Value]
    writers: Sequence[Site | None]  # of each bottom
    has_shapes: bool
    in_training: bool  # a solver trains this net
    is_fresh: bool  # and this layer starts from its fillers, since no weights are loaded for it
    found: list[Lint] = field(default_factory=list)

    def warn(self, code: str, message: str, *path: str | int, hint: str | None = None) -> None:
        self.found.append(Lint(code, message, hint, path))

    def upstream(self) -> list[Site]:
        """The layers that this one depends on, in the order of the net."""
        found: set[Site] = set()
        queue = [self]
        for site in queue:
            new = {writer for writer in site.writers if writer is not None} - found
            found |= new
            queue += new
        return sorted(found, key=lambda site: site.index)
