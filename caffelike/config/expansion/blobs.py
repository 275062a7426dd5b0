"""The blobs of a net being written out. Their names are settled last, as uses rename outputs."""

from __future__ import annotations

from dataclasses import dataclass

from caffelike.config.tree import Scalar
from caffelike.diagnostics import ConfigError, Span, shown


def takes_bottoms(layer_type: str) -> bool:
    """Told by the name, so that a config expands alike whichever layers a program registers."""
    return not (layer_type in ("Input", "Parameter") or layer_type.endswith("Data"))


def gives_tops(layer_type: str) -> bool:
    return layer_type not in ("Silence", "HDF5Output")


@dataclass(eq=False)
class Blob:
    """`is_stated` if a `top` gave the name. `has_rule` if its writer is only in some states."""

    name: str
    number: int
    is_stated: bool = True
    has_rule: bool = False
    twin: Blob | None = None  # an earlier blob that has the same name in another state

    @property
    def first_twin(self) -> Blob:
        blob = self
        while blob.twin is not None:
            blob = blob.twin
        return blob


class Blobs:
    """Finds a blob by any full name that it has had, or that a use gave it."""

    def __init__(self) -> None:
        self.by_name: dict[str, Blob] = {}
        self.count = 0
        self._mentions: list[tuple[Blob, Scalar]] = []

    def written(self, name: str, is_stated: bool, has_rule: bool, at: Span) -> Blob:
        if (blob := self.by_name.get(name)) is None:
            blob = self.by_name[name] = Blob(name, self.count, is_stated, has_rule)
            self.count += 1
        elif not (is_stated or (has_rule and blob.has_rule)):
            raise _taken(name, at)  # or it might silently work in place
        return blob

    def name_output(self, blob: Blob, name: str, since: int, is_stated: bool, at: Span) -> None:
        """Let a name stand for the output of a use, whose own blobs are numbered from `since`."""
        blob = blob.first_twin
        holder = self.by_name.get(name, blob).first_twin
        is_own = blob.number >= since
        if holder is not blob and holder.number < since:
            if not (is_own and blob.has_rule and holder.has_rule):
                raise _taken(name, at)
            blob.twin = holder
            return
        self.by_name[name] = blob
        is_free = holder is blob or holder.name != name
        if is_own and is_free and (is_stated or not blob.is_stated):
            blob.name, blob.is_stated = name, is_stated

    def mention(self, blob: Blob, at: Span) -> Scalar:
        self._mentions.append((blob, scalar := Scalar("plain", blob.name, at)))
        return scalar

    def settle_names(self) -> None:
        for blob, scalar in self._mentions:
            scalar.text = blob.first_twin.name


def _taken(name: str, at: Span) -> ConfigError:
    return ConfigError(
        f"the name {shown(name)} is already that of a blob",
        code="duplicate-top",
        at=at,
        hint="give each layer, and each use of a block, a `name` of its own",
    )
