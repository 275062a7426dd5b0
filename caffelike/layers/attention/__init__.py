"""Layers that mix the positions of a sequence by their content."""
