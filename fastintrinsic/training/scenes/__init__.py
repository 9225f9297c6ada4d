"""Training photographs with known layers: flat scenes, rendered views, and the camera."""
