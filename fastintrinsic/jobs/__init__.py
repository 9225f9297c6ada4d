"""Whole jobs over the one pipeline: batches, video, de-lighting, evaluation."""
