"""Labelled meshes, as files that other programs open."""

import os
import re
from collections import Counter
from pathlib import Path

import numpy as np
import trimesh
from jaxtyping import Int

from segnerf_ns.atomic import staged
from segnerf_ns.data.ply import write_ply
from segnerf_ns.errors import InputError
from segnerf_ns.palette import part_colours, short_names

SUFFIXES = (".ply", ".glb", ".obj")
GAMMA = 2.2
Z_UP_TO_Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


def check_suffix(path: Path, allowed: tuple[str, ...] = SUFFIXES) -> None:
    if path.suffix.lower() not in allowed:
        raise InputError(f"{path}: the name must end in {' or '.join(allowed)}")


def vertex_values(mesh: trimesh.Trimesh, attribute: str) -> np.ndarray:
    return np.asarray(mesh.vertex_attributes[attribute])


def face_values(mesh: trimesh.Trimesh, attribute: str) -> Int[np.ndarray, " faces"]:
    """The value that most of each face's vertices have."""
    first, second, third = vertex_values(mesh, attribute)[mesh.faces].T
    return np.where(second == third, second, first)


def split_by_class(mesh: trimesh.Trimesh) -> dict[str, trimesh.Trimesh]:
    names, labels = short_names(mesh.metadata["classes"]), face_values(mesh, "label")
    return {names[label]: submesh(mesh, labels == label, label) for label in np.unique(labels)}


def split_by_part(mesh: trimesh.Trimesh) -> dict[str, trimesh.Trimesh]:
    names, labels = short_names(mesh.metadata["classes"]), face_values(mesh, "label")
    instances, counts, parts = face_values(mesh, "instance"), Counter[int](), {}
    sizes = np.bincount(instances)
    for instance in np.argsort(-sizes)[: np.count_nonzero(sizes)]:
        label = int(np.bincount(labels[instances == instance]).argmax())
        counts[label] += 1
        parts[f"{names[label]}_{counts[label]}"] = submesh(mesh, instances == instance, label)
    return parts


def submesh(mesh: trimesh.Trimesh, chosen_faces: np.ndarray, label: int) -> trimesh.Trimesh:
    used, faces = np.unique(mesh.faces[chosen_faces], return_inverse=True)
    return trimesh.Trimesh(
        mesh.vertices[used],
        faces.reshape(-1, 3),
        vertex_colors=np.tile(part_colours(len(mesh.metadata["classes"]))[label], (len(used), 1)),
        vertex_attributes={name: vertex_values(mesh, name)[used] for name in mesh.vertex_attributes},
        metadata={"label": int(label)},
        process=False,
    )


def write_mesh(path: str | os.PathLike, mesh: trimesh.Trimesh, *, own_colours: bool = False) -> None:
    """Write a mesh from `Shape.mesh`: a PLY with a label for each vertex, or a GLB or OBJ with named parts.

    The latter two have +Y up, and part colours or the object's own.
    """
    path = Path(path)
    check_suffix(path)
    if path.suffix.lower() == ".ply":
        labels = vertex_values(mesh, "label")
        write_ply(path, mesh.vertices, labels, mesh.metadata["classes"], faces=mesh.faces)
        return
    scene, palette = trimesh.Scene(), part_colours(len(mesh.metadata["classes"]))
    for name, part in split_by_class(mesh).items():
        name = re.sub(r"[\s/]+", "_", name)
        colours = (
            vertex_values(part, "colour") if own_colours else palette[[part.metadata["label"]] * len(part.vertices)]
        )
        if own_colours and path.suffix.lower() == ".glb":
            colours = np.rint(255 * (colours / 255) ** GAMMA).astype(np.uint8)  # glTF's vertex colours are linear
        plain = trimesh.Trimesh(part.vertices, part.faces, vertex_colors=colours, process=False)
        scene.add_geometry(plain, node_name=name, geom_name=name, transform=Z_UP_TO_Y_UP)
    with staged(path) as file:
        scene.export(file, file_type=path.suffix[1:].lower(), include_normals=True)
