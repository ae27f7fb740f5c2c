"""Readers of mesh files."""

from pathlib import Path

from segnerf_ns.errors import reading
from segnerf_ns.shapes.formats.wavefront import read_obj
from segnerf_ns.shapes.soup import Soup

READERS = {".obj": read_obj}


def read_mesh(path: Path) -> Soup:
    with reading(path, "a mesh"):
        return READERS[path.suffix.lower()](path)
