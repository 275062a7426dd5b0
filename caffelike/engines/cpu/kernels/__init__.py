"""Kernels that Numba compiles. Imported only when one is missing from the cache."""
