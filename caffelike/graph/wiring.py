"""Checks that each blob is written before it is read, and by one layer."""

from __future__ import annotations

import re
from functools import cached_property

from caffelike.config import Config
from caffelike.diagnostics import ConfigError, Report, closest, shown
from caffelike.graph.declarations import Declaration, is_active
from caffelike.layers.data.input import INPUT_TYPE
from caffelike.layers.registry import layer_types
from caffelike.proto import pb


def describe(state: pb.NetState) -> str:
    stages = f" with stage {', '.join(state.stage)}" if state.stage else ""
    level = f" at level {state.level}" if state.level else ""
    return f"the {pb.Phase.Name(state.phase)} phase{stages}{level}"


def _on_line(declaration: Declaration) -> str:
    span = declaration.origin.span
    return f"`{declaration.param.name}`" + (f" on line {span.line}" if span else "")


def _needs_top(declaration: Declaration) -> bool:
    kind = layer_types().get(declaration.param.type)
    return kind is not None and len(declaration.loss_weights) < kind.tops[0]


class Wiring:
    """Reports each cause once: a blob that is missing is not missed again by its next reader."""

    def __init__(self, config: Config[pb.NetParameter], state: pb.NetState, report: Report) -> None:
        self.config, self.state, self.report = config, state, report
        self.writers: dict[str, Declaration] = {}
        self.missed: set[str] = set()
        self.layers: list[Declaration] = []

    def check(self, layers: list[Declaration]) -> bool:
        """Whether all is well."""
        self.layers, is_whole = layers, not self.config.origin.is_damaged
        for layer in layers:
            param = layer.param
            unwritten = [i for i, name in enumerate(param.bottom) if name not in self.writers]
            for index in unwritten:
                self.missing(layer, index)
            bottoms, has_clashed = set(param.bottom), False
            for index, name in enumerate(param.top):
                writer = self.writers.get(name)
                # With a misspelt bottom, a layer that works in place seems to write a second time.
                if writer is layer or (writer and name not in bottoms and not unwritten):
                    if not has_clashed:
                        self.written_twice(layer, index)
                    has_clashed = True
                self.writers[name] = layer
            is_whole = is_whole and not unwritten and not has_clashed
        return is_whole

    @cached_property
    def first_writers(self) -> dict[str, Declaration]:
        return {
            name: layer
            for layer in reversed(self.layers)
            for name in layer.param.top
            if name not in layer.param.bottom
        }

    @cached_property
    def inactive_writers(self) -> dict[str, pb.LayerParameter]:
        layers = [item for item in self.config.message.layer if not is_active(item, self.state)]
        return {name: layer for layer in reversed(layers) for name in layer.top}

    @cached_property
    def by_name(self) -> dict[str, Declaration]:
        return {layer.param.name: layer for layer in self.layers}

    @cached_property
    def read(self) -> set[str]:
        return {name for layer in self.layers for name in layer.param.bottom}

    def missing(self, layer: Declaration, index: int) -> None:
        name = layer.param.bottom[index]
        if name in self.missed or name in (self.config.origin.lost or ()) or self.report.is_full:
            return
        self.missed.add(name)
        named = self.by_name.get(name)
        if named and not named.param.top and name not in self.first_writers and _needs_top(named):
            return  # that layer has its own error
        problem, hint = "which no layer writes", None
        if later := self.first_writers.get(name):
            problem = f"which is written only later, by {_on_line(later)}"
            hint = "layers run in the order of the file: move the writer up"
        elif inactive := self.inactive_writers.get(name):
            self.missed.update(inactive.top)
            problem = f"which does not exist in {describe(self.state)}"
            hint = (
                f"`{inactive.name}` writes it, but its `include` or `exclude` rule leaves it out; "
                f"add a layer for this case, or give `{layer.param.name}` the same rule"
            )
            twins = (self.first_writers.get(top) for top in inactive.top)
            if twin := next((t for t in twins if t and t.param.type == inactive.type), None):
                hint = f'give {_on_line(twin)} a `top: "{name}"`, as its twin has'
        else:
            hint = self.suggestion(layer, name)
        self.report.add(
            ConfigError(
                f"`{layer.param.name}` reads the blob {shown(name)}, {problem}",
                code="unknown-blob",
                at=layer.origin.where("bottom", index),
                hint=hint,
            )
        )

    def suggestion(self, layer: Declaration, name: str) -> str:
        named = self.by_name.get(name)
        if named and named is not layer and named.param.top:
            return f"`{name}` is a layer, and its top is `{named.param.top[0]}`"
        if named and named is not layer:
            return f'the layer {_on_line(named)} has no top; give it `top: "{name}"`'
        parts = re.split(r"[,\s]+", name.strip())
        if len(parts) > 1 and all(part in self.writers for part in parts):
            return "each blob needs a `bottom` of its own, or a place in a list `[a, b]`"
        # A blob that nobody reads is the likeliest to be the one that was meant.
        unread = [blob for blob in self.writers if blob not in self.read]
        if guess := closest(name, unread, likeness=0.7) or closest(name, self.writers):
            return f"did you mean `{guess}`?"
        if not self.writers:
            return f"a net starts with an `{INPUT_TYPE}` layer or a data layer"
        return f"the latest blobs are {', '.join(f'`{b}`' for b in list(self.writers)[-3:])}"

    def written_twice(self, layer: Declaration, index: int) -> None:
        name = layer.param.top[index]
        writer = self.writers[name]
        if layer.origin.is_damaged or writer.origin.is_damaged:
            return
        hint = "give this top another name"
        if not layer.param.bottom and not writer.param.bottom and writer is not layer:
            hint = "give each data layer its own `include { phase: TRAIN }` or `{ phase: TEST }`"
        self.report.add(
            ConfigError(
                f"`{layer.param.name}` writes the blob {shown(name)}, which {_on_line(writer)} "
                "has already written",
                code="duplicate-top",
                at=layer.origin.where("top", index),
                hint=hint,
            )
        )
