"""Torch's files and its order of parameters."""
