"""The model file format, and the trained weights as plain data."""
