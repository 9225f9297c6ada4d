"""The paper's whole pipeline, vectorised."""

import numpy as np
from scipy.special import expit

from tests.reference import filters, gbp, poisson
from tests.reference.planes import decode, encode


def color_changes(colors, axis):
    """From (H, W, 3) encoded colours."""
    first, second = np.delete(colors, -1, axis), np.delete(colors, 0, axis)
    lengths = np.linalg.norm(first, axis=2), np.linalg.norm(second, axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        sine = np.linalg.norm(np.cross(first, second), axis=2) / (lengths[0] * lengths[1])
        return sine > np.maximum(np.sin(0.01), np.sqrt(8 / 3) / 255 / np.minimum(*lengths))


def compatibilities(gray, axis, coefficients=(-1.2, 1.62, 2.3), by_likeness=False):
    a, b, c = coefficients
    padded = np.pad(gray, 1, "edge")
    at_pixels = (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2, (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2
    dy, dx = np.diff(gray, axis=0), np.diff(gray, axis=1)
    at_cells = (dy[:, 1:] + dy[:, :-1]) / 2, (dx[1:] + dx[:-1]) / 2
    betas = []
    for link in 0, 1:
        gradient = [np.delete(part, [0, -1], axis) for part in at_pixels] if link == axis else at_cells
        size = np.minimum(np.hypot(*gradient) / 0.4, 1)
        angle = np.arctan2(np.abs(gradient[link]), np.abs(gradient[1 - link])) / (np.pi / 2)
        beta = np.where(size < 0.05, 0.5, expit(a * angle + b * size + c))
        if by_likeness:
            p, q = (np.delete((dy, dx)[axis], end, link).astype(float) for end in (-1, 0))
            beta = 0.5 + (beta - 0.5) * np.maximum(2 * p * q / (p * p + q * q + 1e-12), 0) ** 16
        betas.append(beta)
    return betas


def fields(linear, classifiers, as_published=False):
    """For each axis: log-odds, beta_y and beta_x. A classifier is (filters, thresholds, signed shares)."""
    gray, colors = encode(linear.mean(axis=2)), encode(linear)
    for axis, classifier in enumerate(classifiers):
        vote = np.delete(filters.votes(gray, *classifier), -1, axis)
        log_odds = 2 * vote + np.log(1 / 9) * color_changes(colors, axis)
        if not as_published:
            log_odds = np.where(log_odds >= 0, log_odds + 0.03, log_odds / 8)
        yield log_odds, *compatibilities(gray, axis, by_likeness=not as_published)


def decompose(codes, classifiers, iterations=200, dtype=np.float64, as_published=False):
    """From an 8-bit photograph to reflectance and shading."""
    image = decode(codes / 255)
    linear = image / np.percentile(image.max(axis=2), 99)
    labels = [gbp.propagate(*field, iterations, dtype) >= 0.5 for field in fields(linear, classifiers, as_published)]
    light = np.log(linear.mean(axis=2) + 1e-3)
    shading = np.exp(poisson.integrate_rectangle(*(np.diff(light, axis=axis) * labels[axis] for axis in (0, 1))))
    shading *= np.percentile(image.max(axis=2) / shading, 99) / 0.9
    shading = np.maximum(shading, image.max(axis=2))[..., None]
    return image / shading, shading * np.ones(3)
