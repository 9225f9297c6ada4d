"""Pointwise and resampling kernels on pictures."""
