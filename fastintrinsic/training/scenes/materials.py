"""Albedo maps, (3, size, size): a ground colour, natural variation, and paint or print on top."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.canvas import Canvas, ramp, soften

LIGHTEST = 0.92


def random_color(canvas: Canvas, muted: bool) -> Array:
    """A (3, 1, 1) albedo. A muted palette is all greys, with a trace of tint."""
    kind = canvas.pick(white=2, gray=2, black=1.2, earth=0 if muted else 3, hue=0 if muted else 5)
    tint = canvas.rng.normal(0, canvas.scale(0.01, 0.12), 3)
    if kind == "earth":
        tint += np.array([1, canvas.uniform(-0.2, 0.4), -1]) * canvas.scale(0.1, 1)
    elif kind == "hue":
        tint += np.cos(canvas.uniform(0, 2 * np.pi) + np.arange(3) * 2 * np.pi / 3) * canvas.scale(0.25, 2)
    low, high = {"white": (0.6, 0.9), "gray": (0.1, 0.6), "black": (0.015, 0.09)}.get(kind, (0.07, 0.9))
    level = (canvas.uniform if canvas.chance(0.5) else canvas.scale)(low, high)
    return (np.exp(tint - tint.max()) * level).astype(np.float32).reshape(3, 1, 1)


def texture(canvas: Canvas) -> Array:
    """A natural pattern of about unit variance: mottling, grain, specks, veins or bricks."""
    kind = canvas.pick(mottle=4, grain=2, specks=1.5, veins=1, bricks=1.5, stains=1.5)
    if kind == "mottle":
        return canvas.noise(grain := canvas.scale(2, 90), canvas.scale(1, max(2, grain / 4)), canvas.uniform(0, 0.7))
    if kind == "grain":
        return canvas.streaks(canvas.scale(2, 25), 1)
    if kind == "specks":
        return np.maximum(canvas.noise(canvas.scale(2, 12), 2) - canvas.uniform(0.3, 2), 0) * (
            -4 if canvas.chance(0.7) else 3
        )
    if kind == "veins":
        return np.exp(-np.abs(canvas.noise(canvas.scale(15, 100), 2, 0.8)) * canvas.scale(4, 20)) * canvas.uniform(
            -4, 3
        )
    if kind == "stains":
        return (
            2
            * ramp(
                (canvas.noise(canvas.scale(10, 120), 1, canvas.uniform(0.3, 0.8)) - canvas.uniform(-1, 1))
                * canvas.scale(0.6, 8)
            )
            - 1
        )
    number, u, v = canvas.cells(canvas.scale(7, 70))
    joints = np.maximum(np.abs(u), np.abs(v)) > 0.5 - canvas.scale(0.01, 0.1)
    tones = canvas.rng.standard_normal(1024, np.float32)[number] * canvas.scale(0.2, 1.2)
    return np.where(joints, np.float32(canvas.uniform(-3, 3)), tones)


def _spray(canvas: Canvas, cover: Array, widest: float) -> Array:
    cover = soften(cover, canvas.scale(0.8, widest))
    return np.clip(cover * (1.2 + (1 - cover) * canvas.noise(canvas.scale(2, 6), 2) * canvas.uniform(0, 1)), 0, 1)


def _cover(canvas: Canvas, height: Array) -> Array:
    """Where one coat of paint lies."""
    kind = canvas.pick(blobs=3, text=3, strokes=2.5, polygons=2, dots=1, stripes=1.5, checks=0.5, relief=1)
    if kind in ("blobs", "relief"):
        grain = canvas.scale(15, 160)
        field = canvas.noise(grain, canvas.scale(4, grain), 1.3)
        if kind == "relief":  # painters follow the form
            form = soften(height, 2) - soften(height, grain / 4)
            field = field * 0.3 + form / (np.abs(form).mean() + 1e-3)
        cover = ramp((field - canvas.uniform(-0.3, 1.2)) * grain)
    elif kind == "stripes":
        period = canvas.scale(6, 90)
        phase = (canvas.axes()[0] + canvas.noise(150) * canvas.scale(0.3, 20)) / period
        cover = ramp((canvas.uniform(0.05, 0.3) - np.abs(phase - np.rint(phase))) * period)
    elif kind == "checks":
        cover = (canvas.rng.random(1024) < 0.4)[canvas.cells(canvas.scale(8, 60))[0]].astype(np.float32)
    else:
        cover = canvas.drawing(kind)
    if kind != "relief" and canvas.chance(0.5):  # it bends with the surface
        cover = canvas.sample(
            cover, canvas.x + height * canvas.uniform(-0.5, 0.5), canvas.y + height * canvas.uniform(-0.5, 0.5)
        )
    if canvas.chance(0.2):  # sprayed or blended
        cover = _spray(canvas, cover, 7 if kind in ("blobs", "relief") else 2.5)
    if canvas.chance(0.2):  # thin or worn
        cover = cover * np.clip(0.9 + canvas.noise(canvas.scale(3, 40), 2, 0.4) * canvas.scale(0.05, 0.3), 0, 1)
    return cover


def _vary(canvas: Canvas, albedo: Array, strength: float, muted: bool) -> Array:
    """Vary in brightness alone, as a pigment that deepens its own colour, or towards another colour."""
    kind = canvas.pick(plain=1.5 if muted else 0.5, pigment=2, mixture=2)
    direction = np.ones((3, 1, 1), np.float32)
    if kind == "pigment":
        absorbed = 0.3 - np.log(albedo[:, :1, :1] + 1e-3)
        direction = absorbed / absorbed.mean()
    elif kind == "mixture":
        direction += canvas.rng.normal(0, canvas.scale(0.02, 0.15) if muted else canvas.scale(0.08, 0.7), (3, 1, 1))
    return albedo * np.exp(np.clip(texture(canvas) * strength, -2.5, 1.5) * direction)


def inked(canvas: Canvas, albedo: Array) -> Array:
    """With nearly black writing, printed or sprayed."""
    ink = np.exp(canvas.rng.normal(0, canvas.scale(0.02, 0.3), (3, 1, 1)), dtype=np.float32)
    ink *= albedo.mean() * canvas.scale(0.015, 0.25) / ink.max()
    sprayed = canvas.chance(0.45)
    cover = canvas.drawing(canvas.pick(text=3, strokes=1.5), bold=sprayed and canvas.chance(0.7))
    return albedo + (ink - albedo) * (_spray(canvas, cover, 4.5) if sprayed else cover)


def material(
    canvas: Canvas, height: Array, muted: bool, painted: float, textured: float, boldest: float = 0.4
) -> Array:
    """An albedo map for a surface. `painted` and `textured` are the chances of each."""
    albedo = random_color(canvas, muted or canvas.chance(0.25 * painted))
    if canvas.chance(textured):
        for _ in range(int(canvas.uniform(1, 3.3))):
            albedo = _vary(canvas, albedo, canvas.scale(0.1, 1) * boldest, muted)
    if not muted and canvas.chance(0.1):  # one colour shades into another
        other = albedo * np.exp(canvas.rng.normal(0, 0.6, (3, 1, 1))).astype(np.float32)
        albedo = albedo + (other - albedo) * ramp(canvas.noise(canvas.scale(80, 300), 3, 0.9) / 2)
    if canvas.chance(painted):
        for coats in range(int(canvas.scale(1, 4.5))):
            coat = random_color(canvas, muted)
            if coats == 0 and canvas.chance(0.12):
                albedo = inked(canvas, albedo)
                continue
            if canvas.chance(0.06):  # a darker or lighter tone of the same colour
                coat = albedo[:, :1, :1] ** canvas.uniform(0.8, 1.3) * canvas.scale(0.3, 2)
            if canvas.chance(0.2):
                coat = _vary(canvas, coat, canvas.scale(0.03, 0.25), muted)
            albedo = albedo + (coat - albedo) * _cover(canvas, height)
    if canvas.chance(0.25):
        albedo = _vary(canvas, albedo, canvas.scale(0.004, 0.03), muted)
    albedo = albedo * min(1, LIGHTEST / float(albedo[:, ::8, ::8].max()))
    return np.broadcast_to(np.clip(albedo, 0.004, 1), (3, *height.shape))
