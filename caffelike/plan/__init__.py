"""Recording a graph's ops, rewriting the lists, and replaying them."""

from caffelike.plan.plan import Plan

__all__ = ["Plan"]
