"""HEIC and AVIF files, which share a container. libheif reads the tags of both."""

import dataclasses
from pathlib import Path

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import check_size
from fastintrinsic.io.formats.encoded import Opened, naming_damage, split_alpha
from fastintrinsic.io.formats.exif import exif_header, parse_exif
from fastintrinsic.io.formats.pillow import open_pillow
from fastintrinsic.io.transfer import HDR_TRANSFERS


def open_heif(path: Path) -> Opened:
    import imagecodecs
    import pi_heif

    data = path.read_bytes()
    brands = data[8 : int.from_bytes(data[:4])]
    animated = b"avis" in brands  # imagecodecs aborts the process on one frame of these, so Pillow reads it, in 8 bits
    avif = animated or b"avif" in brands
    with naming_damage():
        picture = pi_heif.open_heif(data, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_size(*picture.size[::-1])
    info, white = picture.info, 255 if animated else 2 ** picture.info["bit_depth"] - 1

    def load() -> tuple[Array, Array | None]:
        if animated:
            return open_pillow(path, "avif").load()
        with naming_damage():
            decoded = imagecodecs.avif_decode(data, index=0) if avif else np.array(picture)
        codes, alpha = split_alpha(np.atleast_3d(decoded))
        return codes, None if alpha is None else alpha / np.float32(white)

    if avif:
        header = open_pillow(path, "avif").header  # which gives the container's rotation as EXIF
    else:
        header = dataclasses.replace(exif_header(parse_exif(info.get("exif"))), orientation=1)  # libheif turns it
    nclx = info.get("nclx_profile")
    cicp = nclx and (nclx["color_primaries"], nclx["transfer_characteristics"])
    hdr = bool(cicp and cicp[1] in HDR_TRANSFERS)
    header = dataclasses.replace(
        header,
        premultiplied=picture.premultiplied_alpha and not avif,
        profile=None if hdr else info.get("icc_profile") or None,
        cicp=cicp,
        levels=None if white == 255 else (0, white),
        tags=dataclasses.replace(header.tags, floats=hdr),
    )
    return Opened(header, load)
