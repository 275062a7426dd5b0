"""Variables, blocks, repeats and imports, written out as the fields of a flat net or solver."""

from caffelike.config.expansion.expand import Expansion, expand, outline_of

__all__ = ["Expansion", "expand", "outline_of"]
