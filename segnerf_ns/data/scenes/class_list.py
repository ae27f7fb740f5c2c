"""A scene's list of classes."""

from pathlib import Path

from segnerf_ns.data.scenes.contents import Legend
from segnerf_ns.errors import InputError, reading
from segnerf_ns.shapes.files import find, read_json
from segnerf_ns.shapes.label_files import EMPTY_CELLS, NUMBERED, read_classes

LISTS = ("classes.txt", "class_names.txt", "labels.txt")
PANOPTIC = "panoptic_classes.json"


def find_legend(root: Path) -> Legend:
    if path := next(filter(None, (find(root, name) for name in LISTS)), None):
        return read_class_list(path)
    if path := find(root, PANOPTIC):  # nerfstudio reads the "thing" images, whose numbers are places in that list
        with reading(path, "nerfstudio's panoptic classes"):
            return Legend(dict(enumerate(map(str, read_json(path)["thing"]))), path)
    return Legend()


def read_class_list(path: Path) -> Legend:
    """One name a line: in order from 1, or each after its number. Numbers may start at 0 and have gaps."""
    with reading(path, "UTF-8 text"):
        lines = [line.strip(EMPTY_CELLS) for line in path.read_text(encoding="utf-8-sig").splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    rows = [NUMBERED.fullmatch(line.replace('"', "")) for line in lines]
    if 2 * sum(map(bool, rows)) <= len(rows):
        return Legend(dict(enumerate(read_classes(path), 1)), path, numbered=False)
    names: dict[int, str] = {}
    for line, row in zip(lines, rows, strict=True):
        if row and int(row[1]) not in names:
            names[int(row[1])] = row[2].strip(EMPTY_CELLS)
        elif names:  # what comes before the first class is a heading
            raise InputError(f"{path}: {line!r} needs a number of its own before the name")
    return Legend(names, path)
