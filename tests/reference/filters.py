"""Filter responses and AdaBoost, written directly."""

import numpy as np
from scipy import ndimage


def responses(image, filters):
    return np.abs([ndimage.convolve(np.asarray(image, float), taps, mode="reflect") for taps in filters])


def votes(image, filters, thresholds, weights):
    return np.einsum("n,nyx->yx", weights, np.where(responses(image, filters) >= thresholds[:, None, None], 1, -1))


def adaboost(features, labels, rounds):
    """Tries every feature, threshold and sign. Gives (feature, threshold, sign, weight) for each round."""
    weights = np.full(len(labels), 1 / len(labels))
    stumps = []
    for _ in range(rounds):
        best = np.inf, None
        for feature, column in enumerate(features.T):
            values = np.unique(column).astype(float)
            for threshold in values[0], *(values[1:] + values[:-1]) / 2:
                for sign in 1, -1:
                    guesses = np.where(column >= threshold, sign, -sign)
                    if (error := weights[guesses != labels].sum()) < best[0] - 1e-12:
                        best = error, (feature, threshold, sign), guesses
        error = np.clip(best[0], 1e-10, 0.5 - 1e-10)
        stumps.append((*best[1], 0.5 * np.log((1 - error) / error)))
        if error <= 1e-10:
            break
        weights = weights * np.exp(-stumps[-1][3] * labels * best[2])
        weights /= weights.sum()
    return stumps
