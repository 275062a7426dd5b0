"""Users' own layers."""
