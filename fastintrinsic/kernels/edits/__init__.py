"""Kernels of the edits."""
