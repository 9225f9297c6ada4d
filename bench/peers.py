"""What a competent user would write with other libraries."""

import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pyamg
import scipy.fft

from tests.reference import planes, poisson

PATIENCE = 40  # seconds


def filter2d(image, filters):
    out = np.empty((len(filters), *image.shape), np.float32)
    for taps, response in zip(filters.astype(np.float32), out, strict=True):
        np.abs(cv2.filter2D(image, -1, taps[::-1, ::-1].copy(), response, borderType=cv2.BORDER_REFLECT), out=response)
    return out


def factors(filters):
    split = [np.linalg.svd(taps[::-1, ::-1]) for taps in filters]
    return [
        [(np.float32(v[k]), np.float32(u[:, k] * s[k])) for k in np.flatnonzero(s > 1e-6 * s[0])] for u, s, v in split
    ]


def sep_filter2d(image, terms):
    out = np.empty((len(terms), *image.shape), np.float32)
    for (first, *rest), response in zip(terms, out, strict=True):
        cv2.sepFilter2D(image, -1, *first, response, borderType=cv2.BORDER_REFLECT)
        for term in rest:
            response += cv2.sepFilter2D(image, -1, *term, borderType=cv2.BORDER_REFLECT)
        np.abs(response, out=response)
    return out


def spectra(filters, shape):
    size = [scipy.fft.next_fast_len(n + 16, real=True) for n in shape]
    return size, scipy.fft.rfft2(filters.astype(np.float32), size, workers=-1)


def shared_fft(image, size, filters):
    spectrum = scipy.fft.rfft2(np.pad(image, 8, "symmetric"), size, workers=-1)
    out = np.empty((len(filters), *image.shape), np.float32)
    for taps, response in zip(filters, out, strict=True):
        full = scipy.fft.irfft2(spectrum * taps, size, workers=-1, overwrite_x=True)
        np.abs(full[16 : 16 + image.shape[0], 16 : 16 + image.shape[1]], out=response)
    return out


def amg(dy, dx, mask=None, weights=None, tolerance=1e-5, start=None, callback=None):
    """Classical algebraic multigrid with conjugate gradients, assembly included. One pixel is pinned."""
    matrix, targets, weight, mask = poisson.equations(dy, dx, mask, weights)
    laplacian, source = poisson.normal_equations(matrix, targets, weight)
    laplacian[0, 0] += 1
    guess = None if start is None else start[mask]
    x = pyamg.ruge_stuben_solver(laplacian).solve(
        source, guess, tolerance, 1000 if callback else 100, accel="cg", callback=callback
    )
    out = np.zeros(mask.shape)
    out[mask] = x - x.mean()
    return out


def amg_seconds(exact, dy, dx, mask=None, weights=None):
    """How long `amg` takes to come within 1e-3 of `exact`, checks aside, or PATIENCE if it takes longer."""
    wanted = exact.ravel() if mask is None else exact[mask]
    start, checking = time.perf_counter(), 0.0

    def check(x):
        nonlocal checking
        now = time.perf_counter()
        if (x - wanted).std() < 1e-3 * exact.std() or now - start - checking > PATIENCE:
            raise StopIteration(now - start - checking)
        checking += time.perf_counter() - now

    try:
        amg(dy, dx, mask, weights, 1e-14, callback=check)
    except StopIteration as reached:
        return reached.value
    raise RuntimeError("PyAMG did not get there")


def color_retinex(image, mask=None, reweightings=0):
    """From linear pixels of 0 to 255."""
    targets = planes.retinex_paint(image, 3, 1.0, 0.075)
    x = amg(*targets, mask)
    for _ in range(reweightings):
        weights = [1 / np.maximum(np.abs(np.diff(x, axis=axis) - targets[axis]), 1e-4) for axis in (0, 1)]
        x = amg(*targets, mask, weights, start=x)
    return np.maximum(image, 3).mean(axis=2) / np.exp(x), np.exp(x)


def cosine_transform(dy, dx):
    """In the input's precision and on all cores, as ours is."""
    divergence = np.zeros((len(dx), dy.shape[1]), dy.dtype)
    divergence[:-1] -= dy
    divergence[1:] += dy
    divergence[:, :-1] -= dx
    divergence[:, 1:] += dx
    rows, columns = ((2 - 2 * np.cos(np.pi * np.arange(n) / n)).astype(dy.dtype) for n in divergence.shape)
    eigenvalues = rows[:, None] + columns
    eigenvalues[0, 0] = np.inf
    spectrum = scipy.fft.dctn(divergence, workers=-1, overwrite_x=True) / eigenvalues
    return scipy.fft.idctn(spectrum, workers=-1, overwrite_x=True)


def weiss(frames):
    """From float32 frames. The two axes' medians are taken side by side."""
    logs = np.log(np.maximum(np.mean(frames, axis=3), 3))
    with ThreadPoolExecutor(2) as pool:
        medians = pool.map(lambda axis: np.median(np.diff(logs, axis=axis), axis=0), (1, 2))
        reflectance = np.exp(cosine_transform(*medians))
    return reflectance, [frame / reflectance[..., None] for frame in frames]


def high_pass(image, sigma):
    """What artists do to de-light a texture: divide by a blur."""
    return (
        image / (cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REFLECT) + 1e-6) * image.mean(axis=(0, 1))
    )


def read_linear(path):
    return cv2.LUT(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB), planes.decode(np.arange(256) / 255).astype(np.float32))


def write_png(path, linear):
    cv2.imwrite(str(path), (planes.encode(linear.clip(0, 1)) * 65535 + 0.5).astype(np.uint16)[..., ::-1])
