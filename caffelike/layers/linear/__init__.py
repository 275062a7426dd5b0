"""Products with a matrix of weights, dense or looked up."""
