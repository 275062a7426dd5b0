"""Layers that normalize their bottom."""
