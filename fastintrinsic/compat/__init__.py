"""Drop-in replacements for the MIT Intrinsic Images benchmark's `intrinsic` and `poisson` modules."""

from fastintrinsic.compat import intrinsic, poisson

__all__ = ["intrinsic", "poisson"]
