"""A net's layers, wired together."""

from caffelike.graph.graph import NAMELESS_TOP, Graph
from caffelike.graph.node import Node
from caffelike.graph.parameters import LearnableParam

__all__ = ["NAMELESS_TOP", "Graph", "LearnableParam", "Node"]
