"""A path tracer on Mitsuba's ray tracing, which keeps albedo and light apart.

A scene is one mesh and its settings are arrays, so that Dr.Jit compiles the tracer once for all scenes.
"""

import math
from typing import Any, NamedTuple

import drjit as dr
import mitsuba as mi
import numpy as np
from pyoidn import denoise

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.materials import SIDE
from fastintrinsic.training.tracing import dressing
from fastintrinsic.training.tracing.geometry import Geometry, Light, Shot

SIZE = 256
LIGHTS = 4
BOUNCES = 3  # light that has bounced more often is estimated from the mean of the scene
LEVELS = 7  # of each map, from SIDE pixels down to 2
OFFSET = 1.5e-3  # rays start this far from their surface


class Traced(NamedTuple):
    """Planes of SIZE x SIZE."""

    albedos: Array  # (2, 3): one for each dressing
    shading: Array  # (3,), with highlights and reflections
    cover: Array  # the share of the pixel that shows a surface


class _Hit(NamedTuple):
    found: Any
    triangle: Any
    weights: Any
    distance: Any
    point: Any
    normal: Any  # of the triangle, on the side of the ray
    surface: Any


class Tracer:
    def __init__(self, atlas: dressing.Atlas) -> None:
        mi.set_variant("cuda_ad_rgb", "llvm_ad_rgb")
        levels = [atlas.maps]
        for _ in range(LEVELS - 1):
            finer = levels[-1].astype(np.uint16)
            levels.append(
                (finer[:, ::2, ::2] + finer[:, 1::2, ::2] + finer[:, ::2, 1::2] + finer[:, 1::2, 1::2] + 2) // 4
            )
        texels = np.hstack([level.astype(np.uint8).reshape(len(level), -1, 3) for level in levels])
        self._texels = mi.UInt32(np.pad(texels, ((0, 0), (0, 0), (0, 1))).view(np.uint32).ravel())
        self._texels_per_map = texels.shape[1]

    def load(self, geometry: Geometry) -> None:
        corners = np.concatenate(geometry.corners)
        faces = mi.TensorXu(dr.arange(mi.UInt32, 3 * len(corners)), (len(corners), 3))
        mesh = mi.Mesh("scene", faces, mi.TensorXf(corners[..., :3].reshape(-1, 3)), face_normals=True)
        self._scene = mi.load_dict({"type": "scene", "mesh": mesh})
        self._corners = mi.Float(corners.ravel())
        self._surfaces = mi.UInt32(np.concatenate(geometry.parts).astype(np.uint32))

    def sees(self, shot: Shot) -> Array:
        """The distances along a coarse grid of the camera's rays."""
        return np.array(self._intersect(*self._camera(shot, 16), True).distance)

    def trace(self, shot: Shot, dressings: tuple[Array, Array], seed: int) -> Traced:
        """Two rays a pixel find albedo and direct light. The first of them goes on to gather bounced light."""
        index = dr.arange(mi.UInt32, 2 * SIZE * SIZE)
        self._random = mi.PCG32(size=len(index), initstate=mi.sample_tea_64(index, dr.opaque(mi.UInt32, seed)))
        self._rows = mi.Float(dressings[0].ravel())
        self._lights = _light_table(shot)
        origin, direction = self._camera(shot, SIZE)
        hit = self._intersect(origin, direction, True)
        pixel = hit.distance * dr.opaque(mi.Float, math.radians(shot.field_of_view) / SIZE)
        pixel /= dr.sqrt(dr.maximum(-dr.dot(hit.normal, direction), 0.05))
        normal = self._shading_normal(hit, pixel)
        albedos = [self._albedo(mi.Float(rows.ravel()), hit, pixel) for rows in dressings]

        gloss, roughness = (self._column(hit, column) for column in (dressing.GLOSS, dressing.ROUGHNESS))
        mirror = direction - 2 * dr.dot(direction, normal) * normal
        direct, sheen = self._column(hit, dressing.GLOW) * _vector(shot.glow), mi.Vector3f(0)
        for light in range(LIGHTS):
            arriving, towards = self._sample_light(mi.UInt32(light), hit, normal, hit.found, self._evenly(index, light))
            width = dr.square(dr.maximum(roughness, 0.1))
            direct += arriving
            sheen += arriving * dr.exp((dr.dot(mirror, towards) - 1) / width) / (2 * width)

        first = hit.found & (index < SIZE * SIZE)
        bounced, lit, reach = self._bounce(hit, normal, first, shot, self._evenly(index, LIGHTS))
        scatter = mi.warp.square_to_uniform_sphere(self._evenly(index, LIGHTS + 1))
        shiny = first & (gloss > 0)
        seen = self._intersect(hit.point, dr.normalize(mirror + roughness * scatter), shiny)
        mirrored = self._mean_albedo(seen) * (self._any_light(seen) + bounced)
        sheen += 2 * dr.select(shiny & ~seen.found, _vector(shot.backdrop), mirrored)
        fresnel = gloss * (0.04 + 0.5 * dr.power(1 - dr.abs(dr.dot(direction, normal)), 5))
        light = direct + 2 * bounced + sheen * fresnel / (self._mean_albedo(hit) + 0.06)

        outputs = [
            *albedos,
            dr.select(hit.found, light, 0),
            normal,
            reach,
            lit,
            mi.Vector3f(dr.select(hit.found, 1, 0)),
        ]
        dr.eval(outputs)
        planes = [np.nan_to_num(np.array(output).reshape(3, 2, SIZE, SIZE).mean(axis=1)) for output in outputs]
        return _develop(planes, shot)

    def _camera(self, shot: Shot, size: int) -> tuple[Any, Any]:
        forward = np.subtract(shot.target, shot.eye) / np.linalg.norm(np.subtract(shot.target, shot.eye))
        right = np.cross(forward, [0.002, 1, 0])
        right *= math.tan(math.radians(shot.field_of_view) / 2) / np.linalg.norm(right)
        index = dr.arange(mi.UInt32, 2 * size * size)
        second = mi.Float(index // (size * size))
        x, y = mi.Float(index % size) + 0.25 + 0.5 * second, mi.Float(index // size % size) + 0.25 + 0.5 * second
        across = _vector(right) * (x * (2 / size) - 1) + _vector(np.cross(forward, right)) * (y * (2 / size) - 1)
        return _vector(shot.eye), dr.normalize(_vector(forward) + across)

    def _evenly(self, index: Any, dimension: int) -> Any:
        """Points of the unit square that are random, yet spread evenly over each block of 4x4 pixels."""
        x, y = index % SIZE, index // SIZE
        shuffle, _ = mi.sample_tea_32(x // 4 + y // 4 * SIZE, mi.UInt32(dimension))
        cell = (x % 4 + y % 4 * 4) * ((shuffle >> 4) | 1) + shuffle
        return mi.Point2f(mi.Float(cell % 4) + self._uniform(), mi.Float(cell // 4 % 4) + self._uniform()) / 4

    def _uniform(self) -> Any:
        return self._random.next_float32()

    def _corner(self, triangle: Any, corner: int, first: int, active: Any, count: int = 3) -> Any:
        start = triangle * 24 + corner * 8 + first
        values = [dr.gather(mi.Float, self._corners, start + k, active) for k in range(count)]
        return (mi.Vector3f if count == 3 else mi.Vector2f)(*values)

    def _interpolate(self, hit: _Hit, first: int, count: int) -> Any:
        a, b, c = (self._corner(hit.triangle, corner, first, hit.found, count) for corner in range(3))
        return a + (b - a) * hit.weights.x + (c - a) * hit.weights.y

    def _edges(self, triangle: Any, first: int, active: Any, count: int = 3) -> tuple[Any, Any]:
        a, b, c = (self._corner(triangle, corner, first, active, count) for corner in range(3))
        return b - a, c - a

    def _intersect(self, origin: Any, direction: Any, active: Any) -> _Hit:
        found = self._scene.ray_intersect_preliminary(
            mi.Ray3f(origin, direction), coherent=active is True, active=active
        )
        valid = found.is_valid() & active
        normal = dr.normalize(dr.cross(*self._edges(found.prim_index, 0, valid)) + 1e-18)
        normal = dr.mulsign(normal, -dr.dot(normal, direction))
        point = origin + direction * dr.select(valid, found.t, 0) + normal * OFFSET
        surface = dr.gather(mi.UInt32, self._surfaces, found.prim_index, valid)
        return _Hit(valid, found.prim_index, found.prim_uv, found.t, point, normal, surface)

    def _column(self, hit: _Hit, column: int, rows: Any = None) -> Any:
        rows = self._rows if rows is None else rows
        return dr.gather(mi.Float, rows, hit.surface * dressing.COLUMNS + column, hit.found)

    def _mean_albedo(self, hit: _Hit) -> Any:
        return mi.Vector3f(*(self._column(hit, dressing.MEAN + k) for k in range(3)))

    def _look_up(self, number: Any, place: Any, footprint: Any, active: Any) -> Any:
        """A map's codes over 255, interpolated at the level whose texels are about `footprint` wide."""
        level = mi.UInt32(dr.clip(dr.log2(footprint * SIDE + 1e-9) + 0.2, 0, LEVELS - 1))
        side = mi.UInt32(SIDE) >> level
        start = mi.UInt32(number) * self._texels_per_map + (SIDE * SIDE - side * side) // 3 * 4
        place = (place - dr.floor(place) + 1) * mi.Float(side) - 0.5
        cell, share, color = mi.Vector2u(place), place - dr.floor(place), mi.Vector3f(0)
        for right, down in (0, 0), (0, 1), (1, 0), (1, 1):
            at = start + ((cell.y + down) & (side - 1)) * side + ((cell.x + right) & (side - 1))
            texel = dr.gather(mi.UInt32, self._texels, at, active)
            weight = (share.x if right else 1 - share.x) * (share.y if down else 1 - share.y)
            color += mi.Vector3f(*(mi.Float((texel >> shift) & 255) for shift in (0, 8, 16))) * (weight / 255)
        return color

    def _albedo(self, rows: Any, hit: _Hit, pixel: Any) -> Any:
        number, frequency = (self._column(hit, column, rows) for column in (dressing.MAP, dressing.FREQUENCY))
        own, (u, v) = self._column(hit, dressing.OWN_COORDINATES, rows) > 0, _map_axes(hit.normal)
        a, b = self._edges(hit.triangle, 6, hit.found, 2)
        area = dr.norm(dr.cross(*self._edges(hit.triangle, 0, hit.found))) + 1e-18
        projected = mi.Vector2f(dr.dot(hit.point, u), dr.dot(hit.point, v)) * frequency
        place = dr.select(own, self._interpolate(hit, 6, 2), projected)
        frequency = dr.select(own, dr.sqrt(dr.abs(a.x * b.y - a.y * b.x) / area), frequency)
        codes = self._look_up(number, place, pixel * frequency, hit.found & (number >= 0))
        color = mi.Vector3f(*(self._column(hit, dressing.COLOR + k, rows) for k in range(3)))
        return dr.minimum(color * dr.select(number >= 0, dr.power(codes + 1e-6, 2.2) + 0.008, 1), 0.92)

    def _shading_normal(self, hit: _Hit, pixel: Any) -> Any:
        """The mesh's smooth normal, except across a crease, tilted by the surface's relief."""
        smooth = dr.normalize(self._interpolate(hit, 3, 3) + 1e-12)
        agreement = dr.dot(smooth, hit.normal)
        usable = (dr.abs(agreement) > 0.75) & (dr.squared_norm(self._interpolate(hit, 3, 3)) > 0.1)
        normal = dr.select(usable, dr.mulsign(smooth, agreement), hit.normal)
        depth, frequency = (self._column(hit, column) for column in (dressing.DEPTH, dressing.RELIEF_FREQUENCY))
        u, v = _map_axes(hit.normal)
        place = mi.Vector2f(dr.dot(hit.point, u), dr.dot(hit.point, v)) * frequency
        slopes = self._look_up(self._column(hit, dressing.RELIEF), place, pixel * frequency, depth > 0) - 0.5
        return dr.select(hit.found, dr.normalize(normal - (u * slopes.x + v * slopes.y) * (1.6 * depth)), 0)

    def _sample_light(self, light: Any, hit: _Hit, normal: Any, active: Any, sample: Any) -> tuple[Any, Any]:
        """The irradiance from a point of a light, and the direction to it."""
        values = [dr.gather(mi.Float, self._lights, light * _LIGHT_COLUMNS + k) for k in range(_LIGHT_COLUMNS)]
        position, color, edge_u, edge_v, axis = (mi.Vector3f(*values[k : k + 3]) for k in range(0, 15, 3))
        start, full, base, two_sided, clearance = values[15:20]
        towards = position + edge_u * (2 * sample.x - 1) + edge_v * (2 * sample.y - 1) - hit.point
        distance = dr.norm(towards)
        towards /= distance
        cosine = -dr.dot(towards, axis)
        beam = base + dr.clip((dr.select(two_sided > 0, dr.abs(cosine), cosine) - start) / (full - start), 0, 1)
        strength = beam * dr.dot(towards, normal) / (dr.square(distance) + 0.1 + 0.5 * dr.squared_norm(edge_v))
        active = active & (strength * color.y > 0)
        ray = mi.Ray3f(hit.point, towards)
        ray.maxt = dr.maximum(distance - clearance, 0)
        return dr.select(active & ~self._scene.ray_test(ray, active), color * strength, 0), towards

    def _any_light(self, hit: _Hit) -> Any:
        """The irradiance from all lights, estimated from one of them."""
        count = dr.gather(mi.Float, self._lights, mi.UInt32(_LIGHT_COLUMNS - 1))
        light, sample = mi.UInt32(self._uniform() * count), mi.Point2f(self._uniform(), self._uniform())
        return self._sample_light(light, hit, hit.normal, hit.found, sample)[0] * count

    def _bounce(self, hit: _Hit, normal: Any, active: Any, shot: Shot, sample: Any) -> tuple[Any, Any, Any]:
        """Bounced light, the direct light where its path ends, and the share of light there that would arrive."""
        gathered, reach = mi.Vector3f(0), mi.Vector3f(1)
        for _ in range(BOUNCES):
            direction = mi.Frame3f(normal).to_world(mi.warp.square_to_cosine_hemisphere(sample))
            hit = self._intersect(hit.point, direction, active)
            gathered += dr.select(active & ~hit.found, reach * _vector(shot.sky), 0)
            reach *= self._mean_albedo(hit)
            lit = dr.minimum(self._any_light(hit), 25)
            gathered += reach * lit
            active, normal, sample = hit.found, hit.normal, mi.Point2f(self._uniform(), self._uniform())
        return gathered, lit + dr.select(active, _vector(shot.sky) * 0.3, 0), reach


_LIGHT_COLUMNS = 21  # a Light's numbers, then how many lights there are


def _light_table(shot: Shot) -> Any:
    lights = list(shot.lights[:LIGHTS])
    dark = [Light((0, 9, 0), (0, 0, 0))] * (LIGHTS - len(lights))
    return mi.Float(np.concatenate([np.hstack([*light, len(lights)]) for light in lights + dark], dtype=np.float32))


def _vector(values: Any) -> Any:
    """A vector that is not compiled into the kernel."""
    return mi.Vector3f(*(dr.opaque(mi.Float, float(value)) for value in values))


def _map_axes(normal: Any) -> tuple[Any, Any]:
    """The axes of the side of a cube from which a map is projected."""
    size = dr.abs(normal)
    level, sideways = size.y > 0.75, size.x > size.z + 0.2
    u = dr.select(sideways & ~level, mi.Vector3f(0, 0, 1), mi.Vector3f(1, 0, 0))
    return u, dr.select(level, mi.Vector3f(0, 0, 1), mi.Vector3f(0, -1, 0))


def _develop(planes: list[Array], shot: Shot) -> Traced:
    """Add the later bounces, as a geometric series, and take the noise out."""
    first, second, light, normal, reach, lit, cover = planes
    covered = cover.sum(axis=(1, 2), keepdims=True) + 1e-6
    albedo = np.minimum((2 * reach.sum(axis=(1, 2), keepdims=True) / covered) ** (1 / BOUNCES), 0.8)
    light = light + 2 * shot.echo * reach * (2 * lit.sum(axis=(1, 2), keepdims=True) / covered) * albedo / (1 - albedo)
    light += shot.ambient * cover * light.sum() / covered.sum() * (0.75 + 0.25 * normal[1])
    share = np.maximum(cover, 0.5)
    color, normal = (np.ascontiguousarray(np.moveaxis(plane, 0, 2), np.float32) for plane in (light / share, normal))
    shading = denoise(color.clip(0), np.ones_like(color), normal, hdr=True, clean_aux=True, quality="fast")
    return Traced(np.stack([first, second]) / share, np.moveaxis(shading, 2, 0), cover[0])
