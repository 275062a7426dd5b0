"""`validate`: every check, on files, without running anything."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from caffelike.config import Config, StrPath, kind_of, load_net, load_solver, read_config_source
from caffelike.config.settings import Settings, settings_of
from caffelike.config.solver_nets import readable_nets, watchers
from caffelike.config.solver_paths import find_file
from caffelike.diagnostics import (
    MAX_ERRORS,
    CaffelikeError,
    ConfigError,
    Diagnostic,
    Report,
    Source,
    Span,
    did_you_mean,
)
from caffelike.graph import Graph
from caffelike.process.garbage import collector_paused
from caffelike.proto import pb
from caffelike.validation.across_nets import check_test_net
from caffelike.validation.graph_checks import check_graph
from caffelike.validation.probing import probe
from caffelike.validation.solver_checks import check_run_length, check_solver
from caffelike.validation.solver_data import check_solver_data
from caffelike.validation.states import is_for_training, is_sized_for_deployment, states_of
from caffelike.validation.view import NetView

if TYPE_CHECKING:
    from caffelike.validation.weights import WeightsFile

# What stays true of a solver even if one of its fields could not be read.
_INDEPENDENT_CODES = ("unknown-solver", "unknown-policy", "bad-value")


def validate(
    *files: StrPath,
    weights: StrPath | Iterable[StrPath] | None = None,
    overrides: Iterable[str] = (),
    import_python: bool = False,
    variables: Mapping[str, Any] | None = None,
) -> list[Diagnostic]:
    """Check nets and solvers, and return the errors and warnings in the order of the files.

    A solver is followed to its nets, and a net is checked in every phase and stage that it uses.
    `weights` are held against the nets. `overrides`, such as "base_lr=0.1", replace fields of a
    solver or variables, as `variables` do. Users' layers are imported, and so run, only with
    `import_python`.
    """
    paths = [weights] if isinstance(weights, str | os.PathLike) else list(weights or ())
    settings = [overrides] if isinstance(overrides, str) else list(overrides)
    found: dict[object, Diagnostic] = {}
    for file in map(os.fsdecode, files):
        run = _Run(list(map(os.fsdecode, paths)), settings, import_python, settings_of(variables))
        with collector_paused():
            findings = run.folder_findings(file) if os.path.isdir(file) else run.findings(file)
        for item in findings:
            place = item.span and (os.path.abspath(item.span.source.name), item.span.offset)
            found.setdefault((place, item.code, item.message), item)
    return list(found.values())


@contextlib.contextmanager
def raising_all_errors(solver: Config[pb.SolverParameter]) -> Iterator[None]:
    """Add to an error all others in the solver and its nets, since building stops at the first."""
    try:
        yield
    except CaffelikeError as error:
        run = _Run([], [], import_python=False, has_weights=True)
        run.solver(solver)
        raised = {(item.code, item.file, item.line) for item in error.diagnostics}
        others = [
            item
            for item in run.report.errors
            if item not in run.echoes and (item.code, item.file, item.line) not in raised
        ]
        first_file = solver.origin.span.source.name if solver.origin.span else ""
        error.diagnostics = tuple(_in_order([*error.diagnostics, *others], first_file))
        raise


def _start_of(name: str) -> Span:
    """Where a finding about a file as a whole points."""
    return Span(Source(name, ""))


@dataclass
class _Run:
    """The check of one file."""

    weight_paths: list[str]
    overrides: list[str]
    import_python: bool
    variables: Settings = field(default_factory=dict)
    report: Report = field(default_factory=Report)
    weights: list[WeightsFile] = field(default_factory=list)
    has_weights: bool = False
    earlier: set[tuple[str, Span | None]] = field(default_factory=set)
    echoes: set[Diagnostic] = field(default_factory=set)  # of a cause that has its report

    def folder_findings(self, name: str) -> list[Diagnostic]:
        """Those of the user's solver, and of the trained model."""
        from caffelike.model.folder import SOLVER, ModelFolder, is_described

        solver = os.path.join(name, SOLVER)
        found = self.findings(solver) if os.path.isfile(solver) else []
        if os.path.isfile(solver) and not is_described(name):
            return found
        try:
            model = ModelFolder.read(name)
        except CaffelikeError as error:
            return [*found, *error.located(_start_of(name)).diagnostics]
        found += [replace(item, span=_start_of(name)) for item in model.findings(self.weight_paths)]
        weights = self.weight_paths or [str(model.weights_file)] * model.weights_file.is_file()
        return found + _Run(weights, [], self.import_python).findings(str(model.net_file))

    def findings(self, name: str) -> list[Diagnostic]:
        try:
            source = read_config_source(name)
            for path in self.weight_paths:
                self.read_weights(path, None)
            if (
                kind_of(source)
                or ("solver" if "solver" in os.path.basename(name).lower() else "net")
            ) == "solver":
                self.solver(load_solver(source, self.overrides, self.report, self.variables))
            else:
                self.net(source)
        except CaffelikeError as error:
            self.report.add(error)
        kept = [item for item in self.report.diagnostics if item not in self.echoes]
        return _in_order([replace(item, span=item.span or _start_of(name)) for item in kept], name)

    def read_weights(self, path: str, at: Span | None) -> None:
        from caffelike.validation.weights import WeightsFile

        self.has_weights = True
        try:
            self.weights.append(WeightsFile(path))
        except CaffelikeError as error:
            self.report.add(error.located(at or _start_of(path)))

    def net(self, source: Source) -> None:
        config = load_net(source, self.report, self.variables | settings_of(self.overrides))
        net, trained = config.message, None
        if config.is_expanded and not net.layer:
            return  # it holds blocks or variables for others to import
        # Such a state comes last, so that a mistake that deployment shares stays an error.
        states = sorted(states_of(net), key=lambda state: is_sized_for_deployment(net, state))
        for state in states:
            before = set(self.report.diagnostics)
            graph = self.graph(config, state, training := is_for_training(net, state))
            if is_sized_for_deployment(net, state):
                self.soften_shape_errors(set(self.report.errors) - before - self.echoes)
            elif training:
                trained = trained or graph
            elif trained and state.phase == pb.TEST:
                check_test_net(trained, graph, self.has_weights)

    def soften_shape_errors(self, errors: set[Diagnostic]) -> None:
        for item in errors:
            if item.code == "shape-mismatch":
                self.echoes.add(item)
                hint = "the net deploys as it is; to train it, make the sizes of its inputs agree"
                self.report.warn(
                    item.code, f"in the TRAIN phase, {item.message}", at=item.span, hint=hint
                )

    def solver(self, config: Config[pb.SolverParameter]) -> None:
        before = set(self.report.diagnostics)
        check_solver(config, self.report)
        check_run_length(config, self.report)
        if config.origin.is_damaged:
            new = set(self.report.diagnostics) - before
            self.echoes.update(item for item in new if item.code not in _INDEPENDENT_CODES)
        if not self.has_weights:  # as on Caffe's command line, `--weights` replaces the field
            self.read_solver_weights(config)
        train, tests = readable_nets(config, self.report)
        trained = self.graph(*train, training=True) if train else None
        tested = [
            self.graph(*test, training=False, is_loaded=False, trained=trained) for test in tests
        ]
        for graph in tested:
            if trained is not None:
                check_test_net(trained, graph, self.has_weights)
        self.monitor(config, tested)
        check_solver_data(config, trained, tested, self.report)

    def read_solver_weights(self, config: Config[pb.SolverParameter]) -> None:
        for index, names in enumerate(config.message.weights):
            for name in filter(None, map(str.strip, names.split(","))):
                self.has_weights = True
                try:
                    path = find_file(config, name, "weights", index, what="weights file")
                    self.read_weights(str(path), config.origin.where("weights", index))
                except CaffelikeError as error:
                    self.report.add(error)

    def monitor(self, config: Config[pb.SolverParameter], tested: Sequence[Graph]) -> None:
        name, outputs = config.message.monitor, [o for graph in tested for o in graph.outputs]
        is_used = name and tested and watchers(config.message)
        if is_used and name not in outputs and all(graph.is_whole for graph in tested):
            self.report.add(
                ConfigError(
                    f"`monitor` names `{name}`, which is no output of a test net",
                    code="unknown-blob",
                    at=config.origin.where("monitor"),
                    hint=did_you_mean(name, outputs) or f"the outputs are {', '.join(outputs)}",
                )
            )

    def graph(
        self,
        config: Config[pb.NetParameter],
        state: pb.NetState,
        training: bool,
        is_loaded: bool = True,
        trained: Graph | None = None,
    ) -> Graph:
        before = set(self.report.diagnostics)
        graph = probe(config, state, self.report, self.import_python, trained)
        pretrained = self.hold_weights_against(graph, training) if is_loaded else self.has_weights
        check_graph(graph, training, pretrained)
        # The same mistake in another phase differs only in its numbers, such as the batch size.
        new = [item for item in self.report.diagnostics if item not in before]
        self.echoes.update(item for item in new if (item.code, item.span) in self.earlier)
        self.earlier.update((item.code, item.span) for item in new)
        return graph

    def hold_weights_against(self, graph: Graph, training: bool) -> bool | set[str]:
        """The names of the layers that get weights, or True if that cannot be told."""
        if not self.weights:
            return self.has_weights
        from caffelike.validation.weights import check_coverage

        loaded: set[str] = set()
        for file in self.weights:
            try:
                loaded |= file.check(NetView(graph))
            except CaffelikeError as error:
                self.report.add(error.located(graph.config.origin.span))
                return True
        check_coverage(graph, loaded, self.weights, training)
        return loaded


def _in_order(found: list[Diagnostic], first_file: str) -> list[Diagnostic]:
    """Sorted by place, and cut off where more errors would help nobody."""
    files = {
        name: i for i, name in enumerate(dict.fromkeys([first_file, *(d.file for d in found)]))
    }
    found.sort(key=lambda item: (files[item.file], item.line or 0, item.column or 0))
    errors = [index for index, item in enumerate(found) if item.severity == "error"]
    if len(errors) <= MAX_ERRORS:
        return found
    message = f"there are more than {MAX_ERRORS} errors; the rest are not shown"
    last = Diagnostic("error", "too-many-errors", message, found[errors[MAX_ERRORS]].span)
    return [*found[: errors[MAX_ERRORS]], last]
