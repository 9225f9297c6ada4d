"""The shadow inside a loosely drawn region, found by comparing the region with its surroundings."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.edits.palette import likelihoods
from fastintrinsic.kernels.imaging.pyramid import blur, fill_outside, weighted
from fastintrinsic.kernels.imaging.resample import interpolate, shrink_planes
from fastintrinsic.kernels.solver.grid import derivatives
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.edits.outline import Outline
from fastintrinsic.pipeline.edits.planes import logarithm, nearest, reduced_shape, spread, without_ink
from fastintrinsic.pipeline.edits.steps import fitted, pyramid
from fastintrinsic.pipeline.shading import coarse_view

MOST_PIXELS = 40_000  # light and shade are told apart at this size, where texture has averaged out
OUTLINE_PIXELS = 140_000  # the outline is traced at this size, and then fitted to the picture
FAINTEST, CERTAIN = 0.04, 0.35  # log depths: of any shadow, and of one that counts however bold the pattern around it
SURROUNDINGS, PALETTE = 10, 200  # how far out colours are sampled, in those pixels, and how many
METHOD_SAY = 0.4  # of the method's shading, where a clear match of colours has 1
SIGNIFICANT = 3  # times the surroundings' median deviation, which makes two standard deviations
SMOOTHING, WIDE = 3, 16  # in pixels at that size: a blur that hides texture, and the half-width of a wide penumbra
ROOM = 5  # pixels at the working size
ITERATIONS = 12
PLAIN, INK = 0.1, 0.5  # log depths under the ground: of most pixels of a printed surface, and of its darkest


def cast_shadow(picture: WorkingImage, region: Array, log_shading: Array, threads: int) -> Array:
    """Three planes: the log of the share of the light that a shadow in `region` lets through."""
    inside = picture.inside
    region = _with_room(region & inside, inside)
    picture = _unprinted(picture, inside & ~region)
    logs = logarithm(picture.planes)
    stack = np.concatenate([picture.planes, log_shading.mean(axis=0)[None], [region, inside & ~region]], dtype="f4")
    small = shrink_planes(stack, reduced_shape(region.shape, MOST_PIXELS), threads)
    odds, depth = _find(logarithm(blur(small[:3], 0.6)), small[3], small[4] > 0.5, small[5] > 0.5)
    coarse, _, known = coarse_view(picture, logs[0], OUTLINE_PIXELS)
    levels = pyramid(logs, np.zeros_like(logs), known.shape, threads)
    region = (shrink_planes(stack[4:5], known.shape, threads)[0] > 0.5) & known
    umbra, outline = _outlined(odds, logarithm(coarse.mean(axis=0)), region, threads)
    if outline is None:
        return 0 * logs
    depths = _local_depths(levels[-1].paint, umbra, known, outline, depth)
    shadow = fitted(-depths.astype(np.float32) * outline.matte(umbra), levels, False, threads)
    return np.minimum(shadow, FAINTEST, out=shadow)


def _with_room(region: Array, inside: Array) -> Array:
    """The region, grown so that a shadow which it fits tightly has its whole edge in it."""
    if not region.any():
        return region
    grown = (nearest(region)[0] <= ROOM) & inside
    return grown if (inside & ~grown).any() else region


def _outlined(odds: Array, brightness: Array, region: Array, threads: int) -> tuple[Array, Outline | None]:
    """The umbra and its outline. In a wide penumbra the odds follow the texture, so there they are smoothed first."""

    def traced(plane: Array) -> tuple[Array, Outline | None]:
        umbra = (interpolate(plane, region.shape, threads)[0] > 0) & region
        return umbra, Outline.of(-umbra.astype(np.float32), brightness, region)

    umbra, outline = traced(blur(odds[None], SMOOTHING))
    if outline is not None and np.median(outline.widths[outline.ridge]) > WIDE * len(region) / len(odds):
        return umbra, outline
    return traced(odds[None])


def _unprinted(picture: WorkingImage, around: Array) -> WorkingImage:
    """The picture without its print, if the surroundings have some. Elsewhere a thin dark stroke may be a shadow."""
    if not around.any():
        return picture
    brightness = logarithm(picture.brightness)[None]
    usual, darkest = np.percentile((without_ink(brightness) - brightness)[0, around], [50, 98])
    return WorkingImage(without_ink(picture.planes), picture.mask) if usual < PLAIN and darkest > INK else picture


def _find(logs: Array, log_shading: Array, region: Array, around: Array) -> tuple[Array, Array]:
    """A plane that is positive in the shadow, and the shadow's log depth in each channel."""
    odds, depth = np.full(region.shape, -1, np.float32), np.zeros(3, np.float32)
    if not (region.any() and around.any()):
        return odds, depth
    planes = np.concatenate([logs, log_shading[None]])
    deficits = (spread(planes, around, 2) - planes)[:, region]
    shaded = _upper_class(deficits[:3].mean(axis=0))
    ring = around & (nearest(region)[0] <= SURROUNDINGS)
    palette = np.argwhere(ring if ring.any() else around)
    palette = palette[np.random.default_rng(0).permutation(len(palette))[:PALETTE]]
    samples = np.vstack([*np.nonzero(region), logs[:, region]]), np.vstack([palette.T, logs[:, *palette.T]])
    for _ in range(2):
        if not shaded.any() or (depth := np.median(deficits[:3, shaded], axis=1)).mean() < FAINTEST:
            return np.full_like(odds, -1), depth
        votes = _matches(*samples, depth)
        votes += METHOD_SAY * np.clip(2 * deficits[3] / depth.mean() - 0.7, -0.7, 1)
        odds = _agreed(votes, region, logs.mean(axis=0) / depth.mean())
        shaded = odds[region] > 0
    found = _stands_out(logs.mean(axis=0), (odds > 0) & region, around)
    return odds if found else np.full_like(odds, -1), depth


def _stands_out(brightness: Array, shaded: Array, around: Array) -> bool:
    """Whether `shaded` is darker than the texture around it would be by chance, pixel by pixel or in patches."""
    if not shaded.any():
        return False
    level = spread(brightness[None], around, SURROUNDINGS)[0]
    return any(
        np.median(deficit[shaded]) > min(SIGNIFICANT * np.median(np.abs(deficit[around])), CERTAIN)
        for deficit in (level - brightness, level - blur(brightness[None], SMOOTHING)[0])
    )


def _upper_class(values: Array) -> Array:
    """Ridler and Calvard's split of values into two classes."""
    upper = values >= values.mean()
    for _ in range(8):
        if upper.any() and not upper.all():
            upper = values >= (values[upper].mean() + values[~upper].mean()) / 2
    return upper


def _matches(samples: Array, palette: Array, depth: Array) -> Array:
    """1 where a colour is one of the palette's in shadow, -1 where it is one in the light, and 0 if it is neither.

    Both are columns of a row, a column and three log channels.
    """

    def likelihood(shade: float, shade_spread: float, color_spread: float) -> Array:
        def scaled(points: Array, lift: float) -> Array:
            logs = points[2:] + lift * depth[:, None]
            along = logs.mean(axis=0) / depth.mean()
            return np.vstack([points[:2], along / shade_spread, (logs - along * depth[:, None]) / color_spread])

        return likelihoods(scaled(samples, shade), scaled(palette, 0), SURROUNDINGS)

    lit, shaded = likelihood(0, 0.2, 0.1), likelihood(1, 0.3, 0.15)
    return (shaded - lit) / (shaded + lit + 0.01)


def _agreed(votes: Array, region: Array, shade: Array) -> Array:
    """The votes, shared between neighbours except across steps of `shade`, which is in units of the shadow's depth."""
    pull, anchor = np.ones(region.shape, np.float32), np.full(region.shape, -1, np.float32)
    pull[region], anchor[region] = 0.3 * np.abs(votes) + 1e-4, np.sign(votes)
    wy, wx = (1 / (1 + (change / 0.1) ** 2) for change in derivatives(shade))
    return solve_roughly(System(0 * wy, 0 * wx, wy, wx, pull=pull, anchor=anchor), 1, ITERATIONS)


def _local_depths(logs: Array, umbra: Array, inside: Array, outline: Outline, depth: Array) -> Array:
    """The step across the penumbra, carried inwards from the outline. Steps far from the usual one are paint's."""
    lit, dark = (side & inside & ~outline.band for side in (~umbra, umbra))
    if not (lit.any() and dark.any()):
        return np.broadcast_to(depth[:, None, None], logs.shape)
    steps = spread(logs, lit, 2) - spread(logs, dark, 2)
    usual = np.median(steps[:, outline.ridge], axis=1)[:, None, None]
    misfit = ((steps - usual) ** 2).mean(axis=0) / (0.05 + 0.2 * usual.mean()) ** 2
    sums = weighted(steps, outline.ridge / (1 + misfit) ** 2)
    coarse = shrink_planes(sums, reduced_shape(umbra.shape, 40 * 40), 1)
    return interpolate(blur(fill_outside(blur(coarse, 2)), 2), umbra.shape, 1)
