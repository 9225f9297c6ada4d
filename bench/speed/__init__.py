"""Timings against peers, and against the hardware's limits."""
