"""Layers whose first top is what training makes smaller."""
