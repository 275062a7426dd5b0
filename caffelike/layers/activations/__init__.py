"""Functions of each value, and softmax."""
