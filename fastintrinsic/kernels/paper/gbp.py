"""Generalized belief propagation on the 2x2 clusters of a binary grid.

The regions are the squares, their edges and the nodes (Yedidia, Freeman and Weiss's Kikuchi
approximation). Parent-to-child messages have a free gauge, which drifts and needs damping. This kernel
keeps the same fixed points but stores gauge-free quantities, all as odds:

    belief      of each node
    cavity      of an edge at each of its ends: the edge belief's odds there, over the node's belief
    coupling    of an edge as each of its two squares sees it: its own, times the other square's message
    loop        of a square at each corner: what going round the square adds to its two edges' messages

A square's update sums its sixteen states exactly, then sets its edges and nodes to those marginals.

A strongly coupled field has several fixed points. If its evidence is all there before the squares have
learnt how tightly they are bound, the first rows count theirs many times over and decide for the rest.
So the first sweep sees the couplings alone, and the evidence comes in by equal steps. Rows go down and up
in strips, the even strips and then the odd ones, so that no sweep carries one row's opinion far. Damping
these updates, or sweeping one way only, makes them drift off the accurate fixed point.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, number, real_array, whole_number
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import (
    LANES,
    Vector,
    any_lane,
    every,
    load,
    load_some,
    store,
    whole_vectors,
    zeros,
)
from fastintrinsic.kernels.runtime.team import Seat, finish_step, next_task, run_team
from fastintrinsic.kernels.runtime.threads import bands, run_bands, thread_count

DEFAULT_TOLERANCE = 1e-3
ANNEALING_SWEEPS = 4
STRIP = 3  # rows
CACHED_NODES, ROUND = 1 << 18, 6  # a larger field outgrows the cache, and takes this many half sweeps at a time
# Planes of the state. An edge is stored at its upper or left node, a square at its upper left one.
BELIEF, ACROSS, DOWN, LEFT_END, RIGHT_END, TOP_END, BOTTOM_END = range(7)
FOR_BELOW, FOR_ABOVE, FOR_RIGHT, FOR_LEFT, LOOP_A, LOOP_B, LOOP_C, LOOP_D = range(7, 15)
EVIDENCE_STEP = 15  # the factor by which a node's odds grow in each sweep of the annealing
PLANES = 16


def propagate(
    log_odds: ArrayLike,
    beta_y: ArrayLike,
    beta_x: ArrayLike,
    *,
    max_iterations: int = 200,
    tolerance: float = DEFAULT_TOLERANCE,
    threads: int | None = None,
) -> Array:
    """P(label = 1) at each node of the paper's random field (section 5), as (H, W) float32.

    `log_odds` is each node's own log P(1) / P(0). `beta_y` (H - 1, W) and `beta_x` (H, W - 1) are
    equation 15's compatibilities, from 0 to 1; 0.5 leaves two nodes independent. The first few
    sweeps bring the evidence in by steps. After them a patch of the grid rests while no probability in or
    beside it moves by more than `tolerance` in a sweep, and the run ends when all rest or after
    `max_iterations` sweeps. With `tolerance=0` no linked node ever rests.
    """
    log_odds = real_array("log_odds", log_odds, (None, None))
    height, width = log_odds.shape
    if log_odds.size == 0:
        raise ValueError("log_odds is empty")
    beta_y = real_array("beta_y", beta_y, (height - 1, width))
    beta_x = real_array("beta_x", beta_x, (height, width - 1))
    lowest = min(beta_y.min(initial=0.5), beta_x.min(initial=0.5))
    highest = max(beta_y.max(initial=0.5), beta_x.max(initial=0.5))
    if lowest < 0 or highest > 1:
        raise ValueError("beta_y and beta_x must lie between 0 and 1")
    sweeps = whole_number("max_iterations", max_iterations, 0)
    tolerance = number("tolerance", tolerance, 0)
    threads = thread_count(threads)

    # A square multiplies four nodes' odds, so strong evidence needs float64's range. Rounding errors
    # add up from sweep to sweep, so long runs need its precision.
    mild = np.abs(log_odds).max() <= 6 and lowest >= 0.49 and highest <= 0.99 and sweeps <= 1000
    dtype = np.float32 if mild else np.float64
    annealing = min(ANNEALING_SWEEPS, sweeps // 2)
    step = np.exp(np.divide(np.clip(log_odds, -80, 80), max(annealing, 1), dtype=dtype))
    # Even and odd columns lie apart, so that squares with no common node fill a vector. Loose nodes pad
    # the grid below and to the right, which makes a chain a row of squares.
    half = whole_vectors((width + 1) // 2) + LANES
    state = empty((height + 1, PLANES, 2, half), dtype)
    betas = beta_y.astype(dtype, copy=False), beta_x.astype(dtype, copy=False)
    linked = np.zeros((height + 2, half // LANES + 1), np.uint8)
    run_bands(_start, (height + 1, width), threads, state, (step, *betas))
    run_bands(_find_links, (height, width), threads, state, linked)
    if not annealing:
        state[:, BELIEF] = state[:, EVIDENCE_STEP]

    at_once = ROUND if log_odds.size > CACHED_NODES else 1
    # A band must be tall enough that the seams at its two ends never meet.
    rows = np.array(bands(height, width, max(1 << 14, 2 * at_once * STRIP * width)))
    strips = -(-rows // STRIP)
    flags = linked, linked.copy()
    last_move = np.full((len(strips), LANES), -1)  # a cache line for each band
    limit = dtype(tolerance if tolerance else -1)
    run_team(_run, min(threads, len(strips)), state, strips, flags, last_move, (annealing, sweeps, at_once), limit)

    belief = np.empty((height, width), dtype)
    for parity in 0, 1:
        belief[:, parity::2] = state[:height, BELIEF, parity, : (width + 1 - parity) // 2]
    return (belief / (1 + belief)).astype(np.float32, copy=False)


@helper
def _disagreement(beta: Vector) -> Vector:
    """The weight of unequal labels against equal ones."""
    beta = min(max(beta, 1e-6), 1 - 1e-6)
    return (1 - beta) / beta


@kernel
def _start(state: Array, sources: tuple[Array, Array, Array], start: int, stop: int) -> None:
    """Fill rows of the state as uniform messages would, with no evidence yet, from its steps and the two betas."""
    half = state.shape[3]
    for y in range(start, stop):
        row = state[y]
        for j in range(0, row.size, LANES):
            store(row, j, zeros(np.float32) + 1)
        for k, plane in enumerate((EVIDENCE_STEP, TOP_END, LEFT_END)):
            source = sources[k]
            width = source.shape[1] if y < len(source) else 0
            for x in range(0, width, LANES):
                value = load_some(source, (y, x), width - x)
                value = _disagreement(value) if k else value
                store(row, (plane, 0, x >> 1), every(value, 2, 0))
                store(row, (plane, 1, x >> 1), every(value, 2, 1))
            for x in range(width, width + -width % LANES):
                row[plane, x & 1, x >> 1] = 1
        for j in range(0, 2 * half, LANES):
            for end, own, first in (LEFT_END, ACROSS, FOR_BELOW), (TOP_END, DOWN, FOR_RIGHT):
                unequal = load(row, (end, 0, j))
                coupling = 1 / (unequal * unequal)
                store(row, (end + 1, 0, j), unequal)
                store(row, (own, 0, j), coupling)
                store(row, (first, 0, j), coupling)
                store(row, (first + 1, 0, j), coupling)


@kernel
def _find_links(state: Array, linked: Array, start: int, stop: int) -> None:
    """Set a bit for each parity of each vector of squares that has a link. The others could change nothing."""
    for y in range(start, stop):
        for parity in range(2):
            for chunk in range(state.shape[3] // LANES - 1):
                j = chunk * LANES
                top, bottom = load(state, (y, ACROSS, parity, j)), load(state, (y + 1, ACROSS, parity, j))
                left, right = load(state, (y, DOWN, parity, j)), load(state, (y, DOWN, 1 - parity, j + parity))
                if any_lane(abs(top - 1) + abs(bottom - 1) + abs(left - 1) + abs(right - 1) > 0):
                    linked[y + 1, chunk + 1] |= 1 << parity


@helper
def _edge(none: Vector, first: Vector, second: Vector, both: Vector, seen: Vector, cap: float) -> tuple[Vector, ...]:
    """From an edge's four marginals: its odds at each end, and the square's message to its coupling."""
    scale = 1 / none
    at_first, at_second = first * scale, second * scale
    message = both / (first * at_second * seen)
    if any_lane((message > cap) | (message < 1 / cap)):
        # With strong links and no evidence, loops reinforce each other without end. Hold the message, and
        # keep the odds of both labels 1 against both 0.
        held = min(max(message, 1 / cap), cap)
        excess = math.sqrt(message / held)
        return at_first * excess, at_second * excess, held
    return at_first, at_second, message


@helper
def _update(state: Array, a: int, b: int, row: int, plane: int, tolerance: float) -> bool:
    """Update a vector of squares, with corners a, b above c, d. Returns whether any node moved."""
    c, d = a + row, b + row
    cap = 1e5 if state.itemsize == 4 else 1e14
    old_a, old_b, old_c, old_d = load(state, a), load(state, b), load(state, c), load(state, d)
    left_end, right_end, top_end, bottom_end = LEFT_END * plane, RIGHT_END * plane, TOP_END * plane, BOTTOM_END * plane
    in_a = old_a * load(state, a + LOOP_A * plane) * (load(state, a + left_end) * load(state, a + top_end))
    in_b = old_b * load(state, a + LOOP_B * plane) * (load(state, a + right_end) * load(state, b + top_end))
    in_c = old_c * load(state, a + LOOP_C * plane) * (load(state, c + left_end) * load(state, a + bottom_end))
    in_d = old_d * load(state, a + LOOP_D * plane) * (load(state, c + right_end) * load(state, b + bottom_end))
    top, bottom = load(state, a + FOR_BELOW * plane), load(state, c + FOR_ABOVE * plane)
    left, right = load(state, a + FOR_RIGHT * plane), load(state, b + FOR_LEFT * plane)

    # The weight of each state, named for the corners that are 1 in it.
    ab, cd, ac, bd = in_a * top * in_b, in_c * bottom * in_d, in_a * left * in_c, in_b * right * in_d
    ad, bc = in_a * in_d, in_b * in_c
    abc, abd = ab * (left * in_c), ab * (right * in_d)
    acd, bcd = cd * (left * in_a), cd * (right * in_b)
    abcd = (ab * left) * (cd * right)

    top_0, top_a, top_b, top_ab = (
        1 + in_c + in_d + cd,
        in_a + ac + ad + acd,
        in_b + bc + bd + bcd,
        ab + abc + abd + abcd,
    )
    low_0, low_c, low_d, low_cd = (
        1 + in_a + in_b + ab,
        in_c + ac + bc + abc,
        in_d + ad + bd + abd,
        cd + acd + bcd + abcd,
    )
    new_a, new_b = (top_a + top_ab) / (top_0 + top_b), (top_b + top_ab) / (top_0 + top_a)
    new_c, new_d = (low_c + low_cd) / (low_0 + low_d), (low_d + low_cd) / (low_0 + low_c)
    a_top, b_top, to_top = _edge(top_0, top_a, top_b, top_ab, top, cap)
    c_low, d_low, to_low = _edge(low_0, low_c, low_d, low_cd, bottom, cap)
    a_left, c_left, to_left = _edge(
        1 + in_b + in_d + bd, in_a + ab + ad + abd, in_c + bc + cd + bcd, ac + abc + acd + abcd, left, cap
    )
    b_right, d_right, to_right = _edge(
        1 + in_a + in_c + ac, in_b + ab + bc + abc, in_d + ad + cd + acd, bd + abd + bcd + abcd, right, cap
    )
    store(state, a + FOR_ABOVE * plane, to_top * load(state, a + ACROSS * plane))
    store(state, c + FOR_BELOW * plane, to_low * load(state, c + ACROSS * plane))
    store(state, a + FOR_LEFT * plane, to_left * load(state, a + DOWN * plane))
    store(state, b + FOR_RIGHT * plane, to_right * load(state, b + DOWN * plane))
    _set_corner(state, a, a + left_end, a + top_end, a + LOOP_A * plane, in_a, new_a, a_top, a_left)
    _set_corner(state, b, a + right_end, b + top_end, a + LOOP_B * plane, in_b, new_b, b_top, b_right)
    _set_corner(state, c, c + left_end, a + bottom_end, a + LOOP_C * plane, in_c, new_c, c_low, c_left)
    _set_corner(state, d, c + right_end, b + bottom_end, a + LOOP_D * plane, in_d, new_d, d_low, d_right)
    moved = _moved(old_a, new_a, tolerance) | _moved(old_b, new_b, tolerance)
    return any_lane(moved | _moved(old_c, new_c, tolerance) | _moved(old_d, new_d, tolerance))


@helper
def _set_corner(
    state: Array,
    node: int,
    across: int,
    down: int,
    loop: int,
    given: Vector,
    belief: Vector,
    first: Vector,
    second: Vector,
) -> None:
    scale = 1 / belief
    store(state, node, belief)
    store(state, across, first * scale)
    store(state, down, second * scale)
    store(state, loop, given / (first * scale * second))


@helper
def _moved(old: Vector, new: Vector, tolerance: float) -> Vector:
    """Whether the probabilities behind two odds differ by more than `tolerance`."""
    return abs(new - old) > (1 + old) * (1 + new) * tolerance


@helper
def _sweep_row(state: Array, linked: Array, awake: Array, y: int, tolerance: float) -> bool:
    """Update the squares of a row that are awake: a bit for each parity of each vector. True if any moved."""
    half = state.shape[3]
    row = PLANES * 2 * half
    moved = False
    for parity in range(2):
        for chunk in range(half // LANES - 1):
            if (linked[y + 1, chunk + 1] & awake[y + 1, chunk + 1]) >> parity & 1:
                awake[y + 1, chunk + 1] &= 2 - parity
                a = y * row + parity * half + chunk * LANES
                if _update(state, a, a + (1 - half if parity else half), row, 2 * half, tolerance):
                    moved = True
                    for near in range(y, y + 3):
                        awake[near, chunk + 1] = 3
                        awake[near, chunk + 2 * parity] |= 2 - parity
    return moved


@helper
def _add_evidence(state: Array, start: int, stop: int) -> None:
    """Everything else is stored relative to the nodes' beliefs, so they alone take a step."""
    for y in range(start, stop):
        for j in range(0, 2 * state.shape[3], LANES):
            store(state, (y, BELIEF, 0, j), load(state, (y, BELIEF, 0, j)) * load(state, (y, EVIDENCE_STEP, 0, j)))


@helper
def _reach(strips: Array, band: int, seam: int, taken: int) -> tuple[int, int]:
    """The strips that are ready after `taken` half sweeps of a round. A band shrinks, and the seam above it grows."""
    first, last = strips[band, 0], strips[band, 1]
    above, below = taken * (band > 0), taken * (band < len(strips) - 1)
    return (first - above, first + above) if seam else (first + above, last - below)


@kernel
def _run(
    seat: Seat,
    state: Array,
    strips: Array,
    flags: tuple[Array, Array],
    last_move: Array,
    schedule: tuple[int, int, int],
    tolerance: float,
) -> None:
    """Sweep until nothing moves. Threads share out bands of `strips`, whose cuts change no result.

    A strip depends only on its two neighbours. So each band takes a round of half sweeps as far as it can alone, while
    it is in the cache, and then the seams between the bands catch up.
    """
    (linked, awake), (annealing, sweeps, at_once) = flags, schedule
    stage = 0
    for begun in range(0, 2 * sweeps, at_once):
        ended = min(begun + at_once, 2 * sweeps)
        for seam in range(min(at_once, 2)):
            done = turn = 0
            while True:
                band, turn = next_task(seat, stage, len(strips), turn)
                if band < 0:
                    break
                moved = last_move[band, 0]
                for half_sweep in range(begun, ended):
                    sweep = half_sweep // 2
                    first, last = _reach(strips, band, seam, half_sweep - begun)
                    for start in range((first + ((first + half_sweep) & 1)) * STRIP, last * STRIP, 2 * STRIP):
                        stop = min(start + STRIP, len(state) - 1)
                        if 0 < sweep <= annealing:
                            _add_evidence(state, start, stop)
                        for step in range(stop - start):
                            y = stop - 1 - step if sweep & 1 else start + step
                            if _sweep_row(state, linked, awake, y, -1 if sweep <= annealing else tolerance):
                                moved = max(moved, sweep)
                last_move[band, 0] = moved
                done += 1
            stage += 1
            finish_step(seat, done, stage * len(strips))
        latest = -1
        for band in range(len(strips)):
            latest = max(latest, last_move[band, 0])
        if latest < ended // 2 - 1 and ended // 2 > annealing:
            return
