"""Keeping the model in a solver's `model_folder` up to date as it trains."""

from __future__ import annotations

import contextlib
import os
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from caffelike.config import Config, Origin
from caffelike.config.solver_paths import model_folder_of
from caffelike.config.writing import to_prototxt
from caffelike.data.preparation import Preparation
from caffelike.deploy.derive import DeployConfig, Feed, derive
from caffelike.deploy.preparing import warn_of_departures
from caffelike.diagnostics import FileError, MissingFileError, Report
from caffelike.formats.atomic import atomic_write, write_error
from caffelike.graph import Graph, Node
from caffelike.graph.sources import data_layers
from caffelike.layers.data.base import DataLayer
from caffelike.layers.data.surveyed import SurveyedLayer
from caffelike.model.folder import DESCRIPTION, ModelFolder, checksum_of_text
from caffelike.proto import pb
from caffelike.validation.probing import probe

_TRAINED = "trained"
_DEPLOY, _NET = f"{_TRAINED}/deploy.prototxt", f"{_TRAINED}/net.prototxt"
_PATHS = ("source", "test_source", "root_folder", "mean_file", "label_map_file", "name_size_file")
_HEADING = "# Written by training, which replaces it. Edit the solver's net instead.\n"


class Publisher:
    """All but the weights is settled before training, so that a mistake costs no time.

    `graphs` are the test nets, and then the train net.
    """

    def __init__(self, solver: Config[pb.SolverParameter], graphs: list[Graph]) -> None:
        folder = model_folder_of(solver)
        assert folder is not None
        self.folder = folder
        config, state = graphs[0].config, graphs[0].state
        deploy = derive(config, state.level, state.stage)
        preparation = _preparation(deploy, graphs)
        warn_of_departures(deploy)
        if preparation and preparation.target.reads_raw_scores:
            deploy = derive(config, state.level, state.stage, raw=True)
        self._texts = {_DEPLOY: _deploy_net(deploy, graphs), _NET: _trained_net(graphs[0], folder)}
        self._preparation = preparation.to_json() if preparation else None
        self._outputs = deploy.outputs
        held_out = [x for x in data_layers(graphs[0].nodes) if isinstance(x, SurveyedLayer)]
        self._test_samples = held_out[0].record_count if held_out else None
        self._solver = self._name_inside(solver)
        self._sources = {
            name: checksum_of_text(graph.config.origin.span.source.text)
            for graph in graphs
            if graph.config.origin.span and (name := self._name_inside(graph.config))
        }

    def _published_at(self, run: str) -> object:
        """The iteration of the model in the folder, if it is that run's."""
        with contextlib.suppress(FileError):
            training = ModelFolder.read(self.folder).training
            return training.get("iteration") if training.get("run") == run else None
        return None

    def holds(self, run: str, iteration: int) -> bool:
        return self._published_at(run) == iteration

    def files_in_the_way(self, run: str, iteration: int) -> list[Path]:
        """What `publish` would replace although it is another run's, or from further on."""
        if isinstance(then := self._published_at(run), int) and then <= iteration:
            return []
        return list(filter(os.path.lexists, (self.folder / DESCRIPTION, self.folder / _TRAINED)))

    def publish(self, weights: Path, run: str, iteration: int) -> None:
        """Make a snapshot's weights the model's. They are copied, since snapshots come and go."""
        name = f"{_TRAINED}/weights.caffemodel{'.h5' * (weights.suffix == '.h5')}"
        try:
            (self.folder / _TRAINED).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise write_error(self.folder / _TRAINED, error) from None
        with atomic_write(self.folder / name) as temporary:
            shutil.copyfile(weights, temporary)
        for file, text in self._texts.items():
            with atomic_write(self.folder / file) as temporary:
                temporary.write_text(_HEADING + text, "utf-8", newline="\n")
        training = {"run": run, "iteration": iteration, "solver": self._solver}
        training |= {"test_samples": self._test_samples} if self._test_samples else {}
        model = ModelFolder(self.folder, _DEPLOY, name, _NET, self._preparation, training)
        replace(model, outputs=self._outputs).write(self._sources)

    def _name_inside(self, config: Config[Any]) -> str | None:
        span = config.origin.span
        return _relative(Path(span.source.name), self.folder) if span else None


def _relative(path: Path, folder: Path) -> str | None:
    path, folder = Path(os.path.abspath(path)), Path(os.path.abspath(folder))
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else None


def _source_of(feed: Feed, graphs: list[Graph]) -> Node:
    nodes = (node for graph in graphs for node in graph.nodes)
    wanted = feed.source.param.name, feed.source.param.top
    return next(x for x in nodes if (x.declaration.param.name, x.declaration.param.top) == wanted)


def _preparation(deploy: DeployConfig, graphs: list[Graph]) -> Preparation | None:
    if len(deploy.feeds) != 1 or deploy.feeds[0].index:
        return None
    layer = _source_of(deploy.feeds[0], graphs).layer
    return layer.preparation() if isinstance(layer, DataLayer) else None


def _deploy_net(deploy: DeployConfig, graphs: list[Graph]) -> str:
    """For one item at a time, unless a layer names the batch size."""
    shapes = [_source_of(feed, graphs).top[feed.index].shape for feed in deploy.feeds]
    single, report = deploy.with_shapes([(1, *shape[1:]) for shape in shapes]), Report()
    probe(single, pb.NetState(phase=pb.TEST), report, import_python=False)
    return to_prototxt(deploy.with_shapes(shapes) if report.errors else single)


def _trained_net(graph: Graph, folder: Path) -> str:
    """The net with its variables filled in, and paths that hold from any working directory."""
    net = pb.NetParameter()
    net.CopyFrom(graph.config.message)
    if graph.state.stage or graph.state.level:
        net.state.CopyFrom(graph.state)
    for index, layer in enumerate(net.layer):
        for field, block in layer.ListFields():
            _anchor_paths(block, graph.config.origin.child("layer", index, field.name), folder)
    return to_prototxt(Config(net, graph.config.origin))


def _anchor_paths(block: Any, origin: Origin, folder: Path) -> None:
    def anchored(path: str, name: str) -> str:
        try:
            found = origin.find(path, name)
        except MissingFileError:
            return path
        inside = _relative(found, folder)
        return (f"../{inside}" if inside else os.path.abspath(found)) + "/" * path.endswith("/")

    for name in _PATHS:
        if (value := getattr(block, name, None)) and isinstance(value, str):
            setattr(block, name, anchored(value, name))
        elif value:
            value[:] = [anchored(path, name) for path in value]
