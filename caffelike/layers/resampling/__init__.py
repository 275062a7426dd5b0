"""Layers that change an image's size."""
