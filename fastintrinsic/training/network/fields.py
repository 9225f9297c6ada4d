"""Derivatives, and the Poisson solve that undoes them, on (batch, planes, H, W) tensors."""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

LARGEST_ODDS = 40  # so that the square of their sum, which the gradient needs, is finite


def change(field: Tensor, axis: int, lag: int = 1) -> Tensor:
    after, before = ends(field, axis, lag)
    return after - before


def ends(field: Tensor, axis: int, lag: int = 1) -> tuple[Tensor, Tensor]:
    """The field at the two ends of each vertical (0) or horizontal (1) derivative."""
    return (field[..., lag:], field[..., :-lag]) if axis else (field[..., lag:, :], field[..., :-lag, :])


def halve(field: Tensor) -> Tensor:
    if torch.jit.is_tracing():  # pooling is the faster way in ONNX Runtime, and several times slower in PyTorch
        return functional.avg_pool2d(field, 2)
    rows = field[..., ::2, :] + field[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) * 0.25


def total(field: Tensor, planes: int) -> Tensor:
    """The sum of a few planes, which ONNX Runtime adds faster than it reduces them."""
    return functools.reduce(torch.add, field.split([1] * planes, 1))


def shares_of(odds: Tensor, planes: int) -> Tensor:
    """The softmax of these log odds and one more of 0, without that one's share.

    ONNX Runtime's own softmax is many times slower along so short an axis.
    """
    weights = odds.clamp(max=LARGEST_ODDS).exp()
    return weights / (total(weights, planes) + 1)


def double(field: Tensor) -> Tensor:
    return functional.interpolate(field, scale_factor=2.0, mode="bilinear")


def gradients(field: Tensor) -> tuple[Tensor, Tensor]:
    """Central differences, of the field's own shape."""
    padded = functional.pad(field, (1, 1, 1, 1), "replicate")
    return change(padded[..., 1:-1], 0, 2), change(padded[..., 1:-1, :], 1, 2)


def _cosine_basis(length: int, device: torch.device) -> tuple[Tensor, Tensor]:
    """The orthonormal cosine transform, and the eigenvalue of the Laplacian for each of its rows."""
    steps = torch.arange(length, device=device).float()
    count = steps[-1] + 1
    basis = torch.cos(steps[:, None] * (steps + 0.5) * (math.pi / count))
    basis = basis * torch.sqrt((1 + steps.clamp(max=1)) / count)[:, None]
    return basis, 2 - 2 * torch.cos(steps * (math.pi / count))


def integrate(vertical: Tensor, horizontal: Tensor, pull: float) -> Tensor:
    """The x that minimises |dx/dy - vertical|^2 + |dx/dx - horizontal|^2 + pull |x|^2."""
    rows, row_values = _cosine_basis(horizontal.shape[2], vertical.device)
    columns, column_values = _cosine_basis(vertical.shape[3], vertical.device)
    divergence = change(functional.pad(vertical, (0, 0, 1, 1)), 0) + change(functional.pad(horizontal, (1, 1)), 1)
    spectrum = rows @ (divergence @ columns.T) * (-1 / (row_values[:, None] + column_values + pull))
    return rows.T @ (spectrum @ columns)
