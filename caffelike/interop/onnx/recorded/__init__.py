"""Exporting a layer that has no converter, from the calls that its `forward` records."""
