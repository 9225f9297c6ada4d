"""A first result, with no input needed."""

from pathlib import Path

import numpy as np

from fastintrinsic.color import Image
from fastintrinsic.io.atomic import refuse_existing
from fastintrinsic.io.write import read_record, write_picture, write_recorded
from fastintrinsic.jobs.showcase import showcase
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.pipeline.decompose import decompose
from fastintrinsic.pipeline.result import layer_images, layer_paths, save_layers

RECORD = {"input": "demo"}


def run_demo(directory: Path, overwrite: bool, threads: int | None) -> list[Path]:
    """Render a scene and write it, its layers and a preview. The demo replaces its own earlier files."""
    threads = thread_count(threads)
    paths = [directory / "demo.png", *layer_paths(directory, "demo", "png"), directory / "demo_preview.png"]
    for path in paths:
        refuse_existing(
            path, overwrite or (path.is_file() and (read_record(path) or {}).get("input") == RECORD["input"])
        )
    image = Image(np.minimum(showcase(), 1))
    result = decompose(image, threads=threads)
    write_recorded(paths[0], image, RECORD, 1, True, threads)
    save_layers(layer_images(result), paths[1:3], RECORD, True, threads)
    write_picture(paths[3], result.preview(), True, RECORD)
    return paths
