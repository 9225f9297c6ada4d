"""A program that runs the default method's last kernels on tiny arrays, so that they are compiled and cached."""

import gc

import numpy as np

from fastintrinsic.kernels.imaging.enlarge import Enlarged
from fastintrinsic.kernels.imaging.layers import compose
from fastintrinsic.kernels.imaging.tones import encode_srgb
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System


def rehearse() -> None:
    pixels, edges = np.ones((8, 8, 3), np.float32), (np.ones((3, 4), np.float32), np.ones((4, 3), np.float32))
    small = solve_roughly(System(*edges, *edges), 1, 1)
    reflectance, _ = compose(pixels, Enlarged(small[None], np.exp(small), pixels, 1.0, False), 1.0, None, 1)
    encode_srgb(reflectance, 1, np.uint16, 1)


if __name__ == "__main__":
    gc.disable()
    rehearse()
