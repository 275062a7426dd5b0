"""Variables, blocks, repeats and imports, written out as the fields of a flat net or solver."""

from caffelike.config.expansion.expand import Expansion, declared_variables, expand

__all__ = ["Expansion", "declared_variables", "expand"]
