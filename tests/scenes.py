"""Small scenes with known layers, drawn independently of the training generator."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

import fastintrinsic as fi


def smooth(field, sigma):
    return ndimage.gaussian_filter(field.astype(float), sigma, axes=(0, 1))


def noise(shape, grain, seed=0):
    """Tileable, with unit variance."""
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), grain, mode="wrap")
    return field / field.std()


def lit(height, angle=90, ambient=0.15):
    """Matte shading of a height field."""
    down, right = np.gradient(height)
    facing = down * np.sin(np.radians(angle)) - right * np.cos(np.radians(angle))
    return ambient + np.maximum(facing + 1, 0) / np.sqrt(2 * (1 + down**2 + right**2))


def folds(shape=(192, 192), seed=0):
    return lit(7 * noise(shape, 9, seed))


def shadow(shape=(192, 192), softness=1.5):
    """1 in the sun, 0 in one broad cast shadow that covers the lower left."""
    y, x = np.indices(shape)
    return smooth(x / shape[1] - 0.7 * y / shape[0] > 0.15, softness)


def text(shape, size, stroke=0):
    """How much of each pixel is inked."""
    sheet = Image.new("L", shape[::-1])
    pen = ImageDraw.Draw(sheet)
    for row, top in enumerate(range(4, shape[0] - size, size * 3 // 2)):
        words = ("Sphinx of black quartz, judge my vow. " * 20)[5 * row :]
        pen.text((4, top), words, 255, ImageFont.load_default(size), stroke_width=stroke, stroke_fill=255)
    return np.asarray(sheet) / 255


def paint(cover, ink, ground):
    return np.array(ground) + cover[..., None] * np.subtract(ink, ground)


def patches(shape=(192, 192), seed=1):
    """Flat areas of four colours."""
    colors = np.array([[0.8, 0.75, 0.7], [0.6, 0.1, 0.08], [0.1, 0.3, 0.6], [0.15, 0.45, 0.12]])
    return smooth(colors[np.argmax([noise(shape, 12, seed + 10 * k) for k in range(4)], axis=0)], 0.6)


def mottled(shape=(192, 192), seed=2):
    """A tileable natural texture."""
    grain = np.dstack([noise(shape, 1, seed + k) for k in range(4)])
    return np.array([0.4, 0.28, 0.16]) * np.exp(0.2 * grain[..., 3:] * [0.8, 1, 1.2] + 0.04 * grain[..., :3])


def photo(reflectance=None, shading=None):
    """An 8-bit photograph, by default of coloured patches on folded cloth."""
    reflectance = patches() if reflectance is None else reflectance
    shading = folds(reflectance.shape[:2]) if shading is None else shading
    return fi.to_srgb(reflectance * np.atleast_3d(shading))


def log_gray(layer):
    return np.log(np.atleast_3d(layer).mean(axis=2) + 1e-6)


def share(layer, pattern):
    """How much of a pattern's log contrast a layer holds: the slope of its fine detail on the pattern's."""
    detail, wanted = (field - smooth(field, 12) for field in (log_gray(layer), log_gray(pattern)))
    return (detail * wanted).sum() / (wanted * wanted).sum()


def spread(layer, truth):
    """The standard deviation of the log ratio."""
    return (log_gray(layer) - log_gray(truth)).std()


def scaled_error(layer, truth):
    return 1 - (layer * truth).sum() ** 2 / ((layer * layer).sum() * (truth * truth).sum())


def classifiers(light_angle=90):
    """The shipped grey-scale classifiers, as the twin of the paper's pipeline takes them."""
    pairs = (fi.shipped_model("tappen").classifier(light_angle, axis) for axis in (0, 1))
    return [(filters, stumps.thresholds, stumps.signed_shares) for stumps, filters in pairs]


def bricks(shape=(192, 192), lean=0.1):
    """Courses that run downwards, with pale mortar."""
    y, x = np.indices(shape)
    course, across = np.divmod(x - lean * y, 22)
    brick, along = np.divmod(y + lean * x + 30 * course, 60)
    clay = np.exp(0.05 * np.sin(7 * course + 3 * brick) + 0.03 * noise(shape, 1))[..., None] * [0.3, 0.14, 0.09]
    return smooth(np.where(((across < 3) | (along < 3))[..., None], [0.7, 0.6, 0.5], clay), 0.6)


def color_step(first, second):
    """The largest log ratio of two sets of pixels' mean colours."""
    return np.abs(np.log(first.reshape(-1, 3).mean(axis=0) / second.reshape(-1, 3).mean(axis=0))).max()
