"""Short ways to expand a text and to look at what comes out."""

import textwrap

import pytest

from caffelike.config import load_net
from caffelike.diagnostics import CaffelikeError, Source

INPUT = "{name: data, type: Input, input_param: {shape: {dim: [2, 4, 8, 8]}}}"


def expanded(text, name="net.yaml", **variables):
    return load_net(Source(name, textwrap.dedent(text)), variables=variables).message


def wiring(text, **variables):
    """Each layer after the first, as `name: bottoms > tops`."""
    layers = expanded(text, **variables).layer[1:]
    return [f"{it.name}: {' '.join(it.bottom)} > {' '.join(it.top)}" for it in layers]


def net_of(*entries, head="variables: {}"):
    return f"{textwrap.dedent(head)}\nlayer:\n" + "".join(f"- {it}\n" for it in (INPUT, *entries))


def only_error(text, name="net.yaml", **variables):
    with pytest.raises(CaffelikeError) as raised:
        expanded(text, name, **variables)
    (found,) = raised.value.diagnostics
    return found
