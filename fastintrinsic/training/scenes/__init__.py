"""Seeded random scenes with exact reflectance and shading, and a camera to photograph them."""
