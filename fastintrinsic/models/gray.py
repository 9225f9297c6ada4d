"""The paper's two classifiers of grey-scale patterns. Each gives log-odds of shading for every derivative."""

import dataclasses
import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastintrinsic.checks import Array, number
from fastintrinsic.kernels.paper.cues import FULL_GRADIENT
from fastintrinsic.kernels.paper.filters import Terms, separate, stump_votes
from fastintrinsic.kernels.paper.stumps import Stumps
from fastintrinsic.models.bank import BANK_SIZE, filter_bank
from fastintrinsic.models.fields import Model, numbers

PUBLISHED_COMPATIBILITY = (-1.2, 1.62, 2.3)
LIGHT_ANGLES = tuple(22.5 * k for k in range(8))  # the filters are even or odd, so 180 degrees is 0


def nearest_angle(light_angle: float) -> int:
    """The index in LIGHT_ANGLES of the nearest direction."""
    return round(light_angle / 22.5) % len(LIGHT_ANGLES)


@dataclass(frozen=True, eq=False, repr=False)
class TappenModel(Model):
    """Stumps on filter responses (section 4.2.1), and a, b and c of equation 16.

    There is a classifier of vertical derivatives for each of LIGHT_ANGLES. Mirroring the picture in its
    diagonal makes horizontal derivatives vertical, and turns a light at angle t to 90 - t.
    """

    kind = "tappen"
    classifiers: tuple[Stumps, ...]
    compatibility: tuple[float, ...] = PUBLISHED_COMPATIBILITY

    def classifier(self, light_angle: float, axis: int) -> tuple[Stumps, Array]:
        """The stumps for derivatives along `axis`, and their 17x17 filters."""
        stumps = self.classifiers[nearest_angle(90 - light_angle if axis else light_angle)]
        filters = filter_bank()[stumps.features]
        return stumps, filters.transpose(0, 2, 1) if axis else filters

    @functools.cached_property
    def _prepared(self) -> dict[tuple[int, int], tuple[Terms, Array, Array]]:
        return {}

    def log_odds(self, gray: Array, light_angle: float, axis: int, threads: int) -> Array:
        """Equation 14. A derivative is judged on the patch around its first pixel."""
        key = nearest_angle(light_angle), axis
        if key not in self._prepared:
            stumps, filters = self.classifier(LIGHT_ANGLES[key[0]], axis)
            self._prepared[key] = separate(filters), stumps.thresholds, 2 * stumps.signed_shares
        votes = stump_votes(gray, *self._prepared[key], threads)
        return votes[:, :-1] if axis else votes[:-1]

    def draw(self, light_angle: float = 90, axis: int = 0) -> Array:
        """The filters, thresholds and weights as in the paper's Fig. 9: a uint8 picture.

        Under each filter stand the response that votes for a reflectance change, and its share of the vote.
        """
        from PIL import Image, ImageDraw

        stumps, filters = self.classifier(number("light_angle", light_angle), axis)
        side, gap = 85, 8
        sheet = Image.new("L", (gap + len(filters) * (side + gap), side + 56), 255)
        pen = ImageDraw.Draw(sheet)
        for k, (taps, threshold, share) in enumerate(
            zip(filters, stumps.thresholds, stumps.signed_shares, strict=True)
        ):
            left = gap + k * (side + gap)
            tones = (127.5 + 127 * taps / np.abs(taps).max()).astype(np.uint8)
            sheet.paste(Image.fromarray(tones).resize((side, side), Image.Resampling.NEAREST), (left, gap))
            caption = f"{'<' if share > 0 else '>'} {threshold:.3g}\n{abs(share):.1%}"
            pen.multiline_text((left + side / 2, side + 2 * gap), caption, 0, anchor="ma", align="center", font_size=13)
        return np.array(sheet)

    def to_fields(self) -> dict[str, Any]:
        return {
            "classifiers": [dataclasses.asdict(stumps) for stumps in self.classifiers],
            **_compatibility_fields(self.compatibility),
        }

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        if len(fields["classifiers"]) != len(LIGHT_ANGLES):
            raise ValueError(f"it needs {len(LIGHT_ANGLES)} classifiers")
        return cls(tuple(map(_stumps, fields["classifiers"])), _compatibility(fields))


@dataclass(frozen=True, eq=False)
class LogisticRetinex(Model):
    """The baseline of section 4.2.4: a reflectance change where `k1 * abs(derivative) + k2 > 0`."""

    kind = "logistic-retinex"
    k1: float
    k2: float
    compatibility: tuple[float, ...] = PUBLISHED_COMPATIBILITY

    def log_odds(self, gray: Array, light_angle: float, axis: int, threads: int) -> Array:
        return -(self.k1 * np.abs(np.diff(gray, axis=axis)) + self.k2)

    def to_fields(self) -> dict[str, Any]:
        return {"k1": self.k1, "k2": self.k2, **_compatibility_fields(self.compatibility)}

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        k1, k2 = (float(numbers(fields, name, (), -1e9, 1e9)) for name in ("k1", "k2"))
        return cls(k1, k2, _compatibility(fields))


def _compatibility_fields(compatibility: tuple[float, ...]) -> dict[str, Any]:
    """A fitted b is stored with the size of gradient that counted as 1. The published b belongs to no scale."""
    scale = {} if tuple(compatibility) == PUBLISHED_COMPATIBILITY else {"full_gradient": FULL_GRADIENT}
    return {"compatibility": compatibility, **scale}


def _compatibility(fields: Any) -> tuple[float, ...]:
    a, b, c = numbers(fields, "compatibility", (3,), -1e3, 1e3).tolist()
    if "full_gradient" in fields:
        return a, b * (FULL_GRADIENT / float(numbers(fields, "full_gradient", (), 1e-3, 1e3))), c
    # Older files hold a b that was fitted to gradients as they are.
    return PUBLISHED_COMPATIBILITY if (a, b, c) == PUBLISHED_COMPATIBILITY else (a, b * FULL_GRADIENT, c)


def _stumps(fields: Any) -> Stumps:
    features = numbers(fields, "features", (None,), 0, BANK_SIZE - 1, np.int64)
    signs = numbers(fields, "signs", features.shape, -1, 1, np.int64)
    if not signs.all():
        raise ValueError("signs must be -1 or 1")
    thresholds = numbers(fields, "thresholds", features.shape, -1e9, 1e9)
    return Stumps(features, thresholds, signs, numbers(fields, "weights", features.shape, 1e-300, 1e9))
