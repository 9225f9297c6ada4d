"""Pointwise, resampling and motion kernels on pictures."""
