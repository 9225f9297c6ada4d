"""Scores shadow removal and pages on real photographs.

The measure is the mean CIELAB distance from a second photograph without the shadow, so lower is better.
"""

import cv2
import numpy as np
from scipy import ndimage

import fastintrinsic as fi

LOOSENESS = 0.02, 0.05  # how far a region reaches past its shadow, as a share of the longer side


def pairs(folder):
    for path in sorted(folder.glob("*.input.*")):
        yield fi.read_image(path), fi.read_image(path.with_name(path.name.replace("input", "reference"))).pixels


def loose_region(photo, reference, looseness):
    """Where the photograph is darker than its reference, without specks, and grown."""
    ours, theirs = (ndimage.gaussian_filter(pixels.mean(axis=2), 3) + 1e-3 for pixels in (photo, reference))
    deficit = np.log(theirs / ours)
    deficit -= np.percentile(deficit, 30)
    shadow = ndimage.binary_opening(deficit > max(0.1, 0.25 * np.percentile(deficit, 99)), iterations=3)
    return ndimage.distance_transform_edt(~shadow) < looseness * max(shadow.shape)


def close_and_divide(pixels):
    paper = cv2.morphologyEx(pixels, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (15, 15)))
    return pixels / (cv2.GaussianBlur(paper, (0, 0), 3) + 1e-3)


def shadow_results(photo, reference):
    yield "unchanged", photo.pixels
    for looseness in LOOSENESS:
        region = loose_region(photo.pixels, reference, looseness)
        yield f"`delight(region=)`, {looseness:.0%} loose", fi.delight(photo, region=region).pixels


def page_results(photo, reference):
    yield "unchanged", photo.pixels
    yield "close and divide", close_and_divide(photo.pixels)
    yield "`delight(page=True)`", fi.delight(photo, page=True).pixels


def scores(folder, results):
    found = {}
    for photo, reference in pairs(folder):
        for name, pixels in results(photo, reference):
            found.setdefault(name, []).append(fi.metrics.cielab_distance(pixels, reference))
    return {name: np.mean(distances) for name, distances in found.items()}
