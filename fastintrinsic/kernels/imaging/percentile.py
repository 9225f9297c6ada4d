"""The one percentile that the methods and the pipeline share."""

import numpy as np

from fastintrinsic.checks import Array


def percentile(values: Array, rank: float) -> float:
    """The value nearest to that rank. Unlike NumPy's it does not interpolate, and is several times faster."""
    place = min(round((len(values) - 1) * rank / 100), len(values) - 1)
    return float(np.partition(values, place)[place])
