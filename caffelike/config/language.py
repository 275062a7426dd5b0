"""The words that the config language adds to Caffe's schema, and what opts a file in.

Each word that opts in was an unknown field before, so no plain Caffe config changes its meaning.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from caffelike.config.tree import Block, Field, items_of

FILE_KEYS = ("import", "variables", "block")
BLOCK_KEYS = ("name", "arguments", "variables", "input", "output", "layer")
ENTRY_KEYS = ("use", "with", "layer", "repeat", "index", "item", "if")
INLINE_NETS = ("net_param", "train_net_param", "test_net_param")
_OPTING_ENTRY_KEYS = ("use", "repeat", "if")
_OPTING_WORD = re.compile(rf"\b(?:{'|'.join(FILE_KEYS + _OPTING_ENTRY_KEYS)})\s*+[:{{<=]")


def may_opt_in(text: str) -> bool:
    """A quick test that spares most plain files a second parse."""
    return _OPTING_WORD.search(text) is not None


def opts_in(fields: list[Field]) -> bool:
    """Whether the fields of a net or solver are to be expanded."""
    return (
        any(field.name in FILE_KEYS for field in fields)
        or any(map(_has_opting_key, blocks_named(fields, "layer")))
        or any(opts_in(net.fields) for net in blocks_named(fields, *INLINE_NETS))
    )


def _has_opting_key(entry: Block) -> bool:
    return any(field.name in _OPTING_ENTRY_KEYS for field in entry.fields) or any(
        map(_has_opting_key, blocks_named(entry.fields, "layer"))
    )


def blocks_named(fields: list[Field], *names: str) -> Iterator[Block]:
    for field in fields:
        if field.name in names:
            yield from (item for item in items_of(field.value) if isinstance(item, Block))
