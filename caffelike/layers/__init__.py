"""The layers: `base` and `registry`, then a module per family."""
