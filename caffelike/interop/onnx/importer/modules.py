"""The part of the original model that a node came from, as far as its exporter says."""

from __future__ import annotations

import itertools
import re

import onnx

_WRAPPERS = re.compile(r"(Stateful)?PartitionedCall(_\d+)?")  # TensorFlow's


def module_of(node: onnx.NodeProto) -> str:
    """A dotted name such as `blocks.0.attn.qkv`, or an empty one."""
    for entry in node.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":  # ['', 'layer1', 'layer1.0', 'relu']
            return "".join(re.findall(r"'([^']*)'", str(entry.value))[-2:-1])
    # /layer1/layer1.0/relu/Relu, in which an item of a list repeats the list's name
    *scopes, last = str(node.name).split(";")[0].split("/")
    if not scopes:
        is_generated = last.lower().removeprefix("node_").startswith(node.op_type.lower() + "_")
        return "" if is_generated or last.startswith("node_") or last == node.op_type else last
    scopes = [scope for scope in scopes if scope and not _WRAPPERS.fullmatch(scope)]
    pairs = itertools.pairwise([*scopes, ""])
    return ".".join(scope for scope, inner in pairs if not inner.startswith(f"{scope}."))
