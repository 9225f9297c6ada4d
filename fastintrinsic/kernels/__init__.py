"""Numba kernels and the functions that allocate for them: arrays in, arrays out."""
