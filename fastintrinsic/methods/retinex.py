"""Grey and colour Retinex, as in the MIT benchmark (Grosse, Johnson, Adelson and Freeman, ICCV 2009)."""

from dataclasses import dataclass

import numpy as np

from fastintrinsic.checks import Array, number
from fastintrinsic.kernels.imaging.retinex import log_planes, threshold_derivatives
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.methods.base import Evidence, Method, WorkingImage

BLACK = 3 / 255  # of white; darker values are raised to it
GRAY_THRESHOLD, GRAY_THRESHOLD_WITH_COLOR = 0.37, 1.0


@dataclass(frozen=True)
class Retinex(Method):
    """Large changes of log brightness, and changes of colour, are reflectance; the rest is shading.

    `threshold` applies to log brightness: by default 1.0 beside the colour test, and 0.37 with
    `color=False` or on a grey picture. `color_threshold` applies to log chromaticity. `norm` is "l2" or "l1".
    """

    threshold: float | None = None
    color: bool = True
    color_threshold: float = 0.075
    norm: str = "l2"

    def __post_init__(self) -> None:
        if self.threshold is not None:
            object.__setattr__(self, "threshold", number("threshold", self.threshold, 0))
        object.__setattr__(self, "color_threshold", number("color_threshold", self.color_threshold, 0))
        if self.norm not in ("l2", "l1"):
            raise ValueError(f'norm must be "l2" or "l1", not {self.norm!r}')

    def judge(self, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
        red, green, blue = planes = picture.planes
        color = self.color and not (np.array_equal(red, green) and np.array_equal(red, blue))
        default = GRAY_THRESHOLD_WITH_COLOR if color else GRAY_THRESHOLD
        logs = log_planes(planes if color else picture.brightness[None], BLACK, threads)
        threshold = default if self.threshold is None else self.threshold
        dy, dx = threshold_derivatives(logs, threshold, self.color_threshold, False, threads)
        maps: dict[str, tuple[Array, Array]] = {}
        if explain:
            paint_y, paint_x = threshold_derivatives(logs, threshold, self.color_threshold, True, threads)
            maps["final"] = (paint_y == 0).astype(np.float32), (paint_x == 0).astype(np.float32)
        return Evidence(System(dy, dx), maps, norm=self.norm)
