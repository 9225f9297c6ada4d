"""The plain twin of the recolouring kernel."""

import numpy as np


def dye(pixels, shading, cover, old, new, light, tolerance, ceiling):
    pixels, shading = pixels * np.ones(3), shading / light
    shade = shading.mean(axis=2, keepdims=True)
    tint = (shading / shade).clip(0.8, 1.25)
    plain = pixels / tint
    ratio = plain.sum(axis=2, keepdims=True) / old.sum()
    chroma, ours = plain / old.sum() - ratio / 3, old / old.sum() - 1 / 3
    stray = ((chroma - ratio * ours) ** 2).sum(axis=2, keepdims=True) / (ratio + 0.03) ** 2
    like = np.interp(stray, [tolerance**2, 4 * tolerance**2], [1, 0])
    like *= np.interp(ratio / shade, [0.08, 0.2, 2, 4], [0, 1, 1, 0])
    along = (chroma @ ours)[..., None]
    cosine = along / (np.linalg.norm(chroma, axis=2, keepdims=True) * np.linalg.norm(ours) + 1e-15)
    gone = np.interp(cosine * abs(cosine), [0.7, 0.9], [0, 1]) * np.clip(np.linalg.norm(ours) / tolerance - 0.5, 0, 1)
    amount = np.clip(along / (ours @ ours), 0, ratio)
    unmixed = (1 - gone) * plain + gone * (amount * new + (ratio - amount) * old.mean())
    dyed = (like * ratio * new + (1 - like) * unmixed) * tint
    dyed /= np.maximum(dyed.max(axis=2, keepdims=True) / ceiling, 1)
    return pixels + cover[..., None] * (dyed - pixels)
