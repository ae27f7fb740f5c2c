"""From the numbers in a scene's label images to its classes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from segnerf_ns.data.frames import Frame, read_ids
from segnerf_ns.data.scenes.contents import Legend
from segnerf_ns.data.scenes.scene import in_threads
from segnerf_ns.errors import InputError
from segnerf_ns.shapes.label_files import MOST_CLASSES, class_key

BACKGROUND, OBJECT = "background", "object"
STUFF = {BACKGROUND, "stuff", "wall", "floor", "ceiling", "ground", "sky", "road", "sidewalk", "grass", "terrain"}
VOID = {"void", "unlabelled", "unlabeled", "unannotated", "undefined", "unknown", "ignore", "other", "none"}
IGNORE = 255  # what many tools write for "unlabelled"
MOST_SURVEYED = 500  # label images; more than that are a video, whose neighbouring frames show the same things


def name_numbers(frames: Sequence[Frame], legend: Legend) -> dict[int, str]:
    """The class of each number that occurs, in order. Numbers that mean "unlabelled" are left out."""
    by_class = [frame.labels for frame in frames if frame.labels]
    paths = by_class or [frame.instances for frame in frames if frame.instances]
    used = _survey(paths)
    if by_class:
        names = _listed(legend, used) if legend.names else {number: f"class_{number}" for number in used if number}
    elif legend.of_instances is None:
        names = {number: OBJECT if number else BACKGROUND for number in used}
    else:
        names = dict(legend.of_instances)
    names = {number: names[number] for number in sorted(used) if _key(names.get(number, "void")) not in VOID}
    if not names:
        raise InputError(f"{paths[0].parent}: every pixel of its label images is unlabelled")
    if (count := len(set(names.values()))) > MOST_CLASSES:
        raise InputError(f"{paths[0].parent}: its images have {count:,} classes; the limit is {MOST_CLASSES:,}")
    return names


def stuff_labels(classes: Sequence[str], legend: Legend) -> frozenset[int]:
    stuff = STUFF if legend.stuff is None else set(map(_key, legend.stuff))
    return frozenset(label for label, name in enumerate(classes, 1) if _key(name) in stuff)


def _survey(paths: Sequence[Path]) -> dict[int, Path]:
    """Each number in use, with an image that has it."""
    paths = paths[:: -(-len(paths) // MOST_SURVEYED)]
    found = zip(paths, in_threads(_numbers_in, paths), strict=True)
    return {number: path for path, numbers in found for number in numbers if number >= 0}


def _numbers_in(path: Path) -> list[int]:
    ids = read_ids(path).ravel()
    return np.unique(np.append(ids[1:][ids[1:] != ids[:-1]], ids[0])).tolist()  # far fewer runs than pixels to sort


def _listed(legend: Legend, used: Mapping[int, Path]) -> dict[int, str]:
    names = dict(legend.names)
    if not legend.numbered and len(names) not in used:
        if _key(names[1]) in {BACKGROUND, *VOID} and 0 in used:
            names = {number - 1: name for number, name in names.items()}
        elif 0 in used:
            raise InputError(
                f"{legend.file}: names {len(names)} classes, and the label images use 0 but not {len(names)}. "
                f'Put its number before each name: "0 {names[1]}", or "1 {names[1]}" if 0 means unlabelled'
            )
    if legend.file and (unnamed := set(used) - set(names) - {0, IGNORE}):
        raise InputError(f"{used[min(unnamed)]}: has the label {min(unnamed)}, which {legend.file} does not name")
    return names


def _key(name: str) -> str:
    return class_key(name).strip("_")  # labelme writes _background_
