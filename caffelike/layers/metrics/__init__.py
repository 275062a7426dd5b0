"""Layers that score a prediction, and give no gradient."""
