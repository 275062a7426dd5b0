"""Blobs: their shapes, their memory, the arrays that users see, and first values."""
