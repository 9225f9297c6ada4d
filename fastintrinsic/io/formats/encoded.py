"""Pixels as a file holds them, and what the file says they mean."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from fastintrinsic.checks import Array
from fastintrinsic.color import Tags


@dataclass(frozen=True, eq=False)
class Header:
    premultiplied: bool = False
    profile: bytes | None = None
    gamma: float | None = None
    chromaticities: tuple[float, ...] | None = None  # x and y of red, green, blue and white
    cicp: tuple[int, int] | None = None  # ITU-T H.273 codes for primaries and transfer
    color_space: str | None = None  # a name that OpenColorIO knows
    levels: tuple[int, int] | None = None  # the codes of black and white, unless they are the ends of the type
    orientation: int = 1
    jpeg: bool = False
    pages: int = 1
    tags: Tags = Tags()  # noqa: RUF009 (it is frozen)


class EncodedImage(NamedTuple):
    """A file's code values, before its transfer curve and colour profile are applied."""

    header: Header
    codes: Array  # (H, W, 1), (H, W, 3), or (H, W, 4) for CMYK with a profile
    alpha: Array | None = None


class Opened(NamedTuple):
    """A file whose header has been read. `load` gives the codes and the alpha."""

    header: Header
    load: Callable[[], tuple[Array, Array | None]]


def damaged(detail: object) -> ValueError:
    return ValueError(f"the file is truncated or damaged ({str(detail).strip()})")


def many_pages(count: int) -> ValueError:
    return ValueError(
        f"it is a stack of {count} pages; save them as separate files, or choose one with read_image(path, page=0)"
    )


@contextmanager
def naming_damage() -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one kind of error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise damaged(error) from error


def split_alpha(codes: Array) -> tuple[Array, Array | None]:
    """(H, W, 1 to 4) codes, as grey or RGB and any alpha."""
    return (codes, None) if codes.shape[2] % 2 else (codes[..., :-1], codes[..., -1])
