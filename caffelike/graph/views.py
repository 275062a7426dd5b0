"""The blobs that are one memory in Caffe too, such as a blob and its flattened form."""

from __future__ import annotations

from caffelike.blobs.buffer import Alias
from caffelike.graph.node import Node
from caffelike.layers.base import Layout


def link_views(node: Node) -> None:
    """An edit of either blob shows in the other, so neither may be a copy in another layout."""
    layer = node.builtin
    if layer is None or not layer.shares_data:
        return
    source = (node.bottom or node.params)[0]
    for view in node.top:
        view.view_of = source.view_of or source
        view.data_buffer.alias = Alias(source.data_buffer)
    if layer.layout is Layout.PLAIN:
        (source.view_of or source).stays_plain = True
