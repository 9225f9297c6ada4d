"""Camera raw files, developed by LibRaw."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import check_size
from fastintrinsic.io.formats.encoded import Header, Opened
from fastintrinsic.io.formats.exif import tiff_header

SUFFIXES = {
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos", ".mrw", ".nef",
    ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
}  # fmt: skip
_DEVELOPMENT: dict[str, Any] = {
    "gamma": (1, 1),
    "output_bps": 16,
    "use_camera_wb": True,
    "no_auto_bright": True,
    "adjust_maximum_thr": 0,
}


def open_raw(path: Path) -> Opened:
    """Linear light with the camera's white balance. The sensor's saturation is 1, whatever the picture shows."""

    def load() -> tuple[Array, None]:
        import imageio.v3 as imageio

        try:
            with path.open("rb") as file:
                codes = imageio.imread(file, plugin="rawpy", **_DEVELOPMENT)
        except MemoryError:
            raise
        except Exception as error:  # the plugin hides LibRaw's own error behind others
            raise ValueError(
                "LibRaw cannot develop this camera raw file: it is truncated or damaged, or from an unknown camera"
            ) from error
        check_size(*codes.shape[:2])
        return np.atleast_3d(codes), None

    return Opened(Header(gamma=1.0, tags=dataclasses.replace(tiff_header(path).tags, record=None)), load)
