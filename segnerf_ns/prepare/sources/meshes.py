"""A folder of a user's labelled meshes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from segnerf_ns.console import counted
from segnerf_ns.data.jobs import ShapeJob
from segnerf_ns.errors import InputError, reading
from segnerf_ns.files import digest, find
from segnerf_ns.prepare.sources.collection import Collection, SourceOptions, name_and_split
from segnerf_ns.shapes.axes import Axis, facing_front, guess_front, into_unit_sphere, transformed, upright, usual_front
from segnerf_ns.shapes.class_lists import MOST_CLASSES, class_key, read_class_list
from segnerf_ns.shapes.formats import READERS, companions, read_mesh
from segnerf_ns.shapes.label_files import read_seg
from segnerf_ns.shapes.labelled import LabelledMesh, group_class, listed_class
from segnerf_ns.shapes.numbering import Numbering
from segnerf_ns.shapes.triangles import sample_triangles

FRONT_SAMPLE, LABEL_SAMPLE = 24, 100  # shapes


def find_meshes(files: Sequence[Path]) -> list[LabelledMesh]:
    """Each mesh with the .seg file of its name: the one beside it, or else the only one in the collection."""
    segs: dict[str, list[Path]] = {}
    for path in files:
        if path.suffix.lower() == ".seg":
            segs.setdefault(path.stem.lower(), []).append(path)
    paths = [path for path in files if path.suffix.lower() in READERS]
    uses = Counter(path.stem.lower() for path in paths)
    meshes = []
    for path in paths:
        named = segs.get(path.stem.lower(), [])
        only = named[0] if len(named) == uses[path.stem.lower()] == 1 else None
        meshes.append(LabelledMesh(path, next((seg for seg in named if seg.parent == path.parent), only)))
    return meshes


def mesh_collection(root: Path, meshes: Sequence[LabelledMesh], options: SourceOptions) -> Collection:
    listed = options.classes or find(root, "classes.txt")
    shuffled = sorted(meshes, key=lambda mesh: digest(mesh.path.stem))
    if listed:
        used = {number for numbers, _ in _survey(shuffled[:LABEL_SAMPLE]) for number in numbers}
        numbering = Numbering.listed(read_class_list(listed), used, options.first_label)
    else:
        numbering = _found_numbering(root, meshes, options.first_label)
    classes, first_label = numbering.classes, 1 if options.first_label is None else options.first_label
    up = options.up or "+Y"
    front = _guess_front(shuffled[:FRONT_SAMPLE], up) if options.front == "auto" else options.front
    turn = upright(up, usual_front(up) if front == "each" else front)
    stems = Counter(mesh.path.with_suffix("") for mesh in meshes)
    paths = [mesh.path if stems[mesh.path.with_suffix("")] > 1 else mesh.path.with_suffix("") for mesh in meshes]
    places = name_and_split([path.relative_to(root) for path in paths], options.split)
    jobs = [
        ShapeJob(
            name,
            split,
            partial(mesh.parts, numbering, not options.recolour),
            turn=_own_turn(mesh, turn) if front == "each" else turn,
            files=(mesh.path, mesh.seg) if mesh.seg else (mesh.path,),
            details=partial(_details, mesh.path, numbering),
        )
        for mesh, (name, split) in zip(meshes, places, strict=True)
    ]
    source = {"kind": "meshes", "up": up, "front": front, "first_label": first_label, "recolour": options.recolour}
    summary = f"{counted(len(jobs), 'mesh', 'meshes')}, {options.describe_axes(up, front)}"
    if listed and (unlisted := _unlisted_names(shuffled[:LABEL_SAMPLE], classes)):
        summary += f'\nGroups that {listed.name} does not name count as "other": {", ".join(unlisted[:20])}'
    return Collection(jobs, classes, source, summary)


def _survey(meshes: Sequence[LabelledMesh]) -> Iterator[tuple[set[int], tuple[str, ...]]]:
    """The label numbers or the class names that each mesh uses. Broken ones are reported when they are rendered."""
    for mesh in meshes:
        with suppress(InputError):
            if mesh.seg:
                yield set(np.unique(read_seg(mesh.seg)).tolist()), ()
            elif (soup := read_mesh(mesh.path)).labels is None:
                names = {group_class(group) for group in soup.used_groups()}
                yield set(), tuple(sorted(filter(None, names)))
            else:
                yield (set(), soup.classes) if soup.classes else (set(np.unique(soup.labels).tolist()), ())


def _details(path: Path, numbering: Numbering) -> list[Any]:
    return [list(numbering.label_of.items()), digest("companions", companions(path))]


def _found_numbering(root: Path, meshes: Sequence[LabelledMesh], first_label: int | None) -> Numbering:
    surveyed = list(_survey(meshes))
    numbering = Numbering.unlisted(root, {number for numbers, _ in surveyed for number in numbers}, first_label)
    names = dict.fromkeys(name for _, names in surveyed for name in names)
    if len(names) > MOST_CLASSES:
        raise InputError(f"{root}: its meshes use over {MOST_CLASSES} classes; list the real ones in classes.txt")
    if numbering.classes and names:
        raise InputError(f"{root}: some meshes number their parts and some name them; list the classes in classes.txt")
    return Numbering(tuple(names), {}) if names else numbering


def _unlisted_names(meshes: Sequence[LabelledMesh], classes: Sequence[str]) -> list[str]:
    known, names = {class_key(name): name for name in classes}, set()
    for mesh in meshes:
        with suppress(InputError):
            if not mesh.seg and (soup := read_mesh(mesh.path)).labels is None:
                names |= {group_class(group) for group in soup.used_groups() if not listed_class(group, known)}
    return sorted(filter(None, names))


def _guess_front(meshes: Sequence[LabelledMesh], up: Axis) -> Axis:
    return guess_front([cloud for mesh in meshes if (cloud := _cloud(mesh, np.eye(3))) is not None], up)


def _own_turn(mesh: LabelledMesh, turn: np.ndarray) -> np.ndarray:
    return turn if (cloud := _cloud(mesh, turn)) is None else facing_front(cloud, np.array([0, -1, 0])) @ turn


def _cloud(mesh: LabelledMesh, turn: np.ndarray) -> np.ndarray | None:
    """Centred in the unit sphere. A broken mesh is reported when it is rendered."""
    with suppress(InputError):
        corners = read_mesh(mesh.path).corners
        with reading(mesh.path, "a shape"):
            corners = transformed(corners, into_unit_sphere(corners.reshape(-1, 3), turn))
        return sample_triangles(corners, 2000, np.random.default_rng(0))[0]
    return None
