"""The least-squares problem that turns target derivatives into an image."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fastintrinsic.checks import Array


class ConvergenceError(ArithmeticError, RuntimeError):
    """A solver could not reach the tolerance that was asked for."""


class Ties(NamedTuple):
    """Groups of pixels, anywhere in the image, in which `x - offsets` should be one value."""

    pixels: Array  # flat indices
    groups: Array  # from 0, for each pixel
    offsets: Array
    weight: float


@dataclass(frozen=True, eq=False)
class System:
    """Minimise over x the sum of

        wy (diff(x, axis=0) - dy)^2  +  wx (diff(x, axis=1) - dx)^2  +  pull (x - anchor)^2  +  the ties' spread.

    Arrays are finite and C-ordered, and weights are boolean or lie from 0 to about 1. None for both weights means 1.
    A periodic system has one more row in `dy` and one more column in `dx`, for the edges that wrap.
    """

    dy: Array
    dx: Array
    wy: Array | None = None
    wx: Array | None = None
    periodic: bool = False
    pull: Array | None = None
    anchor: Array | None = None
    ties: Ties | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.dx.shape[0], self.dy.shape[1]


class Sums(NamedTuple):
    """Inner products of the solution x, residual r, preconditioned residual z and search direction p."""

    rz: float
    zaz: float
    zap: float
    zz: float
    variance: float  # of x, times its length


class Iteration(Protocol):
    """A system with a preconditioner, as conjugate gradients see it."""

    def step(self, alpha: float, beta: float) -> Sums:
        """p = z + beta p;  x += alpha p;  r -= alpha A p;  z = M r."""

    def solution(self, alpha: float, beta: float, dtype: type) -> Array:
        """x as one more step would leave it."""
