"""Averaging a video's log shading over time, pixel by pixel."""

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_mask, mask_bytes
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, load_some, store_some, where
from fastintrinsic.kernels.runtime.threads import run_bands


def masked_gaps(past: Array, own: Array, matched: Array, threads: int) -> Array:
    """`weighted(past - own, matched)`."""
    sums = empty((len(own) + 1, *matched.shape))
    run_bands(_masked_gaps, matched.shape, threads, past, own, mask_bytes(matched), sums)
    return sums


def mix(
    own: Array,
    past: Array,
    gaps: tuple[Array, Array],
    still: Array,
    trust: Array,
    shares: tuple[float, float],
    shift: float,
    threads: int,
) -> Array:
    """A frame's `own` log shading, moved towards the past's. The result and `past` end with a count of frames.

    `gaps` are the broad part of `past - own`, and the rest of it but for the finest detail, which only `still` pixels
    keep. `shares` are the broad part's, and the most that the rest can get. That grows with the count of frames, which
    starts again where `trust` is under 0.95.
    """
    out = empty(past.shape)
    run_bands(
        _mix, (len(still), 2 * still.shape[1]), threads, own, past, *gaps, mask_bytes(still), trust, *shares, shift, out
    )
    return out


@kernel
def _masked_gaps(past: Array, own: Array, matched: Array, sums: Array, start: int, stop: int) -> None:
    width = own.shape[2]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            weight = load_mask(matched, y, x)
            store_some(sums, (len(own), y, x), width - x, weight)
            for plane in range(len(own)):
                at = plane, y, x
                store_some(
                    sums, at, width - x, (load_some(past, at, width - x) - load_some(own, at, width - x)) * weight
                )


@kernel
def _mix(
    own: Array,
    past: Array,
    broad: Array,
    near: Array,
    still: Array,
    trust: Array,
    keep: float,
    most: float,
    shift: float,
    out: Array,
    start: int,
    stop: int,
) -> None:
    width = own.shape[2]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            count, is_still = width - x, load_mask(still, y, x) > 0
            frames = where(load_some(trust, (y, x), count) > 0.95, load_some(past, (len(own), y, x), count), 0)
            store_some(out, (len(own), y, x), count, frames + 1)
            # An uncovered place's first estimate is dropped: it lay beside what had hidden it.
            share = min(1 - 1 / max(frames, 1), most)
            for plane in range(len(own)):
                at = plane, y, x
                value, wide = load_some(own, at, count), load_some(broad, at, count)
                detail = where(is_still, load_some(past, at, count) - value - wide, load_some(near, at, count))
                store_some(out, at, count, value + shift + wide * keep + detail * share)
