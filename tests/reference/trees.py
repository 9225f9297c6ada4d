"""Oblivious trees, grown by trying every test."""

import numpy as np


def leaf_of(codes, features, thresholds):
    return sum(
        (codes[f] > t).astype(int) << level for level, (f, t) in enumerate(zip(features, thresholds, strict=True))
    )


def scores(codes, features, thresholds, leaves):
    return sum(
        table.astype(int)[leaf_of(codes, *tests)] for *tests, table in zip(features, thresholds, leaves, strict=True)
    )


def grow(codes, slopes, depth, ridge):
    """The tests, and the Newton step in each leaf."""

    def sums(tests):
        leaf = leaf_of(codes, *zip(*tests, strict=True))
        gradient, curvature = (np.bincount(leaf, column, 2 ** len(tests)) for column in slopes.T)
        return gradient, curvature + ridge

    def gain(tests):
        gradient, curvature = sums(tests)
        return (gradient**2 / curvature).sum()

    tests = []
    for _ in range(depth):
        tests.append(
            max(((f, t) for f in range(len(codes)) for t in np.unique(codes[f])), key=lambda test: gain([*tests, test]))
        )
    return tests, -np.divide(*sums(tests))
