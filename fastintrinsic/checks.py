"""Checks on arguments that several public functions share."""

import numbers
import os
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
READY: Any = "CAW"  # what kernels need of an array, for np.require: C order, aligned, writable
PathLike = str | os.PathLike[str]
Box = tuple[slice, slice]  # rows and columns
WHOLE: Box = slice(None), slice(None)


def real_array(name: str, value: ArrayLike, shape: tuple[int | None, ...], *, finite: bool = True) -> Array:
    """`value` as a C-ordered float array: float32 if it was, otherwise float64. None is any length."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{name} must have shape {str(shape).replace('None', 'any')}, not {array.shape}")
    single = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    array = np.require(array, np.float32 if single else np.float64, READY)
    if finite and not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity")
    return array


def boolean_mask(value: ArrayLike, shape: tuple[int, ...]) -> Array:
    """`value` as a C-ordered boolean array of `shape`, true where it is not zero."""
    mask = np.asarray(value)
    if mask.dtype.kind not in "biuf":
        raise TypeError(f"mask must hold booleans or numbers, not {mask.dtype}")
    if mask.shape != shape:
        raise ValueError(f"mask has shape {mask.shape} but the image is {shape}; give one of the same size")
    if mask.dtype.kind == "f" and np.isnan(mask).any():
        raise ValueError("mask contains NaN; give true where pixels are to be used and false elsewhere")
    if not mask.any():
        raise ValueError("mask is empty; it must be true (or white) where pixels are to be used")
    # Always a new array, of bytes 0 and 1: Pillow's one-bit pictures store true as 255.
    return np.ascontiguousarray((mask.view(np.uint8) if mask.dtype == bool else mask) != 0)


def whole_number(name: str, value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    return int(value)


def number(name: str, value: Any, low: float = -np.inf, high: float = np.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if not (np.isfinite(float(value)) and low <= float(value) <= high):
        raise ValueError(f"{name} must be a finite number from {low:g} to {high:g}, not {value}")
    return float(value)
