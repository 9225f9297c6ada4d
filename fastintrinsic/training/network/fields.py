"""Derivatives, and the Poisson solve that undoes them, on (batch, planes, H, W) tensors."""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

LARGEST_ODDS = 40  # so that the square of their sum, which the gradient needs, is finite
BLOCK = 16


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
    divergence = change(functional.pad(vertical, (0, 0, 1, 1)), 0) + change(functional.pad(horizontal, (1, 1)), 1)
    if torch.jit.is_tracing() and int(vertical.shape[3]) % BLOCK == 0:  # the two finest scales, where it is faster
        return rows.T @ solve_rows(rows @ divergence, row_values + pull)
    columns, column_values = _cosine_basis(vertical.shape[3], vertical.device)
    spectrum = rows @ (divergence @ columns.T) * (-1 / (row_values[:, None] + column_values + pull))
    return rows.T @ (spectrum @ columns)


def solve_rows(divergence: Tensor, pulls: Tensor) -> Tensor:
    """Each row's x with x'' - pull x = divergence, without a transform as long as the row.

    Blocks of BLOCK pixels are solved apart. By Woodbury's identity, the flows across their seams then follow from the
    jumps there, through a system that a sine transform makes diagonal.
    """
    basis, values = _cosine_basis(BLOCK, pulls.device)
    rims, gains = basis[:, :: BLOCK - 1], -1 / (pulls[:, None, None] + values)
    spectra = divergence.reshape(*divergence.shape[:3], -1, BLOCK) @ basis.T * gains
    first, last = (spectra @ rims).unbind(4)
    same_end, other_end = (gains @ (rims * rims[:, :1])).unbind(2)
    seams = torch.arange(first.shape[3], device=pulls.device).float()  # the first is the border, where sines are 0
    count = seams[-1] + 1
    angles = seams * (math.pi / count)
    sines = torch.sin(seams[:, None] * angles)
    jumps = (first - functional.pad(last, (1, 0))[..., :-1]) @ sines
    flows = jumps / (count * (0.5 - same_end + other_end * torch.cos(angles))) @ sines
    sources = torch.stack([flows, -functional.pad(flows, (0, 1))[..., 1:]], 4) @ rims.T
    return ((spectra + sources * gains) @ basis).flatten(3)
