"""Synthetic examples and the fitting of models to them."""
