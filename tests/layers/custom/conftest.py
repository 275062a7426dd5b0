import sys

import pytest

from caffelike.layers.registry import layer_types


@pytest.fixture(autouse=True)
def no_lasting_layers(monkeypatch, tmp_path):
    """Forgets the types that a test registers, and the modules that it imports from its folder."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    types = dict(layer_types())
    yield
    layer_types().clear()
    layer_types().update(types)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
