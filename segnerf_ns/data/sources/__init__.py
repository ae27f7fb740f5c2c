"""The kinds of data that `segnerf prepare` takes."""

from pathlib import Path

from segnerf_ns.data.sources.collection import Collection, SourceOptions
from segnerf_ns.data.sources.meshes import find_meshes, mesh_collection
from segnerf_ns.shapes.files import walk


def open_source(root: Path, options: SourceOptions) -> Collection:
    return mesh_collection(root, find_meshes(list(walk(root))), options)
