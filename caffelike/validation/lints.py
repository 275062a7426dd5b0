"""The warnings that each layer's class gives about its own place in a net."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from caffelike.graph import Node
from caffelike.layers.data.lints import warn_of_parted_maps
from caffelike.layers.site import Site
from caffelike.validation.view import NetView


def check_lints(view: NetView, training: bool, fresh: Collection[Node]) -> None:
    sites: dict[Node | None, Site] = {}
    found = defaultdict(list)
    for index, node in enumerate(view.nodes):
        writers = [sites.get(view.writer(node, slot)) for slot in range(len(node.bottom))]
        sites[node] = site = Site(
            index,
            node.declaration.param,
            node.traits,
            node.layer,
            view.bottoms(node),
            node.top,
            writers,
            has_shapes=node.is_ready,
            in_training=training,
            is_fresh=node in fresh,
        )
        if node.builtin and node.failure is None:
            node.builtin.lint(site)
        if node.role.is_scoring:
            warn_of_parted_maps(site)
        for lint in site.found:
            found[lint.code, lint.message, lint.hint].append((node, lint.path))
    for (code, message, hint), places in found.items():
        view.warn_each(places, code, message, hint)
