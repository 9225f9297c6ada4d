"""Scores methods, or another program's results, against ground truth."""

from fastintrinsic.jobs.evaluate.run import evaluate

__all__ = ["evaluate"]
