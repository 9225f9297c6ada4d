"""Draws training photographs: path-traced views and flat scenes, varied further and put through the camera."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes import flats, light, props, reliefs
from fastintrinsic.training.scenes.camera import ImageWithTruth, photograph
from fastintrinsic.training.scenes.dice import Dice, soften
from fastintrinsic.training.scenes.layers import Layers, load_view
from fastintrinsic.training.scenes.marks import blobs, painted
from fastintrinsic.training.scenes.materials import Materials

TRACED = ("room", "yard", "still", "object")


@dataclass(frozen=True, eq=False)
class Mixture:
    """Without any views, it draws flat scenes alone."""

    materials: Materials
    views: dict[str, list[Path]]

    @classmethod
    def of(cls, materials: Materials, folder: Path | None) -> Self:
        found = {kind: sorted(folder.glob(f"{kind}-*.npz")) for kind in TRACED} if folder else {}
        return cls(materials, {kind: paths for kind, paths in found.items() if paths})

    def draw(self, dice: Dice, size: int, shares: Mapping[str, float], shrunk: bool = False) -> ImageWithTruth:
        """`shares` weighs the kinds in TRACED, and page, ground, wall, graphic, draped, relief, figure and props."""
        kind = dice.pick(**{kind: share for kind, share in shares.items() if kind not in TRACED or kind in self.views})
        composed = {"relief": self._relief, "figure": self._figure, "props": self._props}
        plain = self._traced if kind in TRACED else self._flat
        albedo, shading, weight = composed[kind](dice, size) if kind in composed else plain(dice, size, kind)
        if kind in ("room", "yard", "still", "draped", "figure") and dice.chance(0.25):
            shading = light.with_sheen(dice, albedo, shading)
        if kind != "object" and dice.chance(0.03):
            mask = blobs(dice, size, size * dice.uniform(0.2, 0.7), -0.3, 0.1) > 0.5
            weight = weight * mask if mask.mean() > 0.2 else weight
        turns = dice.count(0, 3) if dice.chance(0.05 if kind in ("room", "yard", "figure") else 0.4) else 0
        scene = Layers(*(np.rot90(layer, turns, (-2, -1)) for layer in (np.maximum(albedo, 1e-3), shading, weight)))
        return photograph(dice, scene, shrunk)

    def _view(self, dice: Dice, size: int, kind: str) -> Layers:
        return load_view(dice, dice.choice(self.views[kind]), size)

    def _traced(self, dice: Dice, size: int, kind: str) -> Layers:
        albedo, shading, weight = self._view(dice, size, kind)
        harsh = dice.chance({"object": 0, "room": 0.22}.get(kind, 0.12))  # light that is far deeper than the paint
        if not harsh and dice.chance(0.25):  # deeper paint
            albedo = albedo ** dice.uniform(1, 1.5)
        elif dice.chance(0.7 if harsh else 0.2):  # or plainer
            gray = albedo.mean(axis=0)
            albedo = gray * (albedo / gray) ** dice.uniform(0.1, 1)
            albedo = albedo ** dice.uniform(0.4, 1)
        if kind == "room" and dice.chance(0.08):  # wood all over
            albedo = albedo**0.6 * dice.paint(earth=1)[:, None, None] ** 0.7
        if dice.chance(0.3):
            albedo = flats.mottled(dice, albedo, 0.04 if kind == "room" else 0.15)
        if dice.chance({"object": 0.6, "still": 0.3, "yard": 0.15}.get(kind, 0.06)):
            albedo = painted(dice, albedo, dice.count(1, 3 if kind == "object" else 1), kind == "object")
        if dice.chance({"object": 0.35, "still": 0.08}.get(kind, 0)):
            albedo = flats.marked(dice, albedo)
        if kind == "object" and dice.chance(0.25):  # pale print, whose colour says little
            albedo = albedo.mean(axis=0) ** 0.3 * albedo ** dice.uniform(0.15, 0.5)
        if dice.chance({"object": 0.35, "still": 0.15, "yard": 0.1}.get(kind, 0)):
            albedo = flats.dabbed(dice, albedo)
        if kind == "object" and dice.chance(0.35):
            shading = shading * reliefs.bumps(dice, size).mean(axis=0) ** dice.uniform(0.3, 1)
        if kind != "object":
            level = shading.mean(axis=0)
            contrast = dice.uniform(1.35, 2.1) if harsh else dice.uniform(0.7, 1.3)
            shading = level**contrast * (shading / level) ** (dice.uniform(0.2, 1.5) * dice.chance(0.9))
        if kind != "object" and dice.chance(0.35):
            shading = light.with_bounced_color(dice, albedo, shading)
        if kind in ("room", "still") and dice.chance(0.3):
            shading = shading * light.smooth_light(dice, size)
        if dice.chance({"room": 0.08, "still": 0.12, "yard": 0.15}.get(kind, 0)):
            shading = shading * self._shadow(dice, size, dice.chance(0.2 if kind == "yard" else 0.6))
        return Layers(albedo, shading, weight)

    def _flat(self, dice: Dice, size: int, kind: str) -> Layers:
        shading, shadows = light.smooth_light(dice, size), dice.choice([0, 1, 1, 1, 1, 2])
        if kind == "page":
            albedo = flats.page(dice, self.materials, size, self._picture(dice, size // 2))
            shadows = dice.choice([0, 0, 1, 1, 1, 2, 3])
        elif kind == "graphic":
            albedo, shadows = flats.graphic(dice, size), dice.choice([0, 0, 0, 1])
        elif kind == "draped" and dice.chance(0.25):
            albedo, shadows = flats.patchwork(dice, size), dice.choice([0, 0, 1])
        elif kind == "wall" or (kind == "draped" and dice.chance(0.4)):
            albedo, shadows = flats.wall(dice, self.materials, size), dice.choice([0, 0, 0, 1, 1])
        else:
            albedo = flats.ground(dice, self.materials, size)
        soft = dice.chance(0.72 if kind == "page" else 0.2)
        if kind == "page" or (kind == "ground" and shadows and not soft):  # sunlight does not fall off
            faint = light.faint_part(shading)
            albedo, shading = albedo * faint, shading / faint
        relief = np.ones_like(shading)
        if kind == "draped" and "still" in self.views and dice.chance(0.5):
            shading, shadows = soften(self._view(dice, size, "still").shading, dice.uniform(0, 1.5)), 0
        elif dice.chance({"draped": 1, "wall": 0.3, "ground": 0.14, "page": 0.04}.get(kind, 0)):
            relief = reliefs.bumps(dice, size)
        for _ in range(shadows):
            shadow = self._shadow(dice, size, soft)
            shading = shading * shadow
            if dice.chance(0.6):  # bumps hardly show without direct light
                relief = relief ** ((shadow[1] - 0.9 * shadow[1].min()) / (1 - 0.9 * shadow[1].min()))
        shading = shading * relief
        if shadows and dice.chance(0.35):
            shading = light.with_bounced_color(dice, albedo, shading)
        return Layers(albedo, shading, np.ones((size, size), np.float32))

    def _relief(self, dice: Dice, size: int) -> Layers:
        albedo = dice.paint(white=4, gray=1, pastel=1, earth=2, vivid=1)[:, None, None] * np.ones((size, size), "f4")
        if dice.chance(0.5):
            albedo = painted(dice, flats.mottled(dice, albedo, 0.1), dice.chance(0.15))
            shading = reliefs.facets(dice, size)
        else:
            albedo = flats.texture(dice, self.materials, size, "ground") if dice.chance(0.6) else albedo
            albedo, shading = reliefs.strewn(dice, flats.mottled(dice, albedo, 0.25))
        return Layers(albedo, shading * light.smooth_light(dice, size), np.ones((size, size), np.float32))

    def _figure(self, dice: Dice, size: int) -> Layers:
        """An object or a skyline before a sky, a plain backdrop, or a scene that is out of focus."""
        ones, behind = np.ones((3, size, size), np.float32), dice.pick(sky=4, plain=3, blurred=3)
        if behind == "blurred" and "yard" in self.views:
            sigma, view = size * dice.log_uniform(0.005, 0.03), self._view(dice, size, "yard")
            albedo, shading = soften(view.albedo, sigma), soften(view.shading, sigma)
        elif behind == "plain":
            albedo = ones * dice.paint(white=4, gray=1, pastel=2, black=1, vivid=1)[:, None, None]
            shading = light.smooth_light(dice, size)
        else:
            albedo, shading = flats.sky(dice, size), ones
        if "object" in self.views and dice.chance(0.5 if behind == "sky" else 1):
            front = self._traced(dice, size, "object")
            tone = dice.paint(black=3, gray=2)[:, None, None] if dice.chance(0.3) else 1
            paint = front.albedo * tone / (front.albedo.max() + 1e-3) if dice.chance(0.8) else front.albedo
            fill = dice.light(-0.05, 0.1)[:, None, None] * dice.log_uniform(0.1, 2)
            lit = front.shading + front.shading.mean() * fill
            cover = np.clip(2 * soften(front.weight, 0.7) - 1, 0, 1) * front.weight
        else:
            paint, lit = self._relief(dice, size)[:2]
            ridge = dice.fractal(size, size / dice.uniform(1, 4), 0.4) * size * dice.uniform(0.01, 0.2)
            cover = np.clip(np.arange(size, dtype=np.float32)[:, None] - size * dice.uniform(0.2, 0.7) + ridge, 0, 1)
        shading = shading / np.percentile(shading[1, ::4, ::4], 80)
        lit = lit * dice.log_uniform(0.7, 1.4) / (np.percentile(lit[1][cover >= cover.max() / 2], 80) + 1e-4)
        return Layers(albedo, shading, ones[0]).under(Layers(paint, lit, cover))

    def _props(self, dice: Dice, size: int) -> Layers:
        """Things on a wall, a cloth or the ground, perhaps under a sky."""
        ones, kind = np.ones((3, size, size), np.float32), dice.pick(plain=3, material=4, ground=2, patchwork=3.5)
        if kind == "plain":
            albedo = flats.mottled(dice, ones * dice.paint(white=2, pastel=2, earth=3, vivid=2)[:, None, None], 0.2)
        elif kind == "material":
            albedo = flats.texture(dice, self.materials, size, dice.pick(facade=2, any=2, floor=1))
        else:
            albedo = flats.ground(dice, self.materials, size) if kind == "ground" else flats.patchwork(dice, size)
        shading = reliefs.bumps(dice, size) / 1.2 if dice.chance(0.9 if kind == "patchwork" else 0.2) else ones
        heading, things = dice.angle(), []
        if "object" in self.views and dice.chance(0.6):
            things += props.scattered(dice, self._view(dice, size, "object"))
        if not things or dice.chance(0.2):
            things += [props.moulding(dice, albedo, heading) for _ in range(dice.count(1, 2))]
        scene = props.set_down(dice, Layers(albedo, shading, ones[0]), things, heading)
        if dice.chance(0.2):
            y, x = np.ogrid[:size, :size]
            above = np.clip(size * dice.uniform(0, 0.4) + (x - size / 2) * dice.normal(0.5) - y, 0, 1, dtype="f4")
            above *= 1 - np.max([thing.weight for thing in things], axis=0)
            return scene.under(Layers(flats.sky(dice, size) * dice.log_uniform(0.3, 1), ones, above))
        return scene

    def _shadow(self, dice: Dice, size: int, soft: bool) -> Array:
        if "object" in self.views and dice.chance(0.3):
            return light.cast_shadow(dice, light.slanted(dice, self._view(dice, size, "object").weight, 0.8, 2), soft)
        return light.cast_shadow(dice, light.outline(dice, size), soft)

    def _picture(self, dice: Dice, size: int) -> Array:
        """Something to print on a page."""
        if not self.views:
            return flats.wall(dice, self.materials, size)
        albedo, shading, _ = self._view(dice, size, dice.choice(list(self.views)))
        picture = np.minimum(albedo * shading / (np.percentile((albedo * shading)[:, ::4, ::4], 95) + 1e-6), 1)
        return picture if dice.chance(0.6) else np.stack([picture.mean(axis=0)] * 3)
