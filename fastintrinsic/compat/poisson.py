"""The benchmark's Poisson solvers. Its derivatives are backward differences in the image's own shape."""

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, boolean_mask, real_array
from fastintrinsic.kernels.solver.poisson import integrate


def get_gradients(I: ArrayLike) -> tuple[Array, Array]:  # noqa: E741
    """`(I_y, I_x)`, with 0 in the first row and the first column."""
    image = np.asarray(I, np.float64)
    return np.diff(image, axis=0, prepend=image[:1]), np.diff(image, axis=1, prepend=image[:, :1])


def solve(
    t_y: ArrayLike,
    t_x: ArrayLike,
    mask: ArrayLike,
    t_y_weights: ArrayLike | None = None,
    t_x_weights: ArrayLike | None = None,
) -> Array:
    """The weighted least-squares image. Outside the mask it has the first masked pixel's value."""
    shape = np.shape(t_y)
    weights = None
    if t_y_weights is not None or t_x_weights is not None:
        weights = _forward(*(np.ones(shape) if given is None else given for given in (t_y_weights, t_x_weights)))
    return fit(*_forward(t_y, t_x), mask, weights, False).astype(np.float64, copy=False)


def solve_L1(t_y: ArrayLike, t_x: ArrayLike, mask: ArrayLike) -> Array:
    """The image whose derivatives have the least absolute error."""
    return fit(*_forward(t_y, t_x), mask, None, True).astype(np.float64, copy=False)


def fit(dy: Array, dx: Array, mask: ArrayLike, weights: tuple[Array, Array] | None, L1: bool) -> Array:
    """`integrate`, with the benchmark's convention for what lies outside the mask."""
    inside = boolean_mask(mask, (len(dx), dy.shape[1]))
    image = integrate(dy, dx, mask=inside, weights=weights, norm="l1" if L1 else "l2")
    np.copyto(image, image.flat[inside.argmax()], where=~inside)
    return image


def _forward(vertical: ArrayLike, horizontal: ArrayLike) -> tuple[Array, Array]:
    vertical = real_array("t_y", vertical, (None, None), finite=False)
    return vertical[1:], real_array("t_x", horizontal, vertical.shape, finite=False)[:, 1:]
