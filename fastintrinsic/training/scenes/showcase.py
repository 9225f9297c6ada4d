"""One composed scene, for the demo."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fastintrinsic.training.scenes.canvas import Canvas, ramp, soften
from fastintrinsic.training.scenes.lighting import horizon, normals_of
from fastintrinsic.training.scenes.render import Scene

SIZE = 480
BALLS = [(150, 130, 85, (0.75, 0.1, 0.06)), (120, 345, 62, (0.08, 0.3, 0.7)), (265, 290, 48, (0.85, 0.6, 0.05))]


def showcase() -> Scene:
    """Striped balls on a rippled, printed cloth, lit from the upper left."""
    canvas = Canvas(np.random.default_rng(0), SIZE)
    height = 5 * np.sin((canvas.x + 0.6 * canvas.y + 14 * canvas.noise(200)) / 14)
    sheet = Image.new("L", (SIZE, SIZE))
    ImageDraw.Draw(sheet).text((SIZE / 2, 405), "paint + light", 255, ImageFont.load_default(74), "mm", stroke_width=1)
    ink = canvas.sample(np.asarray(sheet, np.float32) / 255, canvas.x, canvas.y + height)[..., None]
    albedo = (1 - ink) * [0.72, 0.7, 0.62] + ink * [0.05, 0.3, 0.16]
    normals = normals_of(height)
    for y, x, radius, color in BALLS:
        distance = np.hypot(canvas.y - y, canvas.x - x)
        dome = np.sqrt(np.maximum(radius**2 - distance**2, 0))
        cover = ramp(radius - distance)
        stripe = ramp(np.sin((canvas.y - y + 0.5 * (canvas.x - x) + 0.5 * dome) * 7 / radius) * radius / 7 - 4)[
            ..., None
        ]
        albedo += cover[..., None] * ((1 - stripe) * color + stripe * 0.8 - albedo)
        normals += cover * (np.stack([canvas.y - y, canvas.x - x, dome]) / radius - normals)
        height = np.where(dome > 0, dome + 6, height)
    bearing, elevation = np.radians(-130), np.radians(42)
    direction = [np.sin(bearing) * np.cos(elevation), np.cos(bearing) * np.cos(elevation), np.sin(elevation)]
    lit = soften(ramp((elevation + 0.15 - np.arctan(horizon(height, bearing))) / 0.45), 1.5)
    shading = 0.12 + np.maximum(np.einsum("c,cyx->yx", direction, normals), 0) * lit
    planes = soften(np.concatenate([np.moveaxis(albedo, 2, 0), shading[None]]), 0.6)
    return Scene(np.dstack(list(planes[:3])), np.dstack([planes[3]] * 3))
