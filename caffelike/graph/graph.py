"""A net's layers wired together. Building one touches no blob memory, so validation uses it too."""

from __future__ import annotations

from caffelike.blobs.blob import Blob
from caffelike.blobs.in_place import InPlaceBlob
from caffelike.blobs.value import Value
from caffelike.config import Config
from caffelike.diagnostics import CaffelikeError, MissingFileError
from caffelike.graph.declarations import Declaration, active_layers, training_layers, with_splits
from caffelike.graph.gradients import mark_backward
from caffelike.graph.node import Node
from caffelike.graph.parameters import collect_parameters
from caffelike.graph.sources import link_targets
from caffelike.graph.views import link_views
from caffelike.graph.wiring import Wiring
from caffelike.layers.base import Context, ShapesUnknown
from caffelike.layers.registry import layer_types
from caffelike.layers.traits import Role
from caffelike.proto import pb

NAMELESS_TOP = "(automatic)"


class Graph:
    """The layers that are active in a state. Mistakes go to the context's report."""

    def __init__(
        self, config: Config[pb.NetParameter], state: pb.NetState, context: Context
    ) -> None:
        self.config, self.state, self.context = config, state, context
        context.training_layers = context.training_layers or training_layers(config, state)
        self.nodes: list[Node] = []
        self._values: dict[str, list[Value]] = {}
        self._unread: set[str] = set()
        self._written_layers = 0
        declarations = active_layers(config, state, context.report, context.import_python)
        # False where a mistake leaves it open how the layers were meant to be connected.
        self.is_whole = Wiring(config, state, context.report).check(declarations)
        for declaration in with_splits(declarations):
            self._add(declaration)
        self.parameters = collect_parameters(self.nodes, context.report)
        link_targets(self.nodes)
        mark_backward(self.nodes, config.message.force_backward)
        for node in self.nodes:  # again, now that it is known which tops are viewed
            node.arrange()
        self.blobs: dict[str, Blob] = {
            name: values[0] if len(values) == 1 else InPlaceBlob(values)
            for name, values in self._values.items()
        }
        self.in_place_blobs = {
            value: blob
            for blob in self.blobs.values()
            if isinstance(blob, InPlaceBlob)
            for value in blob.values
        }
        self.inputs = [v.name for node in self.nodes if node.role is Role.INPUT for v in node.top]
        self.outputs = sorted(self._unread)

    def _add(self, declaration: Declaration) -> None:
        count = len(declaration.bottoms)
        node = Node(declaration, [self._bottom(declaration, index) for index in range(count)], [])
        node.top = [self._top(declaration, i) for i in range(len(declaration.loss_weights))]
        self.nodes.append(node)
        self._written_layers += not declaration.is_automatic
        if node.type not in layer_types() or declaration.origin.is_damaged:
            self.is_whole = False
        else:
            self._set_up(node)
        for value in node.top:
            value.is_known = node.is_ready

    def _set_up(self, node: Node) -> None:
        try:
            node.create(self.context, self._written_layers)
            if all(value.is_known for value in node.bottom):
                node.setup()
                link_views(node)
                node.is_ready = True
        except ShapesUnknown:
            pass
        except CaffelikeError as error:
            node.fail(error)
            lacks_data = self.context.probing and isinstance(error, MissingFileError)
            if not (lacks_data or node.declaration.is_guessed):
                self.context.report.add(error)

    def _bottom(self, declaration: Declaration, index: int) -> Value:
        name = declaration.bottoms[index]
        self._unread.discard(name)
        if name in self._values:
            return self._values[name][-1]
        stand_in = Value(name, self.context.ops)
        stand_in.is_known = False
        return stand_in

    def _top(self, declaration: Declaration, index: int) -> Value:
        param = declaration.param
        name = param.top[index] if param.top else NAMELESS_TOP
        # Messages name a branch of an automatic split as the user does.
        value = Value(param.bottom[0] if declaration.is_automatic else name, self.context.ops)
        value.loss_weight = declaration.loss_weights[index]
        if not param.top:
            self._values[name] = [value]
            return value
        self._values.setdefault(name, []).append(value)
        self._unread.add(name)
        return value
