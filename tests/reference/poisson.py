"""Integration through sparse matrices and SciPy's transforms."""

import numpy as np
import scipy.fft
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg


def equations(dy, dx, mask=None, weights=None, periodic=False):
    """The difference matrix over the masked pixels, its targets and weights, and the mask."""
    shape = dx.shape[0], dy.shape[1]
    mask = np.ones(shape, bool) if mask is None else mask
    index = np.cumsum(mask).reshape(shape) - 1
    columns = []
    for axis, target in enumerate((dy, dx)):
        cut = np.s_[: target.shape[0], : target.shape[1]]
        weight = np.ones(target.shape) if weights is None else weights[axis]
        used = (mask & np.roll(mask, -1, axis))[cut] & (weight > 0)
        columns.append([index[cut][used], np.roll(index, -1, axis)[cut][used], target[used], weight[used]])
    first, second, targets, weight = (np.concatenate(column) for column in zip(*columns, strict=True))
    rows = np.arange(len(first))
    entries = np.repeat([-1.0, 1.0], len(rows)), (np.tile(rows, 2).astype("i4"), np.r_[first, second].astype("i4"))
    matrix = scipy.sparse.csr_matrix(entries, shape=(len(rows), mask.sum()))
    return matrix, targets.astype(float), weight.astype(float), mask


def normal_equations(matrix, targets, weight):
    weighted = matrix.T @ scipy.sparse.diags(weight)
    return (weighted @ matrix).tocsr(), weighted @ targets


def integrate(dy, dx, mask=None, weights=None, periodic=False):
    """A direct solve, with one pixel of each connected part pinned and the part then centred."""
    matrix, targets, weight, mask = equations(dy, dx, mask, weights, periodic)
    laplacian, source = normal_equations(matrix, targets, weight)
    parts = scipy.sparse.csgraph.connected_components(laplacian)[1]
    pins = np.zeros(len(parts))
    pins[np.unique(parts, return_index=True)[1]] = weight.max(initial=0) or 1
    pinned = (laplacian + scipy.sparse.diags(pins)).tocsc()
    x = scipy.sparse.linalg.splu(pinned, "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True}).solve(source)
    out = np.zeros(mask.shape)
    out[mask] = x - (np.bincount(parts, x) / np.bincount(parts))[parts]
    return out


def integrate_rectangle(dy, dx):
    divergence = -np.diff(np.pad(dy, ((1, 1), (0, 0))), axis=0) - np.diff(np.pad(dx, ((0, 0), (1, 1))), axis=1)
    rows, columns = (2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in divergence.shape)
    eigenvalues = rows[:, None] + columns
    eigenvalues[0, 0] = np.inf
    return scipy.fft.idctn(scipy.fft.dctn(divergence) / eigenvalues)
