"""How long the network trains, how fast, and on pictures of which size."""

from typing import NamedTuple


class Schedule(NamedTuple):
    samples: int
    rate: float
    sizes: tuple[tuple[float, int], ...]  # a picture size, until each share of the samples is done
    steady: float  # the share after which the rate falls
    settled: float  # the share after which batch normalisation is fixed, as it is in use
    batch: int = 32  # samples in a step
    fresh: int = 10  # of those. Scenes are slow to make, so the others are recent ones with other colours

    def size_at(self, done: float) -> int:
        return next(size for until, size in self.sizes if done < until)

    def rate_at(self, done: float) -> float:
        return self.rate * min(1, 0.01 + (1 - done) / (1 - self.steady))


# Small pictures are several times cheaper, and teach most of what large ones do.
FROM_IMAGENET = Schedule(1_102_400, 2e-3, ((0.18, 96), (0.55, 128), (0.86, 160), (0.975, 192), (1, 256)), 0.4, 0.99)
CONTINUING = Schedule(200_000, 1e-3, ((0.7, 160), (1, 224)), 0.3, 0.95)
FINE_TUNING = Schedule(1_600, 1e-4, ((1, 192),), 0.3, 0)
