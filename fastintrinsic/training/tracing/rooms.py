"""Furnished rooms and corridors, lit by windows and lamps."""

import math
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.tracing.geometry import (
    PLANTS,
    Geometry,
    Light,
    Scene,
    Shot,
    bulb,
    lump,
    matching,
    sun,
    terrain,
)
from fastintrinsic.training.tracing.meshes import Mesh

THEMES = {"living": 4, "bedroom": 2, "kitchen": 2.5, "office": 1.2, "bathroom": 1}
THICKNESS = 0.2


def room(dice: Dice, meshes: list[Mesh]) -> Scene:
    built = _Room(dice, meshes)
    return Scene(built.geometry, built.shoot)


class _Room:
    """Each wall is built as if it stood at z = -`depth`, from x = -`span` to `span`, and is then turned into place."""

    def __init__(self, dice: Dice, meshes: list[Mesh]) -> None:
        self.dice, self.meshes, self.geometry = dice, meshes, Geometry(1.1)
        self.theme = dice.pick(**THEMES)
        self.corridor = dice.chance(0.1)
        self.half = np.array(
            [dice.uniform(0.8, 1.4), dice.uniform(4, 8)]
            if self.corridor
            else [dice.log_uniform(1.5, 3), dice.log_uniform(1.8, 3.5)]
        )
        self.height = dice.uniform(2.35, 3.2)
        self.windows: list[Light] = []
        self.lamps: list[Light] = []
        self.tops: list[Array] = []  # of tables and counters
        self.furniture = matching(meshes, [self.theme], 0.6, 2.8)
        self.clutter = matching(meshes, [self.theme, "vase", "book", "kitchen", *PLANTS], 0.12, 0.6)
        self.wall, self.trim, self.shade = (self.geometry.surface(role) for role in ("wall", "trim", "shade"))
        self._shell()
        for side in range(4):
            self.geometry.turn = side * math.pi / 2
            self._wall(self.half[side % 2], self.half[1 - side % 2], windowed=side == 0 or dice.chance(0.25))
        self.geometry.turn = 0
        if not self.corridor:
            self._middle()

    def _shell(self) -> None:
        dice, add, (x, z), top = self.dice, self.geometry, self.half + THICKNESS, self.height
        add.box((-x, -0.1, -z), (x, 0, z), add.surface("floor"))
        add.box((-x, top, -z), (x, top + 0.1, z), self.wall if dice.chance(0.35) else add.surface("trim"))
        if dice.chance(0.2):
            beam, drop = self.trim if dice.chance(0.6) else add.surface("cabinet"), dice.uniform(0.06, 0.25)
            for along in np.arange(-z, z, dice.uniform(0.6, 1.8)):
                add.box((-x, top - drop, along), (x, top, along + 0.14), beam)
        if dice.chance(0.45):
            x, z = self.half * dice.rng.uniform(0.3, 0.7, 2)
            add.box((-x, 0, -z), (x, 0.012, z), add.surface("cloth"))
        if not self.corridor and dice.chance(0.25):  # a partition or a gallery, with deep shade behind or below it
            x, z = self.half * dice.rng.uniform([-0.4, -0.3], [0.3, 0.3])
            low, high = dice.choice([((z, 0), (z + 0.12, top)), ((z, top * 0.72), (self.half[1], top * 0.8))])
            add.box((-self.half[0], *low[::-1]), (x, *high[::-1]), self.wall)
        for z in np.linspace(-0.6, 0.6, 3) * self.half[1] if self.corridor else [dice.normal(0.5)]:
            at = np.array([dice.normal(0.2), top - (0.04 if dice.chance(0.6) else dice.uniform(0.3, 0.7)), z])
            add.lathe(
                at, np.array([0, 0.7, 1, 0.7, 0]) * dice.uniform(0.06, 0.2), np.linspace(-0.08, 0.08, 5), self.shade
            )
            lamp = bulb(at - [0, 0.1, 0], (1, 1, 1), dice.log_uniform(0.03, 0.3))
            self.lamps.append(lamp._replace(axis=(0, -1, 0), base=dice.log_uniform(0.05, 2), clearance=0.25))

    def _wall(self, span: float, depth: float, windowed: bool) -> None:
        dice, add, top = self.dice, self.geometry, self.height
        paint = self.wall if dice.chance(0.85) else add.surface("wall")
        left = right = span
        if windowed:
            width = min(dice.uniform(0.7, 2.6), 2 * span - 0.3)
            left = dice.uniform(0.1 - span, span - width - 0.1)
            right = left + width
            self._window(left, right, depth, paint)
        add.box((-span - THICKNESS, 0, -depth - THICKNESS), (left, top, -depth), paint)
        add.box((right, 0, -depth - THICKNESS), (span + THICKNESS, top, -depth), paint)
        add.box((-span, 0, -depth), (span, dice.uniform(0.06, 0.16), 0.018 - depth), self.trim)
        for step in range(dice.count(1, 3) * dice.chance(0.4)):
            add.box((-span, top - 0.12 + 0.04 * step, -depth), (span, top, 0.03 * (step + 1) - depth), self.trim)
        if not windowed and dice.chance(0.2):
            self._panels(-span, span, 0.1, dice.uniform(0.9, 1.4), 0.01 - depth, self.trim)
        x = dice.uniform(0, 0.4) - span
        while x < span - 0.5:
            clear = x > right or x < left - 1.2
            x += self._against_wall(x, span - x, depth, clear) + dice.log_uniform(0.02, 0.45)

    def _window(self, left: float, right: float, depth: float, paint: int) -> None:
        dice, add, top = self.dice, self.geometry, self.height
        sill, lintel = dice.choice([0.1, 0.6, 0.9, 1.1]), top - dice.uniform(0.2, 0.5)
        add.box((left, 0, -depth - THICKNESS), (right, sill, -depth), paint)
        add.box((left, lintel, -depth - THICKNESS), (right, top, -depth), paint)
        add.box((left - 0.05, sill - 0.03, -depth - 0.1), (right + 0.05, sill + 0.01, 0.06 - depth), self.trim)
        frame = self.trim if dice.chance(0.7) else add.surface("cabinet")
        for x in np.linspace(left, right, dice.count(2, 5)):
            add.box((x - 0.03, sill, -depth - 0.13), (x + 0.03, lintel, -depth - 0.07), frame)
        for y in np.linspace(sill, lintel, dice.count(2, 4) if dice.chance(0.88) else 16):
            add.box((left, y - 0.02, -depth - 0.13), (right, y + 0.02, -depth - 0.07), frame)
        cloth = add.surface("cloth")
        for edge in (left, right) if dice.chance(0.55) else ():
            y, x = np.mgrid[0.05 : lintel + 0.15 : 10j, -1:1:60j]
            folds = np.sin(x * dice.uniform(9, 20) + dice.noise(60, 14)[:20:2] * 1.5) * 0.04
            add.sheet(np.dstack([edge + x * dice.uniform(0.2, 0.45), y, folds + 0.12 - depth]), cloth)
        centre = add.place(((left + right) / 2, (sill + lintel) / 2, -depth - THICKNESS - 0.05))
        across, up = add.place(((right - left) / 2, 0, 0)), (0, (lintel - sill) / 2, 0)
        self.windows.append(Light(centre, (1, 1, 1), across, up, add.place((0, -0.3, 0.95)), base=0))

    def _against_wall(self, x: float, room: float, depth: float, clear: bool) -> float:
        """Put something at `x`, and return its width. Only a `clear` wall takes tall things."""
        dice, add = self.dice, self.geometry
        kind = dice.pick(
            mesh=0.7 if self.corridor else 5,
            cabinets=3 if self.theme in ("kitchen", "bathroom") else 0.5,
            bed=2 * (self.theme == "bedroom" and room > 1.9 and not self.corridor),
            shelves=0.7 * clear,
            door=(3 if self.corridor else 0.8) * clear * (room > 1),
            stairs=0.15 * clear * (room > 2.4),
            pier=0.5 * clear,
            lamp=0.8,
        )
        width = min(room, dice.uniform(0.8, 2.6))
        if kind == "mesh":
            mesh = dice.choice(self.furniture if dice.chance(0.88) else matching(self.meshes, PLANTS, 0.5, 2.2))
            width, height, reach = mesh.size
            if width < room and (clear or height + mesh.elevation < 1.2):
                add.put(mesh, (x + width / 2, mesh.elevation, reach / 2 + 0.03 - depth), 0)
                if height < 1.2 and not mesh.elevation and reach < 0.7:
                    self._clutter(x, x + width, height, reach / 2 - depth, 3)
            if clear and height < 1.3:
                self._picture(x + width / 2, depth)
        elif kind == "cabinets":
            front = add.surface("cabinet")
            self._panels(x, x + width, 0.08, 0.86, 0.58 - depth, front, back=-depth)
            add.box((x - 0.02, 0.86, -depth), (x + width + 0.02, 0.9, 0.63 - depth), add.surface("counter"))
            self._clutter(x, x + width, 0.9, 0.28 - depth, 6)
            if clear and dice.chance(0.6):
                self._panels(x, x + width, 1.45, 2.2, 0.32 - depth, front, back=-depth)
                add.box((x, 0.9, -depth), (x + width, 1.45, 0.01 - depth), add.surface("wall"))
        elif kind == "bed":
            width = self._bed(x, depth)
        elif kind == "shelves":
            width = self._shelves(x, min(width, 1.6), depth)
        elif kind == "door":
            width = 1.0
            add.box((x, 0, -depth), (x + 1, 2.12, 0.025 - depth), self.trim)
            door = self.trim if dice.chance(0.5) else add.surface("cabinet")
            self._panels(x + 0.08, x + 0.92, 0.01, 2.04, 0.03 - depth, door)
        elif kind == "stairs":
            tread, width = add.surface("cabinet"), 2.4
            for step in range(10):
                left, height = x + 0.24 * step, 0.19 * (step + 1)
                add.box((left, 0, -depth), (x + 2.4, height - 0.03, 0.8 - depth), tread)
                add.box((left - 0.03, height - 0.03, -depth), (left + 0.26, height, 0.83 - depth), tread)
                add.box((left + 0.1, height, 0.75 - depth), (left + 0.14, height + 0.85, 0.79 - depth), tread)
        elif kind == "pier":
            width /= 2
            add.box((x, 0, -depth), (x + width, self.height, dice.uniform(0.1, 0.6) - depth), self.wall)
        else:
            width = self._lamp(x + 0.25, depth)
        return float(width)

    def _panels(
        self, left: float, right: float, low: float, high: float, front: float, surface: int, back: float | None = None
    ) -> None:
        """Doors or drawers, flat or framed, before a carcass."""
        dice, add = self.dice, self.geometry
        add.box((left, low, front - 0.01 if back is None else back), (right, high, front), surface)
        columns = np.linspace(left, right, 2 + int((right - left) / dice.uniform(0.5, 0.9)))
        rows, framed, handle = np.linspace(low, high, dice.choice([2, 2, 3, 4])), dice.chance(0.5), add.surface("metal")
        for x, end in zip(columns[:-1] + 0.006, columns[1:] - 0.006, strict=True):
            for y, top in zip(rows[:-1] + 0.006, rows[1:] - 0.006, strict=True):
                rails = [
                    (x, y, x + 0.06, top),
                    (end - 0.06, y, end, top),
                    (x, y, end, y + 0.06),
                    (x, top - 0.06, end, top),
                ]
                for x0, y0, x1, y1 in rails if framed else [(x, y, end, top)]:
                    add.box((x0, y0, front), (x1, y1, front + 0.018), surface)
                if back is not None:
                    add.box((x + 0.1, top - 0.08, front + 0.03), (x + 0.24, top - 0.06, front + 0.05), handle)

    def _bed(self, x: float, depth: float) -> float:
        dice, add = self.dice, self.geometry
        width = dice.uniform(1.1, 1.8)
        add.box((x, 0, -depth), (x + width, dice.uniform(0.8, 1.3), 0.06 - depth), add.surface("cabinet"))
        cover = terrain(dice, width, 2, dice.uniform(0.08, 0.4), 72)
        across, lengthwise = np.abs(cover[..., 0]) / (width / 2), np.abs(cover[..., 2])
        cover[..., 1] += 0.55 - 0.5 * np.maximum(across, lengthwise) ** 16
        add.sheet(cover + np.array([x + width / 2, 0, 1.05 - depth]), add.surface("linen"))
        for along in 0.27, 0.73:
            pillow = lump(dice, 32) * [0.36, dice.uniform(0.1, 0.25), 0.2]
            add.sheet(pillow + np.array([x + width * along, 0.68, 0.28 - depth]), add.surface("linen"))
        self._picture(x + width / 2, depth)
        return width

    def _shelves(self, x: float, width: float, depth: float) -> float:
        dice, add = self.dice, self.geometry
        board, levels = add.surface("cabinet"), np.arange(dice.choice([0.05, 1.2]), 2.1, dice.uniform(0.3, 0.45))
        spines = [add.surface("thing") for _ in range(8)]
        for side in (x, x + width) if levels[0] < 1 else ():
            add.box((side, 0, -depth), (side + 0.025, levels[-1], 0.3 - depth), board)
        for y in levels:
            add.box((x, y - 0.025, -depth), (x + width, y, 0.3 - depth), board)
            if dice.chance(0.5):
                self._clutter(x, x + width, y, 0.15 - depth, 2)
                continue
            for left in np.arange(x + 0.03, x + width * dice.uniform(0.3, 0.95), 0.04):
                corner = left + 0.037, y + dice.uniform(0.17, 0.26), dice.uniform(0.18, 0.25) - depth
                add.box((left, y, -depth), corner, dice.choice(spines))
        return width

    def _lamp(self, x: float, depth: float) -> float:
        """A shaded lamp, which throws cones of light up and down the wall."""
        dice, add = self.dice, self.geometry
        radius = dice.uniform(0.07, 0.2)
        at = np.array([x, dice.uniform(0.9, 1.9), radius + dice.uniform(0.03, 0.15) - depth])
        add.lathe(at, [radius, radius * dice.uniform(0.6, 1)], [-0.12, 0.12], self.shade)
        if radius > 0.11:
            add.lathe(at, [0.13, 0.015, 0.012, 0.012], np.array([0, 0.04, 0.1, at[1]]) - at[1], add.surface("metal"))
        edge = dice.uniform(0.45, 0.7)
        beam: dict[str, Any] = {"axis": (0, 1, 0), "beam": (edge, edge + dice.uniform(0.05, 0.3)), "two_sided": True}
        lamp = bulb(add.place(at), (0.5, 0.5, 0.5), 0.04)
        self.lamps.append(lamp._replace(**beam, base=dice.log_uniform(0.1, 0.9), clearance=radius + 0.06))
        return 0.5

    def _picture(self, x: float, depth: float) -> None:
        dice, add = self.dice, self.geometry
        if dice.chance(0.6):
            centre, half = np.array([x, dice.uniform(1.5, 1.85)]), dice.rng.uniform(0.14, [0.55, 0.4])
            for layer, role in enumerate(["thing", "trim", "print"] if dice.chance(0.8) else ["screen"]):
                add.box((*(centre - half), -depth), (*(centre + half), 0.03 + 0.001 * layer - depth), add.surface(role))
                half = half - dice.uniform(0.015, 0.06)

    def _clutter(self, left: float, right: float, y: float, z: float, most: int) -> None:
        self.tops.append(self.geometry.place(((left + right) / 2, y, z)))
        for _ in range(self.dice.count(0, most)):
            spot = left + (right - left) * self.dice.uniform(0.12, 0.88), y, z + self.dice.normal(0.05)
            self.geometry.put(self.dice.choice(self.clutter), spot, self.dice.angle())

    def _middle(self) -> None:
        dice, add = self.dice, self.geometry
        x, z = self.half * dice.rng.uniform(-0.3, 0.3, 2)
        if dice.chance(0.6):
            table = dice.choice(matching(self.meshes, ["table", "desk"], 0.8, 2.1))
            add.put(table, (x, 0, z), 0)
            self._clutter(x - table.size[0] / 2, x + table.size[0] / 2, table.size[1], z, 4)
            chair, like = dice.choice(matching(self.meshes, ["chair", "stool"], 0.6, 1.3)), None
            for side in range(dice.count(0, 4)):
                turn = side * math.pi / 2
                away = (table.size[[0, 2]] / 2 + 0.2) * [math.sin(turn), math.cos(turn)]
                like = add.put(chair, (x - away[0], 0, z - away[1]), turn + dice.normal(0.2), like=like)
        for words, likelihood in (["sofa", "couch", "armchair"], 0.6), (["character", "people"], 0.25):
            if dice.chance(likelihood):
                x, z = self.half * dice.rng.uniform(-0.6, 0.6, 2)
                add.put(dice.choice(matching(self.meshes, words, 0.7, 2.4)), (x, 0, z), dice.count(0, 3) * math.pi / 2)

    def shoot(self) -> Shot:
        dice, bearing = self.dice, self.dice.angle()
        if self.corridor:
            bearing = dice.choice([0.5, 1.5]) * math.pi + dice.normal(0.1)
        x, z = self.half * [math.cos(bearing), math.sin(bearing)] * dice.uniform(0.45, 0.8)
        eye = np.array([x, dice.uniform(1.0, 1.75), z])
        x, z = -self.half * [math.cos(turn := bearing + dice.normal(0.45)), math.sin(turn)]
        target, field_of_view = np.array([x, dice.uniform(0.4, 1.35), z]), dice.uniform(48, 82)
        if self.tops and dice.chance(0.15):
            target = dice.choice(self.tops) + np.array([0, 0.12, 0])
            eye = target * [0.55, 1, 0.55] + [dice.normal(0.3), dice.uniform(0.2, 0.7), dice.normal(0.3)]
            field_of_view = dice.uniform(40, 60)

        mood = dice.pick(day=5, night=3, both=2.5, flash=0.8)
        daylight, warm = dice.light(-0.05, 0.08), dice.light(0.25 if mood == "both" else 0.1, 0.14)
        lights = []
        if mood in ("day", "both"):
            for window in dice.rng.permutation(len(self.windows))[:2]:
                lights.append(self.windows[window]._replace(color=daylight * dice.log_uniform(3, 10)))
            if mood == "day" and dice.chance(0.3):
                towards = dice.rng.normal(0, 0.4, 3) * [1, 0, 1] + [0, dice.uniform(0.2, 1), 0] - lights[0].axis
                lights.append(sun(towards, dice.light(0.12, 0.08) * dice.log_uniform(1.5, 8), 0.012))
        if mood == "flash":
            beside = eye + dice.rng.normal(0, dice.log_uniform(0.05, 0.5), 3)
            aim = target - eye + dice.rng.normal(0, 1.5, 3)
            flash = bulb(beside, daylight * 5, dice.log_uniform(0.02, 0.3))
            lights.append(flash._replace(axis=aim / np.linalg.norm(aim), beam=(0.3, 1), base=0.1))
        for lamp in dice.rng.permutation(len(self.lamps))[: dice.count(1, 4) * (mood in ("night", "both"))]:
            color = warm * dice.light(0, 0.06) * dice.log_uniform(0.8, 3)
            lights.append(self.lamps[lamp]._replace(color=color * self.lamps[lamp].color))
        return Shot(
            eye,
            target,
            field_of_view,
            lights,
            backdrop=daylight * (dice.log_uniform(3, 12) if mood in ("day", "both") else dice.log_uniform(0.02, 1)),
            glow=warm * dice.log_uniform(1.5, 8) * (mood in ("night", "both")),
            ambient=dice.log_uniform(0.002, 0.12),
            echo=dice.log_uniform(0.08, 0.8),
        )
