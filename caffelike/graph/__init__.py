"""A net's layers, wired together."""

from caffelike.graph.graph import NAMELESS_TOP, Graph
from caffelike.graph.node import Node
from caffelike.graph.parameters import Parameter

__all__ = ["NAMELESS_TOP", "Graph", "Node", "Parameter"]
