"""Furniture, people and plants, read from a folder."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import trimesh
from PIL import Image

from fastintrinsic.checks import Array
from fastintrinsic.progress import progress_bar
from fastintrinsic.training.scenes.materials import LINEAR, SIDE

SUFFIXES = (".sh3f", ".obj", ".glb", ".gltf", ".ply")
MOST_TRIANGLES = 90_000


class Finish(NamedTuple):
    """What its maker put on one part of a mesh."""

    color: Array
    texture: Array | None  # (SIDE, SIDE, 3) 8-bit sRGB


class Mesh(NamedTuple):
    """In metres, with y up, standing on the origin and facing z."""

    corners: Array  # (triangles, 3, 8): position, normal and texture coordinates
    parts: Array  # each triangle's place in `finishes`
    finishes: list[Finish]
    size: Array
    label: str  # its category and name, in lower case
    elevation: float  # of something that hangs on a wall


def mesh_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())


def load_meshes(folder: Path, progress: bool) -> list[Mesh]:
    """Sweet Home 3D libraries, and single files, whose folder and name tell what they are."""
    meshes: list[Mesh | None] = []
    for path in progress_bar(mesh_files(folder), "meshes", progress):
        try:
            if path.suffix.lower() == ".sh3f":
                meshes += _library(path)
            else:
                label = f"{path.absolute().parent.name} {path.stem}"
                meshes.append(_mesh(trimesh.load_scene(path), label, np.eye(3), None, 0))
        except Exception as error:  # the parsers raise all kinds, and do not name the file
            raise ValueError(f"cannot read the meshes in {path}: {error!r}") from error
    if not any(meshes):
        raise ValueError(f"{folder} holds no meshes ({', '.join(SUFFIXES)}) of under {MOST_TRIANGLES} triangles")
    return [mesh for mesh in meshes if mesh]


def _library(path: Path) -> Iterator[Mesh | None]:
    with zipfile.ZipFile(path) as archive:
        entries: dict[str, dict[str, str]] = defaultdict(dict)
        catalogue = archive.read("PluginFurnitureCatalog.properties").decode("latin1")
        for key, number, value in re.findall(r"^(\w+)#(\d+)=(.*)", catalogue, re.MULTILINE):
            entries[number][key] = value.strip()
        for entry in entries.values():
            name = PurePosixPath(entry.get("model", "").lstrip("/"))
            if name.suffix != ".obj":
                continue
            source = io.StringIO(archive.read(str(name)).decode("latin1"))
            scene = trimesh.load_scene(source, "obj", _Neighbours(archive, name.parent), process=False)
            rotation = np.array(entry.get("modelRotation", "1 0 0 0 1 0 0 0 1").split(), float).reshape(3, 3)
            size = np.array([entry["width"], entry["height"], entry["depth"]], float) / 100
            label = f"{entry['category']} {entry['name']}"
            yield _mesh(scene, label, rotation, size, float(entry.get("elevation", 0)) / 100)


@dataclass
class _Neighbours:
    """The files beside a mesh in an archive, as trimesh asks for them."""

    archive: zipfile.ZipFile
    folder: PurePosixPath

    def get(self, name: str) -> bytes:
        return self.archive.read(str(self.folder / name.strip()))

    __getitem__ = get


def _mesh(scene: Any, label: str, rotation: Array, size: Array | None, elevation: float) -> Mesh | None:
    pieces = []
    for node in scene.graph.nodes_geometry:
        transform, name = scene.graph[node]
        if isinstance(scene.geometry[name], trimesh.Trimesh):
            corners, finish = _part(scene.geometry[name])
            linear = rotation @ transform[:3, :3]
            corners[..., :3] = corners[..., :3] @ linear.T + rotation @ transform[:3, 3]
            corners[..., 3:6] = corners[..., 3:6] @ linear.T
            pieces.append((corners, finish))
    counts = [len(corners) for corners, _ in pieces]
    if not 8 < sum(counts) < MOST_TRIANGLES:
        return None
    corners = np.concatenate([corners for corners, _ in pieces])
    low, high = corners[..., :3].min(axis=(0, 1)), corners[..., :3].max(axis=(0, 1))
    size = np.maximum(high - low, 1e-4) if size is None else size
    stretch = size / np.maximum(high - low, 1e-6)
    corners[..., :3] = (corners[..., :3] - low) * stretch - size * [0.5, 0, 0.5]
    corners[..., 3:6] /= stretch
    corners[..., 3:6] /= np.linalg.norm(corners[..., 3:6], axis=2, keepdims=True) + 1e-20
    parts = np.repeat(np.arange(len(pieces), dtype=np.int32), counts)
    return Mesh(corners, parts, [finish for _, finish in pieces], size, label.lower(), elevation)


def _part(part: Any) -> tuple[Array, Finish]:
    """The opaque triangles of a part. Glass is left out, and so are the holes in cut-out leaves."""
    material, uv = getattr(part.visual, "material", None), getattr(part.visual, "uv", None)
    material = material.to_simple() if isinstance(material, trimesh.visual.material.PBRMaterial) else material
    color = np.array([180, 180, 180, 255]) if material is None else np.asarray(material.diffuse)
    opacity = float(np.ravel(getattr(material, "kwargs", {}).get("d", color[3] / 255))[-1])
    keep, texture = np.full(len(part.faces), opacity > 0.8), None
    image = getattr(material, "image", None)
    if uv is None or len(uv) != len(part.vertices):
        uv, image = np.zeros((len(part.vertices), 2)), None
    uv = np.asarray(uv)[:, :2] * [1, -1]
    if image is not None and min(image.size) > 2:
        pixels = np.asarray(image.convert("RGBA").resize((SIDE, SIDE), Image.Resampling.BOX))
        x, y = (uv[part.faces].mean(axis=1) * SIDE).astype(int).T % SIDE
        keep &= pixels[y, x, 3] > 100
        texture = pixels[..., :3].copy()
    vertices = np.hstack([part.vertices, part.vertex_normals, uv], dtype=np.float32)
    return vertices[part.faces[keep]], Finish(LINEAR[color[:3]], texture)
