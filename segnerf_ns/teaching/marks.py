"""A user's clicks on one object: their file, and the labels that they give its surface."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from pydantic import TypeAdapter
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from segnerf_ns.atomic import write_text
from segnerf_ns.containers import evenly
from segnerf_ns.data.dataset import ANNOTATIONS, Dataset
from segnerf_ns.errors import check_version, reading
from segnerf_ns.files import read_json
from segnerf_ns.shapes.axes import transformed
from segnerf_ns.shapes.class_lists import class_key, is_void
from segnerf_ns.teaching.clouds import MOST_VIEWS, SPACING, SurfaceCloud

FORMAT_VERSION = 1
UNKNOWN = -1
REACH = 0.45  # of a click along the surface, in the unit sphere
CLEARLY = 0.4  # of the way to another class's click; what lies between two is left open
OVERREACH = 1.2
CREASE = 6.0  # how much longer a step counts where the normal turns by a right angle


class Mark(NamedTuple):
    part: str
    points: list[tuple[float, float, float]]
    """In the frame of the object's source, so that they outlast preparing it again. The first is the click."""
    grows: bool
    """A click on the surface grows up to the creases around it. SAM's outline is taken as it is."""


def marks_file(dataset: Dataset, name: str) -> Path:
    return dataset.root / ANNOTATIONS / f"{name}.json"


def read_marks(dataset: Dataset, name: str) -> list[Mark]:
    if not (path := marks_file(dataset, name)).is_file():
        return []
    with reading(path, "a file of clicks"):
        check_version(path, (stored := read_json(path))["format_version"], FORMAT_VERSION)
        return TypeAdapter(list[Mark]).validate_python(stored["marks"])


def write_marks(dataset: Dataset, name: str, marks: Sequence[Mark]) -> None:
    if marks:
        write_text(
            marks_file(dataset, name),
            json.dumps({"format_version": FORMAT_VERSION, "marks": [each._asdict() for each in marks]}),
        )
    else:
        marks_file(dataset, name).unlink(missing_ok=True)


def mark_at(part: str, points: Float[np.ndarray, "n 3"], cloud: SurfaceCloud, *, grows: bool) -> Mark:
    in_source = transformed(points.astype(np.float64), np.linalg.inv(cloud.stored.source_to_object))
    digits = 4 + max(round(np.log10(np.linalg.norm(cloud.stored.source_to_object[:3, 0]))), 0)
    return Mark(part, [*map(tuple, in_source.round(digits).tolist())], grows)


def classes_with(classes: Sequence[str], marks: Sequence[Mark]) -> tuple[str, ...]:
    """The data's own, and then the new names in alphabetical order."""
    names = {class_key(mark.part): mark.part for mark in marks if label_of(mark.part, classes) == UNKNOWN}
    return (*classes, *(names[key] for key in sorted(names)))


def label_of(part: str, classes: Sequence[str]) -> int:
    keys = [class_key(name) for name in classes]
    return keys.index(class_key(part)) + 1 if class_key(part) in keys else 0 if is_void(part) else UNKNOWN


def known_labels(cloud: SurfaceCloud, marks: Sequence[Mark], classes: Sequence[str]) -> Int[np.ndarray, " n"]:
    """From labelled views and from marks. A later outline overrules an earlier one, and a click both."""
    labels, stored = _from_views(cloud, len(classes)), cloud.stored
    places = [cloud.tree.query(transformed(np.array(mark.points), stored.source_to_object))[1] for mark in marks]
    clicks, named = cloud.points[[own[0] for own in places]], np.array([label_of(each.part, classes) for each in marks])
    for mark, own, label in zip(marks, places, named, strict=True):
        if not mark.grows:  # SAM follows colour, and may run on into a part whose own click is nearer
            gaps = cdist(cloud.points[own], clicks)
            labels[own[gaps[:, named == label].min(1) <= OVERREACH * gaps.min(1)]] = label
    seeds = {int(own[0]): label_of(mark.part, classes) for mark, own in zip(marks, places, strict=True) if mark.grows}
    if seeds:
        kinds, steps = np.unique([*seeds.values()]), _steps(cloud)
        starts = ([seed for seed, label in seeds.items() if label == kind] for kind in kinds)
        costs = np.array([dijkstra(steps, False, each, limit=REACH / CLEARLY, min_only=True) for each in starts])
        least, second = np.sort(np.vstack([costs, np.full(len(labels), np.inf)]), axis=0)[:2]
        sure = (least < REACH) & (least <= CLEARLY * second)
        labels[sure] = kinds[costs.argmin(0)][sure]
    return labels


def rounded_out(cloud: SurfaceCloud, labels: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
    """A label also reaches the unknown points right behind it, such as a leg's far side."""
    if not (known := labels != UNKNOWN).any():
        return labels
    gaps, nearest = KDTree(cloud.points[known]).query(cloud.points, distance_upper_bound=2.5 * SPACING)
    return np.where(np.isfinite(gaps), np.append(labels[known], UNKNOWN)[nearest], UNKNOWN)


def _from_views(cloud: SurfaceCloud, count: int) -> Int[np.ndarray, " n"]:
    stored, votes = cloud.stored, np.zeros((len(cloud.points), count + 2))
    votes[:, UNKNOWN] = 0.5
    labelled = [
        view for view in range(len(stored.poses)) if "semantics" in stored.layers and view not in stored.unlabelled
    ]
    for view in evenly(labelled, MOST_VIEWS):
        image = stored.labels(view)
        assert image is not None
        (seen,) = np.nonzero((found := cloud.gathered(view, image)) != UNKNOWN)
        votes[seen, found[seen]] += 1
    return np.where((best := votes.argmax(1)) > count, UNKNOWN, best)


def _steps(cloud: SurfaceCloud) -> csr_array:
    """Along the surface, and straight through thin parts, since nobody clicks under a seat."""
    turns = 1 - np.abs(np.einsum("ni,nki->nk", cloud.normals, cloud.normals[cloud.neighbours]))
    costs = np.where(cloud.gaps < 2.5 * SPACING, cloud.gaps * (1 + CREASE * np.sqrt(turns.clip(0))), np.inf)
    opposite, thickness = cloud.far_side
    costs, ends = np.column_stack([costs, thickness]), np.column_stack([cloud.neighbours, opposite])
    return csr_array((costs.ravel(), ends.ravel(), np.arange(0, costs.size + 1, costs.shape[1])))
