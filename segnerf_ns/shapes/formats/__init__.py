"""Readers of mesh files. Each keeps the file's order of faces, by which .seg files give labels."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from segnerf_ns.errors import InputError, reading
from segnerf_ns.shapes.formats.gltf import read_gltf
from segnerf_ns.shapes.formats.off import read_off
from segnerf_ns.shapes.formats.polygon import read_ply_mesh
from segnerf_ns.shapes.formats.wavefront import read_obj
from segnerf_ns.shapes.soup import Soup

READERS: dict[str, Callable[[Path], Soup]] = {
    ".obj": read_obj,
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".ply": read_ply_mesh,
    ".off": read_off,
}
LARGEST_FILE_MB = 500
MOST_FACES = 5_000_000


def read_mesh(path: Path) -> Soup:
    return checked(READERS[path.suffix.lower()], path)


def checked(reader: Callable[[Path], Soup], path: Path) -> Soup:
    """Read a mesh, turning every fault into an error that names the file."""
    with reading(path, "a mesh"):
        if path.stat().st_size > LARGEST_FILE_MB * 1e6:
            raise InputError(f"{path}: is over the limit of {LARGEST_FILE_MB} MB; simplify it")
        soup = reader(path)
        if len(soup.corners) > MOST_FACES:
            raise InputError(f"{path}: is over the limit of {MOST_FACES:,} triangles; simplify it")
        if not np.isfinite(soup.corners).all():
            raise ValueError("a vertex is not a finite number")
        return soup
