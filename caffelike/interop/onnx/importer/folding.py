"""From a model to a `Graph`: shapes are inferred, and constants and shape arithmetic worked out.

A general optimizer would also melt weights into constants, and it keeps a free size as a mere name.
So the library is asked about one node at a time, in each trial.
"""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Collection, Iterable, Mapping, MutableMapping, Sequence

import numpy as np
import onnx

from caffelike.diagnostics import shown
from caffelike.engines.tensor import Array, Shape
from caffelike.interop.onnx.importer import library
from caffelike.interop.onnx.importer.baked_batch import BakedBatch
from caffelike.interop.onnx.importer.graph import (
    MISFITS,
    Graph,
    Invalid,
    Node,
    NotFree,
    Tensor,
    fixed,
    moving,
)
from caffelike.interop.onnx.importer.inputs import Inputs
from caffelike.interop.onnx.importer.learned import looks_learned
from caffelike.interop.onnx.importer.modules import module_of
from caffelike.interop.onnx.importer.reading import STANDARD_DOMAINS, opset_of

Scope = MutableMapping[str, Tensor]
_MOST_VALUES, _MOST_NODES, _DEEPEST = 2**29, 200_000, 32
_REARRANGING = (
    *("Cast", "DequantizeLinear", "Expand", "Flatten", "Reshape", "Slice", "Split", "Squeeze"),
    *("Transpose", "Unsqueeze"),
)
_NEVER_CONSTANT = (
    *("Bernoulli", "Multinomial", "RandomNormal", "RandomNormalLike", "RandomUniform"),
    *("RandomUniformLike", "If", "Loop", "Scan", "SequenceMap"),
)


class ConstantFolder:
    """Functions, and the operators that are not `direct` but have a body, are written out."""

    def __init__(self, model: onnx.ModelProto, inputs: Inputs, direct: Collection[str]) -> None:
        self._model, self._direct = model, direct
        self._functions = {(each.domain, each.name): each for each in model.functions}
        self._graph = Graph(inputs.tensors(), [], {})
        self._trials, self._depth, self._visited = 1 + len(inputs.free), 0, 0
        self._baked = None
        if trial := inputs.baked_trial:
            self._baked = BakedBatch(trial, inputs.free[trial - 1].size, self._graph.inputs)

    def fold(self) -> Graph:
        graph, scope = self._model.graph, {tensor.name: tensor for tensor in self._graph.inputs}
        outputs = self._walk_graph(graph, scope, opset_of(self._model) or 0)
        self._graph.outputs = {str(x.name): y for x, y in zip(graph.output, outputs, strict=True)}
        if self._baked:
            self._baked.check_outputs(outputs)
        self._graph.prune()
        return self._graph

    def _walk_graph(
        self, graph: onnx.GraphProto, scope: Scope, opset: int, caller: Node | None = None
    ) -> list[Tensor]:
        for stored in graph.initializer:
            try:
                scope[stored.name] = self._stored(str(stored.name), library.array_of(stored), True)
            except Invalid as error:
                raise Invalid(f"the tensor {shown(str(stored.name))}: {error}") from None
        self._walk(graph.node, scope, opset, caller)
        return [_find(scope, output.name) for output in graph.output]

    def _stored(self, name: str, values: Array, may_be_weight: bool) -> Tensor:
        kind = onnx.helper.np_dtype_to_tensor_dtype(values.dtype)
        is_learned = may_be_weight and looks_learned(name, values)
        shapes = [values.shape] * self._trials
        return Tensor(name, kind, shapes, [values] * self._trials, is_learned, origin=name)

    def _walk(
        self, nodes: Iterable[onnx.NodeProto], scope: Scope, opset: int, caller: Node | None = None
    ) -> None:
        self._depth += 1
        for proto in nodes:
            self._visited += 1
            if self._depth > _DEEPEST or self._visited > _MOST_NODES:
                raise Invalid("it has too many nodes, or nests them too deeply")
            name = str(proto.name or "".join(map(str, proto.output[:1])))
            node = Node(str(proto.op_type), [], [], {}, opset, name, module_of(proto))
            if caller:
                node.name, node.module = caller.name, caller.module or node.module
                node.within = caller.within or caller.op
            try:
                node.given = [_find(scope, name) if name else None for name in proto.input]
                node.attributes = library.attributes_of(proto)
                outputs = self._visit(node, proto, scope)
            except NotFree as stop:
                stop.node = stop.node or node
                raise
            except (Invalid, *MISFITS) as error:
                if isinstance(error, Invalid) and self._depth > 1:
                    raise
                raise node.invalid(error) from None
            scope.update(zip(proto.output, outputs, strict=False))
        self._depth -= 1

    def _visit(self, node: Node, proto: onnx.NodeProto, scope: Scope) -> Sequence[Tensor]:
        """The node's outputs."""
        if function := self._functions.get((proto.domain, proto.op_type)):
            return self._call(function, node, proto)
        node.outputs = [Tensor(str(name), producer=node) for name in proto.output]
        if proto.domain not in STANDARD_DOMAINS:
            node.op = f"{proto.domain}.{node.op}"
        is_standard = node.op == proto.op_type and library.schema_of(proto, node.opset)
        if not (is_standard and node.outputs and all(tensor.shapes for tensor in node.inputs)):
            return self._keep(node)
        if node.op == "If" and node.inputs and node.inputs[0].values:
            is_true = fixed([values.all() for values in node.inputs[0].values])
            branch = node.get("then_branch" if is_true else "else_branch", onnx.GraphProto())
            return self._walk_graph(branch, ChainMap({}, scope), node.opset, node)
        if node.op in _NEVER_CONSTANT:
            return self._keep(node)
        if self._baked:
            self._graph.nodes += self._baked.repeat_constants(node)
        # Inputs go by position from here on, since the batch may have replaced one of two alike.
        proto = _with_numbered_inputs(proto)
        inputs = {f"x{index}": tensor for index, tensor in enumerate(node.given) if tensor}
        return self._visit_standard(node, proto, inputs)

    def _visit_standard(
        self, node: Node, proto: onnx.NodeProto, inputs: Mapping[str, Tensor]
    ) -> Sequence[Tensor]:
        declared = library.infer(proto, node.opset, inputs, 0)
        kind = declared[0] and declared[0][0]
        if node.op in ("Identity", "Cast", "CastLike") and kind == node.inputs[0].kind:
            return node.inputs[:1]
        if node.op == "Constant":  # some exporters have no other place for weights
            (values,) = library.evaluate(proto, node.opset, {})
            return [self._stored(node.output.name, values, not self._model.graph.initializer)]
        if node.op == "CastLike":
            node.become("Cast", node.inputs[:1], to=kind)
            proto = onnx.helper.make_node("Cast", ["x0"], proto.output, to=kind)
            inputs = {"x0": node.inputs[0]}
        if node.op in ("Shape", "Size") or all(tensor.values for tensor in node.inputs):
            if any(each and math.prod(each[1]) > _MOST_VALUES for each in declared):
                raise Invalid("its output would be too large")
            self._evaluate(node, proto, inputs)
        elif node.op not in self._direct and (body := library.body_of(proto, node.opset, inputs)):
            return self._spell_out(body, node, proto)
        else:
            if node.op.startswith("Gather") and self._takes_all_in_order(node, proto, declared[0]):
                node.op = "Reshape"
            self._infer(node, proto, inputs, declared)
        return self._keep(node)

    def _takes_all_in_order(
        self, node: Node, proto: onnx.NodeProto, output: tuple[int, Shape] | None
    ) -> bool:
        """As for PyTorch's `as_strided`, or a mask that is indexed with ranges."""
        table, index = node.inputs
        if not (index.values and output and math.prod(output[1]) == math.prod(table.shape)):
            return False
        for trial, shape in enumerate(table.shapes):
            if not (self._baked and trial == self._baked.trial):
                cells = np.arange(math.prod(shape))
                feeds = {"x0": cells.reshape(shape), "x1": index.values[trial]}
                if not np.array_equal(library.evaluate(proto, node.opset, feeds)[0].ravel(), cells):
                    return False
        return True

    def _spell_out(
        self, body: onnx.FunctionProto, node: Node, call: onnx.NodeProto
    ) -> list[Tensor]:
        """If the standard's body does not work out, the operator is merely unsupported."""
        count, depth = len(self._graph.nodes), self._depth
        try:
            return self._call(body, node, call)
        except Invalid:
            del self._graph.nodes[count:]
            self._depth = depth
            return self._keep(node)

    def _keep(self, node: Node) -> list[Tensor]:
        self._graph.nodes.append(node)
        return node.outputs

    def _call(self, function: onnx.FunctionProto, node: Node, call: onnx.NodeProto) -> list[Tensor]:
        given = zip(function.input, node.given, strict=False)
        scope = {name: tensor for name, tensor in given if tensor}
        absent = set(function.input) - set(scope)
        settings = {each.name: each for each in (*function.attribute_proto, *call.attribute)}
        body = (_instance(proto, settings, absent) for proto in function.node)
        self._walk(body, scope, opset_of(function) or node.opset, caller=node)
        pairs = zip(function.output, call.output, strict=False)
        return [_find(scope, inner) if outer else Tensor("") for inner, outer in pairs]

    def _evaluate(self, node: Node, proto: onnx.NodeProto, inputs: Mapping[str, Tensor]) -> None:
        def feed(tensor: Tensor, trial: int) -> Array:
            if tensor.values:
                return tensor.values[trial]
            is_baked = self._baked and trial == self._baked.trial
            return np.broadcast_to(np.float32(0), tensor.shapes[0 if is_baked else trial])

        results: list[list[Array]] = []
        for trial in range(self._trials):
            if trial and all(_is_as_declared(tensor, trial) for tensor in node.inputs):
                results.append(results[0])
                continue
            try:
                feeds = {name: feed(tensor, trial) for name, tensor in inputs.items()}
                results.append(library.evaluate(proto, node.opset, feeds))
            except Invalid as error:
                raise NotFree([trial]) if trial else error from None
        is_learned = node.op not in ("Shape", "Size") and any(x.is_learned for x in node.inputs)
        for tensor, values in zip(node.outputs, zip(*results, strict=True), strict=False):
            changed = [] if all(each is values[0] for each in values) else moving(values)
            tensor.values = [values[trial * (trial in changed)] for trial in range(self._trials)]
            tensor.kind = onnx.helper.np_dtype_to_tensor_dtype(values[0].dtype)
            tensor.shapes, tensor.is_learned = [each.shape for each in values], is_learned
            fixed([len(shape) for shape in tensor.shapes])
            if node.op in _REARRANGING and values[0].size <= node.inputs[0].values[0].size:
                tensor.origin = node.inputs[0].origin
            if node.op == "DequantizeLinear":
                tensor.is_learned = looks_learned(tensor.origin, values[0])

    def _infer(
        self,
        node: Node,
        proto: onnx.NodeProto,
        inputs: Mapping[str, Tensor],
        declared: Sequence[tuple[int, Shape] | None],
    ) -> None:
        if not declared[0]:
            return
        _check_count(node, declared[0][1], 0)
        found = [declared]
        for trial in range(1, self._trials):
            baked = self._baked if self._baked and trial == self._baked.trial else None
            try:
                if baked and (shape := baked.output_shape(node, declared[0][1])):
                    found.append([(declared[0][0], shape)])
                else:
                    found.append(library.infer(proto, node.opset, inputs, trial))
                if found[-1][0]:
                    _check_count(node, found[-1][0][1], trial)
            except Invalid:
                raise NotFree([trial]) from None
        for tensor, outcomes in zip(node.outputs, zip(*found, strict=False), strict=False):
            if fixed([len(each[1]) if each else -1 for each in outcomes]) >= 0:
                tensor.kind, tensor.shapes = outcomes[0][0], [each[1] for each in outcomes]
        if self._baked:
            self._baked.follow(node)


def _find(scope: Scope, name: str) -> Tensor:
    if name not in scope:
        raise Invalid(f"{shown(str(name))} is read before anything writes it")
    return scope[name]


def _is_as_declared(tensor: Tensor, trial: int) -> bool:
    if tensor.values:
        return tensor.values[trial] is tensor.values[0]
    return tensor.shapes[trial] == tensor.shape


def _check_count(node: Node, shape: Shape, trial: int) -> None:
    before = node.inputs[0].shapes[trial]
    if node.op == "Reshape" and math.prod(before) != math.prod(shape):
        raise Invalid(f"{before} cannot become {shape}")


def _with_numbered_inputs(node: onnx.NodeProto) -> onnx.NodeProto:
    return onnx.NodeProto(
        op_type=node.op_type,
        input=[name and f"x{index}" for index, name in enumerate(node.input)],
        output=[name and f"y{index}" for index, name in enumerate(node.output)],
        attribute=node.attribute,
    )


def _instance(
    template: onnx.NodeProto, settings: Mapping[str, onnx.AttributeProto], absent: Collection[str]
) -> onnx.NodeProto:
    """A node of a function, with the attributes of one call."""
    node = onnx.NodeProto()
    node.CopyFrom(template)
    node.input[:] = ["" if name in absent else name for name in template.input]
    del node.attribute[:]
    for attribute in template.attribute:
        if (
            source := settings.get(attribute.ref_attr_name)
            if attribute.ref_attr_name
            else attribute
        ):
            node.attribute.append(source)
            node.attribute[-1].name = attribute.name
    return node
