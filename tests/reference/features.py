"""The default method's features, on whole arrays."""

import numpy as np

from tests.reference import planes as resample

FLOOR, TINY = 5e-4, 1e-12


def steps(square):
    mantissa, exponent = np.frexp(square + TINY)
    return 4 * (exponent - 1) + np.floor(8 * mantissa - 4)


def size(square):
    return steps(square) + 104


def ratio(square, other):
    return steps(square) - steps(other) + 64


def signed(value, unit):
    return value / (np.abs(value) + unit + TINY) * 63.9 + 64


def pixel_planes(planes, prior, inside):
    """Log brightness, two chromaticities, the palette's log reflectance and the prior, for a small picture."""
    brightness = (planes + FLOOR).mean(axis=0)
    red, green, blue = np.sqrt((planes + FLOOR) / (3 * brightness))
    u, v = red - blue, (2 * green - red - blue) / np.sqrt(3)
    place = (
        np.clip((u + 1) * 32 + 0.5, 0, 63).astype(int) * 64 + np.clip((v + 1) * 32 + 0.5, 0, 63).astype(int)
    ).ravel()
    weight, light = inside * np.sqrt(brightness), np.log(brightness)
    sums = [np.bincount(place, values.ravel(), 4096) for values in (weight * (light - prior), weight)]
    totals, weights = resample.blur(np.reshape(sums, (2, 64, 64)), 0.8)
    palette = (totals + 1e-4 * totals.sum() / weights.sum()) / (weights + 1e-4)
    return np.array([light, u, v, palette.take(place).reshape(prior.shape), prior])


def surroundings(planes, sharp, inside):
    """For near and for far cells: three codes and five planes, each at full size."""
    height, width = inside.shape
    block = np.pad(sharp, ((0, 0), (0, 1), (0, 1)), "edge")
    light, u, v, _, prior = (
        np.stack([block[:, 1:, 1:] - block[:, :-1, :-1], block[:, 1:, :-1] - block[:, :-1, 1:]], 1)
        * inside
        / np.sqrt(2)
    )
    tone = np.minimum((planes + FLOOR).mean(axis=0), 2) * inside
    sizes = [np.sqrt(square.sum(axis=0)) for square in (light**2, u**2 + v**2, prior**2)]
    products = [(a * b).sum(axis=0) for a, b in ((light, u), (light, v), (u, u), (u, v), (v, v))]
    values = np.pad([inside, *sizes, *products, tone, tone**2, tone**3], ((0, 0), (0, -height % 4), (0, -width % 32)))
    cells = values.reshape(len(values), -1, 4, values.shape[2] // 4, 4).sum(axis=(2, 4))
    middle = resample.halve(cells)
    far = resample.double(
        resample.double(resample.blur(resample.halve(middle), 1.2), middle.shape[1:]), cells.shape[1:]
    )
    for sums in resample.blur(cells, 1, 2), far:
        count, mean, chroma, shaded, lu, lv, uu, uv, vv, first, second, third = sums.repeat(4, 1).repeat(4, 2)[
            :, :height, :width
        ]
        count, first, second = count + 1e-3, first + 1e-7, second + TINY
        ridge = 0.03 * (uu + vv) + 1e-8 * count
        determinant = (uu + ridge) * (vv + ridge) - uv**2
        on_u, on_v = ((vv + ridge) * lu - uv * lv) / determinant, ((uu + ridge) * lv - uv * lu) / determinant
        uneven = np.maximum(third * first / second**2 - 1, 0)
        codes = [
            signed(shaded / count, mean / count / 2),
            size(uneven),
            ratio(uneven, np.maximum(second * count / first**2 - 1, 0)),
        ]
        yield codes, ((mean / count) ** 2, (chroma / count) ** 2, on_u, on_v, np.log(second / first))


def features(planes, prior, inside, axis):
    """(features, H, W) codes of the derivatives that start at each pixel, and those of brightness and the prior."""
    height, width = prior.shape
    base = pixel_planes(planes, prior, inside)
    sharp = np.pad(base, ((0, 0), (4, 4), (4, 4)), "edge")
    soft, softer = resample.blur(sharp, 1, 2), resample.blur(sharp, 2.4, 5)

    def at(stack, along, across=0):
        down, right = (across, along) if axis else (along, across)
        return stack[:, 4 + down : 4 + down + height, 4 + right : 4 + right + width]

    def step(stack, reach=0):
        return at(stack, reach + 1) - at(stack, -reach)

    def middle(stack):
        return (at(stack, 0) + at(stack, 1)) / 2

    def gradient(stack):
        return np.stack(
            [step(stack), (at(stack, 0, 1) + at(stack, 1, 1) - at(stack, 0, -1) - at(stack, 1, -1)) / 4], axis=1
        )

    def dot(a, b):
        return (a * b).sum(axis=0)

    (near_codes, near), (far_codes, far) = surroundings(planes, base, inside)
    codes, energies = near_codes + far_codes, []
    for stack in soft, softer:
        (dl, du, dv, *_), (_, u, v, *_) = gradient(stack), middle(stack)
        light, chroma, warming, greening = dot(dl, dl), dot(du, du) + dot(dv, dv), dot(dl, du), dot(dl, dv)
        unit = light * (np.hypot(u, v) + 0.003) * 0.05
        codes += [size(light), size(chroma), ratio(chroma, light), signed(u * warming + v * greening, unit)]
        codes += [
            signed(abs(u * greening - v * warming), unit),
            signed(warming, light * 0.05),
            signed(greening, light * 0.03),
        ]
        energies.append((light, chroma))
    (light1, _), (light2, _) = energies
    d0, d1, d2 = (gradient(stack)[0] for stack in (sharp, soft, softer))
    g, level, slope, light0, wide = d0[0], middle(sharp)[0], np.sqrt(light1), dot(d0, d0), step(soft, 3)
    sign, wide_chroma = np.where(g < 0, -1, 1), dot(wide[1:3], wide[1:3])
    codes += [
        size(g**2),
        size(light0),
        ratio(dot(step(sharp)[1:3], step(sharp)[1:3]), g**2),
        signed(d1[0] * sign, abs(g)),
    ]
    codes += [signed(light0 - light1, light1), signed(light1 - 2 * light2, 2 * light2)]
    codes += [signed(centre - middle(softer)[0], slope) for centre in (level, middle(soft)[0])]
    codes += [signed(step(sharp, reach)[0] * sign, abs(g) * (reach + 1)) for reach in (1, 2)]
    codes += [
        signed(step(softer, 3)[0] * sign, slope * 4),
        signed(abs(d1[0] * d2[1] - d2[0] * d1[1]), abs(dot(d1, d2)) * 0.3),
    ]
    codes += [level * 16 + 110, size(dot(middle(soft)[1:3], middle(soft)[1:3]))]
    codes += [size(wide_chroma), size(wide[2] ** 2), ratio(wide_chroma, wide[0] ** 2)]
    for (light, chroma), around in zip(energies, (near, far), strict=True):
        codes += [
            ratio(light, around[0]),
            ratio(chroma, around[1]),
            signed(dot(step(soft)[1:3], around[2:4]) * d1[0], d1[0] ** 2),
        ]
    codes += [signed(near[4] - far[4], 0.2), signed(level - near[4], slope * 2)]
    s, m, paint = gradient(sharp)[4], gradient(soft)[3], level - middle(sharp)[4]
    codes += [
        signed(s[0] * sign, abs(g) / 2),
        size(dot(s, s)),
        signed(dot(s, d2), light2),
        signed(dot(s, d1), light1 / 2),
    ]
    codes += [signed(step(sharp, 3)[4] * wide[0], wide[0] ** 2), middle(sharp)[4] * 16 + 80, paint * 16 + 100]
    codes += [
        signed(dot(m, d1), light1 / 2),
        signed(wide[3] * wide[0], wide[0] ** 2 / 2),
        signed(paint - middle(soft)[3], 0.3),
    ]
    codes += [signed(step(sharp)[3] * sign, abs(g) / 2)]
    return np.clip(codes, 0, 127).astype(np.int8), g, s[0]
