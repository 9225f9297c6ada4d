"""One composed scene, for the demo."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fastintrinsic.checks import Array

SIZE = 480
BALLS = [(150, 130, 85, (0.75, 0.1, 0.06)), (120, 345, 62, (0.08, 0.3, 0.7)), (265, 290, 48, (0.85, 0.6, 0.05))]
LIGHT = np.array([-0.55, -0.45, 0.7])  # down, right, and towards the camera


def showcase() -> Array:
    """Striped balls on a rippled, printed cloth, lit from the upper left, as linear pixels."""
    y, x = np.mgrid[:SIZE, :SIZE].astype(float)
    height = 5 * np.sin((x + 0.6 * y + 16 * np.sin(y / 60) + 12 * np.sin(x / 83)) / 14)
    sheet = Image.new("L", (SIZE, SIZE))
    ImageDraw.Draw(sheet).text((SIZE / 2, 405), "paint + light", 255, ImageFont.load_default(74), "mm", stroke_width=1)
    ink = np.asarray(sheet)[..., None] / 255
    albedo = (1 - ink) * [0.72, 0.7, 0.62] + ink * [0.05, 0.3, 0.16]
    normals = np.dstack([*np.gradient(-height), np.ones_like(height)])
    normals /= np.linalg.norm(normals, axis=2, keepdims=True)
    lit = np.ones((SIZE, SIZE, 1))
    for row, column, radius, _ in BALLS:
        towards = np.dstack([row - y, column - x, 0.8 * radius - height])
        along = towards @ LIGHT
        miss = np.linalg.norm(towards - along[..., None] * LIGHT, axis=2)
        lit *= np.clip((miss - radius) / (0.12 * np.maximum(along, 10)) + 0.5, 0, 1)[..., None]
    for row, column, radius, color in BALLS:
        distance = np.hypot(y - row, x - column)
        dome = np.sqrt(np.maximum(radius**2 - distance**2, 0))
        cover = np.clip(radius - distance, 0, 1)[..., None]
        stripe = np.clip(np.sin((y - row + 0.5 * (x - column + dome)) * 7 / radius) * radius / 7 - 4, 0, 1)[..., None]
        albedo += cover * ((1 - stripe) * color + stripe * 0.8 - albedo)
        normals += cover * (np.dstack([y - row, x - column, dome]) / radius - normals)
        lit += cover * (1 - lit)
    sky = np.array([0.11, 0.13, 0.17]) * (1 + 0.4 * normals[..., 2:])
    return (albedo * (sky + np.maximum(normals @ LIGHT, 0)[..., None] * lit)).astype(np.float32)
