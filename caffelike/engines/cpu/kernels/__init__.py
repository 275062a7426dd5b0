"""Kernels in Python, compiled by Numba. Imported only when one is missing from the cache."""
