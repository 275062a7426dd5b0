"""Writing the entries under `layer` out as Caffe's layers, each with its name, bottoms and tops."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from caffelike.config.expansion.blobs import Blob, Blobs, gives_tops, takes_bottoms
from caffelike.config.expansion.budget import TooLarge
from caffelike.config.expansion.definitions import (
    RULES,
    Definition,
    Entry,
    Namespace,
    is_required,
    named_values,
)
from caffelike.config.expansion.forecast import Forecast
from caffelike.config.expansion.frame import Frame
from caffelike.config.expansion.scope import Scope
from caffelike.config.expansion.sizes import LeastSizes, cycle_error, too_deep
from caffelike.config.expansion.values import (
    BlobName,
    as_text,
    as_truth,
    as_whole,
    is_null,
    scalar_of,
)
from caffelike.config.limits import MAX_TEXT, MAX_USE_DEPTH
from caffelike.config.tree import Block, Field, Scalar, Value, items_of
from caffelike.diagnostics import ConfigError, Report, Span, Use, counted, did_you_mean, shown

_Wire = tuple[Blob, Span]


class _Round(NamedTuple):
    """One writing of an entry. None is a name, bottoms or tops that the entry leaves open."""

    entry: Entry
    scope: Scope
    name: str | None
    bottoms: list[_Wire] | None
    tops: list[Scalar] | None
    rules: list[Field]
    frozen: Span | None  # where it, or what is around it, says so
    use: Use  # how what is inside it is reached
    rounds: int = 1


class _Echo(Exception):
    """A blob is missing because of an error that has been reported."""


class LayerWriter:
    """Collects the flat layers of one net. `builtins` is the outermost of its scopes."""

    def __init__(
        self, variables: Scope, builtins: Scope, sizes: LeastSizes, report: Report
    ) -> None:
        self.variables, self.builtins, self.sizes, self.report = variables, builtins, sizes, report
        self.budget = variables.budget
        self.layers: list[Scalar | Block] = []
        self.blobs = Blobs()
        self.previous: list[Blob] = []
        self.failures = 0
        self._forecast = Forecast(sizes, variables)
        self._failed: set[Entry] = set()
        self._unnamed: Counter[str] = Counter()

    def write(self, entries: list[Entry], namespace: Namespace) -> None:
        self.builtins.values = {}
        for entry in entries:
            size = self._forecast.of_entry(entry, namespace, self.variables)
            self.budget.foresee(size, entry.site)
        frame = Frame(namespace, self.variables, previous=self.previous)
        self._entries(entries, frame)
        self.previous = frame.previous

    def note_blobs(self, names: list[Scalar | Block]) -> None:
        """Make known the old-style inputs, or the tops of a layer that is taken as it stands."""
        stated = [name for name in names if isinstance(name, Scalar)]
        blobs = [self.blobs.written(name.text, True, False, name.span) for name in stated]
        self.previous = blobs or self.previous

    def _entries(self, entries: list[Entry], frame: Frame) -> None:
        for entry in entries:
            if entry in self._failed or self.report.is_full:
                self.failures += 1
                self.budget.enter(entry.span)
                continue
            try:
                self._entry(entry, frame)
            except TooLarge:
                raise
            except (ConfigError, _Echo) as error:
                if isinstance(error, ConfigError):
                    self.report.add(error)
                self.failures += 1
                self._failed.add(entry)

    def _entry(self, entry: Entry, frame: Frame) -> None:
        self._set_builtins(frame)
        count = frame.scope.value(entry.repeat.over.value) if entry.repeat else None
        if count is not None and not is_null(count):
            self._repeat(entry, frame, count)
        elif self._is_wanted(entry, frame.scope):
            self._write(self._round(entry, frame, frame.scope), frame)

    def _set_builtins(self, frame: Frame) -> None:
        at = Span(frame.namespace.source)
        blobs = {"previous": next(iter(frame.previous), None), "input": frame.first_input}
        self.builtins.values = {key: BlobName("plain", b.name, at) for key, b in blobs.items() if b}
        self.builtins.values["prefix"] = Scalar("plain", f"{frame.path}." * bool(frame.path), at)

    def _is_wanted(self, entry: Entry, scope: Scope) -> bool:
        self.budget.enter(scope.place(entry.span))
        if (condition := entry.keys.get("if")) is None:
            return True
        return as_truth(scope.value(condition.value), "`if`", scope.place(condition.span))

    def _repeat(self, entry: Entry, frame: Frame, over: Value) -> None:
        """A chain: `bottom` feeds the first round, and `name` or `top` stand for the last."""
        assert entry.repeat is not None
        repeat, at = entry.repeat, frame.scope.place(entry.repeat.over.span)
        count = len(over) if isinstance(over, list) else as_whole(over, "`repeat`", at)
        if count < 0:
            raise ConfigError(f"`repeat` cannot be negative, but it is {count}", at=at)
        since, failures, whole = self.blobs.count, self.failures, None
        before = after = frame.previous
        for index in self.budget.rounds(count, frame.rounds, at):
            frame.previous = after if repeat.is_chain else before
            use = Use(frame.scope.place(entry.site), round=index, rounds=count)
            scope = Scope(self.budget, frame.scope, use)
            scope.values[repeat.index_name] = scalar_of(index, at)
            if isinstance(over, list):
                scope.values[repeat.item_name] = over[index]
            self._set_builtins(frame)
            if self._is_wanted(entry, scope):
                whole = whole or self._start_chain(entry, frame)
                self._write(self._link(whole, frame, scope, use), frame)
                after = frame.previous
            if self.failures > failures:
                return
        frame.previous = after
        if not count:
            self.budget.enter(at)
        if whole := whole or (None if "if" in entry.keys else self._start_chain(entry, frame)):
            self._name_outputs(whole, frame, frame.previous, since)

    def _start_chain(self, entry: Entry, frame: Frame) -> _Round:
        """What all the rounds of a repeat have in common."""
        assert entry.repeat is not None
        varying = entry.repeat.varying
        each_round = {*varying, "bottom", "frozen", *RULES}
        whole = self._round(entry, frame, frame.scope, without=each_round)
        if "bottom" in entry.keys and "bottom" not in varying:
            first = self._wires(items_of(entry.keys["bottom"].value)[:1], frame, frame.scope)
            frame.previous = [blob for blob, _ in first or ()] or frame.previous
        return whole

    def _link(self, whole: _Round, frame: Frame, scope: Scope, use: Use) -> _Round:
        entry = whole.entry
        assert entry.repeat is not None
        varying = entry.repeat.varying
        one = self._round(entry, frame, scope, without={"top"} - varying)
        if "name" not in varying and (one.name or (one.name is None and not entry.is_layer)):
            one = one._replace(name=f"{one.name}.{use.round}" if one.name else str(use.round))
            use.series = frame.full_name(whole.name or "")
        if one.bottoms and frame.previous and "bottom" not in varying:
            one.bottoms[0] = frame.previous[0], one.bottoms[0][1]
        use.name = frame.full_name(one.name or "")
        return one._replace(use=use, rounds=use.rounds or 1)

    def _round(
        self, entry: Entry, frame: Frame, scope: Scope, without: Collection[str] = ()
    ) -> _Round:
        keys = {key: field for key, field in entry.keys.items() if key not in without}
        name = bottoms = tops = None
        if "name" in keys and not is_null(value := scope.value(keys["name"].value)):
            name = as_text(value, "`name`", scope.place(keys["name"].span))
        if len(full_name := frame.full_name(name or "")) > MAX_TEXT:
            message = f"this name grows beyond {MAX_TEXT:,} characters"
            raise TooLarge(message, at=scope.place(entry.site))
        if "bottom" in keys:
            bottoms = self._wires(keys["bottom"].value, frame, scope)
        if "top" in keys:
            tops = _blob_names(keys["top"].value, scope)
        rules = scope.fields([keys[key] for key in RULES if key in keys])
        if rules and frame.rules:
            raise ConfigError(
                f"this has an `{rules[0].name}` rule, and so has a block or group around it",
                at=rules[0].span,
                hint="keep one of the two",
            )
        frozen = frame.frozen
        if "frozen" in keys and not is_null(value := scope.value(keys["frozen"].value)):
            at = scope.place(keys["frozen"].span)
            frozen = at if as_truth(value, "`frozen`", at) else None
        use = Use(scope.place(entry.site), full_name)
        return _Round(entry, scope, name, bottoms, tops, rules or frame.rules, frozen, use)

    def _wires(self, written: Value, frame: Frame, scope: Scope) -> list[_Wire] | None:
        names = _blob_names(written, scope)
        return None if names is None else [(self._blob(name, frame), name.span) for name in names]

    def _blob(self, name: Scalar, frame: Frame) -> Blob:
        if blob := frame.blob(name, self.blobs):
            return blob
        raise _Echo if self.failures else frame.unknown_blob(name, self.blobs)

    def _write(self, one: _Round, frame: Frame) -> None:
        if one.entry.is_layer:
            self._layer(one, frame)
            return
        since, failures = self.blobs.count, self.failures
        inner = self._frame_inside(one, frame)
        self._entries(inner.block.body if inner.block else one.entry.body or [], inner)
        if self.failures > failures:
            return
        outputs = inner.previous
        if inner.block and "output" in inner.block.keys:
            self._set_builtins(inner)
            wires = self._wires(inner.block.keys["output"].value, inner, inner.scope)
            outputs = outputs if wires is None else [blob for blob, _ in wires]
        self._name_outputs(one, frame, outputs, since)

    def _layer(self, one: _Round, frame: Frame) -> None:
        scope, keys = one.scope, one.entry.keys
        at, others = scope.place(one.entry.span), scope.fields(one.entry.others)
        types = (f.value.text for f in others if f.name == "type" and isinstance(f.value, Scalar))
        kind = next(types, "")
        name = self._default_name(kind, frame) if one.name is None else frame.full_name(one.name)
        bottoms = one.bottoms
        if bottoms is None:
            bottoms = [(blob, at) for blob in frame.previous[:1] if takes_bottoms(kind)]
        name_at = scope.place(_start_of(keys["name"])) if "name" in keys else at
        if one.tops is not None:
            tops = [(self._top(top, bottoms, one, frame), top.span) for top in one.tops]
        elif gives_tops(kind):
            name = name or self._default_name(kind, frame)
            tops = [(self.blobs.written(name, False, bool(one.rules), name_at), name_at)]
        else:
            tops = []
        self.budget.spend(len(name) // 64 + len(one.rules), at)
        wiring = [
            Field(key, at, [self.blobs.mention(*wire) for wire in wires])
            for key, wires in (("bottom", bottoms), ("top", tops))
        ]
        first = [Field("name", name_at, Scalar("plain", name, name_at))]
        first += [field for field in others if field.name == "type"]
        rest = [field for field in others if field.name != "type"]
        if one.frozen:
            rest.append(Field("frozen", one.frozen, scalar_of(True, one.frozen)))
        self.layers.append(Block([*first, *wiring, *one.rules, *rest], at))
        frame.previous = [blob for blob, _ in tops] or frame.previous

    def _default_name(self, kind: str, frame: Frame) -> str:
        """`relu`, and then `relu_2`."""
        name = frame.full_name(kind.lower() or "layer")
        self._unnamed[name] += 1
        return name if self._unnamed[name] == 1 else f"{name}_{self._unnamed[name]}"

    def _top(self, name: Scalar, bottoms: list[_Wire], one: _Round, frame: Frame) -> Blob:
        known = frame.blob(name, self.blobs)
        if known and (isinstance(name, BlobName) or any(known is blob for blob, _ in bottoms)):
            return known
        frame.inputs.pop(name.text, None)
        return self.blobs.written(frame.full_name(name.text), True, bool(one.rules), name.span)

    def _frame_inside(self, one: _Round, frame: Frame) -> Frame:
        entry = one.entry
        if frame.depth >= MAX_USE_DEPTH:
            raise too_deep(one.use.span)
        if "use" in entry.keys:
            block = self._definition(one, frame)
            scope = self._arguments(one, block, frame)
        else:
            block, scope = None, Scope(self.budget, one.scope, one.use)
        namespace = block.namespace if block else frame.namespace
        inner = Frame(namespace, scope, one.use.name, frame, entry, block, frame.depth + 1)
        inner.rules, inner.frozen, inner.rounds = one.rules, one.frozen, frame.rounds * one.rounds
        self._connect(one, frame, inner)
        return inner

    def _definition(self, one: _Round, frame: Frame) -> Definition:
        written = one.entry.keys["use"]
        name = one.scope.value(written.value)
        as_text(name, "`use`", one.scope.place(written.span))
        assert isinstance(name, Scalar)
        block, path = frame.definition(name), []
        # Cycles of names that are written out were refused beforehand.
        for outer in frame.outwards() if name.span.home else ():
            path += [outer.block.name] if outer.block else []
            if outer.entry is one.entry and outer.block is block:
                raise cycle_error([*reversed(path), block.name], name.span)
        self.budget.foresee(self.sizes.of_block(block), name.span)
        return block

    def _arguments(self, one: _Round, block: Definition, frame: Frame) -> Scope:
        written = one.entry.keys.get("with")
        filled = [Field("with", written.span, one.scope.value(written.value))] if written else []
        given = named_values(filled)
        for name, argument in given.items():
            if name not in block.arguments:
                known = ", ".join(block.arguments) or "none"
                raise ConfigError(
                    f"the block `{block.name}` has no argument {shown(name)}",
                    code="unknown-argument",
                    at=argument.span,
                    hint=did_you_mean(name, block.arguments) or f"its arguments are {known}",
                )
        for name, default in block.arguments.items():
            if name not in given and is_required(default.value):
                raise ConfigError(
                    f"the block `{block.name}` needs the argument `{name}`",
                    code="missing-field",
                    at=one.use.span,
                    hint=f"add `with: {{{name}: ...}}`",
                )
        one.use.block = block.name
        scope = Scope(self.budget, self.variables, one.use)
        scope.values = {name: argument.value for name, argument in given.items()}
        scope.declare(block.variables)
        return scope

    def _connect(self, one: _Round, frame: Frame, inner: Frame) -> None:
        block, names = inner.block, None
        if block and "input" in block.keys:
            names = _blob_names(block.keys["input"].value, inner.scope)
        wanted = 1 if names is None else len(names)
        blobs = frame.previous[:wanted] if one.bottoms is None else [b for b, _ in one.bottoms]
        if len(blobs) > wanted or (names and len(blobs) < wanted):
            if self.failures:
                raise _Echo
            what = f"the block `{block.name}`" if block else "a group"
            listed = f" ({', '.join(name.text for name in names)})" if names else ""
            raise ConfigError(
                f"{what} takes {counted(wanted, 'bottom')}{listed}, not {len(blobs)}",
                code="blob-count",
                at=one.use.span,
                hint="a block lists its bottoms under `input`, and each use under `bottom`",
            )
        inner.inputs = {name.text: blob for name, blob in zip(names or (), blobs, strict=False)}
        inner.previous, inner.first_input = blobs[:1], next(iter(blobs), None)

    def _name_outputs(self, one: _Round, frame: Frame, outputs: list[Blob], since: int) -> None:
        frame.previous = outputs or frame.previous
        if one.tops is not None and len(one.tops) != len(outputs):
            message = f"this gives {counted(len(outputs), 'blob')}, but has {len(one.tops)} `top`"
            hint = "a block gives those under its `output`, or else the tops of its last layer"
            raise ConfigError(message, code="blob-count", at=one.use.span, hint=hint)
        for blob, top in zip(outputs, one.tops or (), strict=False):
            name = top.text if isinstance(top, BlobName) else frame.full_name(top.text)
            frame.inputs.pop(top.text, None)
            self.blobs.name_output(blob, name, since, True, top.span)
        if one.tops is None and one.name and len(outputs) == 1:
            frame.inputs.pop(one.name, None)
            self.blobs.name_output(outputs[0], one.use.name, since, False, one.use.span)


def _blob_names(written: Value, scope: Scope) -> list[Scalar] | None:
    """None for null, which leaves the wiring to the default. A list drops its nulls."""
    value = scope.value(written)
    if is_null(value):
        return None
    names = [item for item in items_of(value) if not is_null(item)]
    for name in names:
        as_text(name, "the name of a blob", name.span)
    return [name for name in names if isinstance(name, Scalar)]


def _start_of(field: Field) -> Span:
    return field.value.span if isinstance(field.value, Scalar) else field.span
