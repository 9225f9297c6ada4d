"""Motion between frames, averaging over time, and a codec's colour planes."""
