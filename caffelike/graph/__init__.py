"""A net's layers wired together. Building one touches no blob memory, so validation uses it too."""

from __future__ import annotations

from caffelike.blob import Blob
from caffelike.config import Config
from caffelike.diagnostics import CaffelikeError, ConfigError, MissingFileError, did_you_mean
from caffelike.graph.declarations import Declaration, active_layers, with_splits
from caffelike.graph.gradients import mark_backward
from caffelike.graph.node import Node
from caffelike.graph.parameters import Parameter, collect_parameters
from caffelike.graph.sharing import share_memory
from caffelike.layers.base import Context, ShapesUnknown
from caffelike.proto import pb
from caffelike.value import InPlaceBlob, Value

__all__ = ["Graph", "Node", "Parameter"]

NAMELESS_TOP = "(automatic)"


class Graph:
    """The layers that are active in a state. Mistakes go to the context's report."""

    def __init__(
        self, config: Config[pb.NetParameter], state: pb.NetState, context: Context
    ) -> None:
        self.config, self.state, self.context = config, state, context
        self.nodes: list[Node] = []
        self._values: dict[str, list[Value]] = {}
        self._unread: set[str] = set()
        self._written_layers = 0
        for declaration in with_splits(active_layers(config, state, context.report)):
            self._add(declaration)
        self.parameters = collect_parameters(self.nodes, context.report)
        mark_backward(self.nodes, config.message.force_backward)
        if all(node.is_ready for node in self.nodes):
            share_memory(self.nodes)
        self.blobs: dict[str, Blob] = {
            name: values[0] if len(values) == 1 else InPlaceBlob(values)
            for name, values in self._values.items()
        }
        self.inputs = [v.name for node in self.nodes if node.type == "Input" for v in node.top]
        self.outputs = sorted(self._unread)

    def _add(self, declaration: Declaration) -> None:
        count = len(declaration.bottoms)
        node = Node(declaration, [self._bottom(declaration, index) for index in range(count)], [])
        node.top = [self._top(declaration, i) for i in range(len(declaration.loss_weights))]
        self.nodes.append(node)
        self._written_layers += not declaration.is_automatic
        try:
            node.create(self.context, self._written_layers)
            if all(value.is_known for value in node.bottom):
                node.setup()
                node.is_ready = True
        except ShapesUnknown:
            pass
        except CaffelikeError as error:
            if not (self.context.probing and isinstance(error, MissingFileError)):
                self.context.report.add(error)
        for value in node.top:
            value.is_known = node.is_ready

    def _bottom(self, declaration: Declaration, index: int) -> Value:
        name = declaration.bottoms[index]
        self._unread.discard(name)
        if name not in self._values:
            self.context.report.add(self._missing_blob(declaration, index))
            # Later readers find this stand-in, so that one cause gives one report.
            self._values[name] = [Value(name, self.context.ops)]
            self._values[name][0].is_known = False
        return self._values[name][-1]

    def _missing_blob(self, declaration: Declaration, index: int) -> ConfigError:
        name, reader = declaration.bottoms[index], declaration.param.name
        return ConfigError(
            f"`{reader}` reads the blob `{name}`, which no earlier layer writes",
            code="unknown-blob",
            at=declaration.origin.where("bottom", index),
            hint=did_you_mean(name, self._values),
        )

    def _top(self, declaration: Declaration, index: int) -> Value:
        param = declaration.param
        name = param.top[index] if param.top else NAMELESS_TOP
        # Messages name a branch of an automatic split as the user does.
        value = Value(param.bottom[0] if declaration.is_automatic else name, self.context.ops)
        value.loss_weight = declaration.loss_weights[index]
        if not param.top:
            self._values[name] = [value]
            return value
        if name in self._values and (name not in param.bottom or name in param.top[:index]):
            self.context.report.add(
                ConfigError(
                    f"`{param.name}` writes the blob `{name}`, which is already written",
                    code="duplicate-top",
                    at=declaration.origin.where("top", index),
                    hint="give this top another name",
                )
            )
        self._values.setdefault(name, []).append(value)
        self._unread.add(name)
        return value
