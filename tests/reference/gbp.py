"""Parent-to-child generalized belief propagation (every message at once, damped by a half), and exact marginals."""

import itertools

import numpy as np


def propagate(log_odds, beta_y, beta_x, iterations=200, dtype=np.float64):
    """Messages are odds against the all-zero state: one number to a node, three (10, 01, 11) to an edge."""
    height, width = np.shape(log_odds)
    odds = np.exp(log_odds).astype(dtype)
    unequal_y, unequal_x = ((1 - beta_y) / beta_y).astype(dtype), ((1 - beta_x) / beta_x).astype(dtype)
    psi_y = np.stack([unequal_y, unequal_y, np.ones_like(unequal_y)])
    psi_x = np.stack([unequal_x, unequal_x, np.ones_like(unequal_x)])
    north, south, west, east = np.ones((4, height, width), dtype)  # into each node, from that side
    above, below = np.ones((2, 3, height, width - 1), dtype)  # into each horizontal edge
    left, right = np.ones((2, 3, height - 1, width), dtype)  # into each vertical edge
    a, b, c, d = np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, :-1], np.s_[1:, 1:]

    for _ in range(iterations):
        across, down = psi_x * above * below, psi_y * left * right
        upright, sideways = odds * north * south, odds * west * east
        new_west, new_east = _along(across, (upright * west)[:, :-1], (upright * east)[:, 1:])
        new_north, new_south = _along(down, (sideways * north)[:-1], (sideways * south)[1:])
        at_a, at_b = odds[a] * north[a] * west[a], odds[b] * north[b] * east[b]
        at_c, at_d = odds[c] * south[c] * west[c], odds[d] * south[d] * east[d]
        top, bottom = (psi_x * above)[:, :-1], (psi_x * below)[:, 1:]
        near, far = (psi_y * left)[:, :, :-1], (psi_y * right)[:, :, 1:]
        flip = [1, 0, 2]
        to_top = _round(near, far, bottom, at_c, at_d, new_south[:, :-1], new_south[:, 1:])
        to_bottom = _round(near[flip], far[flip], top, at_a, at_b, new_north[:, :-1], new_north[:, 1:])
        to_near = _round(top, bottom, far, at_b, at_d, new_east[:-1], new_east[1:])
        to_far = _round(top[flip], bottom[flip], near, at_a, at_c, new_west[:-1], new_west[1:])
        for old, new in (
            (west[:, 1:], new_west),
            (east[:, :-1], new_east),
            (north[1:], new_north),
            (south[:-1], new_south),
            (below[:, :-1], to_top),
            (above[:, 1:], to_bottom),
            (right[:, :, :-1], to_near),
            (left[:, :, 1:], to_far),
        ):
            np.sqrt(old * new, out=old)
    belief = odds * north * south * west * east
    return belief / (1 + belief)


def _along(edge, first, second):
    """An edge's messages to its second and its first node."""
    return (edge[1] + edge[2] * first) / (1 + edge[0] * first), (edge[0] + edge[2] * second) / (1 + edge[1] * second)


def _round(first_side, second_side, opposite, first_far, second_far, into_first, into_second):
    """A square's message to one edge: sum out the two far corners, divide by the sides' own messages."""

    def corner(side, far):
        return (1, side[1] * far), (side[0], side[2] * far)

    def summed(k, m):
        return k[0] * (m[0] + opposite[1] * m[1]) + k[1] * (opposite[0] * m[0] + opposite[2] * m[1])

    k, m = corner(first_side, first_far), corner(second_side, second_far)
    none = summed(k[0], m[0])
    return np.stack(
        [
            summed(k[1], m[0]) / (none * into_first),
            summed(k[0], m[1]) / (none * into_second),
            summed(k[1], m[1]) / (none * into_first * into_second),
        ]
    )


def exact_marginals(log_odds, beta_y, beta_x):
    """The forward-backward algorithm, with a whole row's labels as one state."""
    height, width = log_odds.shape
    if width > height:
        return exact_marginals(log_odds.T, beta_x.T, beta_y.T).T
    labels = np.array(list(itertools.product([0, 1], repeat=width)))
    rows = [
        np.exp(labels @ own) * np.where(np.diff(labels), 1 - beta, beta).prod(axis=1)
        for own, beta in zip(log_odds, beta_x, strict=True)
    ]

    def arriving(rows, links):
        messages = [np.ones(len(labels))]
        for row, betas in zip(rows[:-1], links, strict=True):
            message = (messages[-1] * row).reshape([2] * width)
            for x, beta in enumerate(betas):
                message = beta * message + (1 - beta) * np.flip(message, x)
            messages.append(message.ravel() / message.sum())
        return np.array(messages)

    beliefs = arriving(rows, beta_y) * rows * arriving(rows[::-1], beta_y[::-1])[::-1]
    return beliefs @ labels / beliefs.sum(axis=1, keepdims=True)
