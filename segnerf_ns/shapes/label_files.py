"""Class lists and .seg files."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Int

from segnerf_ns.errors import InputError, reading
from segnerf_ns.shapes.files import read_lines

MOST_CLASSES = 1000
NUMBERED = re.compile(r"(\d+)[\s,;:.)]+(\S.*)")
EMPTY_CELLS = ' \t,;"'  # what a spreadsheet puts around a row's one value


def read_classes(path: Path) -> tuple[str, ...]:
    """Names of labels 1..K: one a line, in order or each after its number."""
    with reading(path, "UTF-8 text"):
        lines = _without_comments(path.read_text(encoding="utf-8-sig").splitlines())
    if any("\0" in line for line in lines):
        raise InputError(f"{path}: is not UTF-8 text")
    numbered = [match for line in lines if (match := NUMBERED.fullmatch(line))]
    if numbered and len(numbered) == len(lines):
        rows = sorted((int(match[1]), match[2].strip(EMPTY_CELLS)) for match in numbered)
        rows = rows[1:] if rows[0][0] == 0 and class_key(rows[0][1]) in ("other", "background") else rows
        if [number - rows[0][0] for number, _ in rows] != list(range(len(rows))) or (rows and rows[0][0] > 1):
            raise InputError(f"{path}: its classes must be numbered 1, 2, 3 and so on, without gaps")
        lines = [name for _, name in rows]
    if not 0 < len(lines) <= MOST_CLASSES:
        raise InputError(f"{path}: names {len(lines)} classes; it needs from 1 to {MOST_CLASSES}, one a line")
    keys = [class_key(line) for line in lines]
    for index, line in enumerate(lines):
        if keys[index] in keys[:index]:
            raise InputError(f"{path}: names the class {line!r} twice")
    if len(lines) == 1 and re.search(r"[,;\t]", lines[0]):
        raise InputError(f"{path}: {lines[0]!r} looks like several classes; put one on each line")
    return tuple(lines)


def read_seg(path: Path) -> Int[np.ndarray, " faces"]:
    """Whole numbers, between any line ends, spaces, commas or semicolons. 2.0 is 2, as NumPy saves it."""
    words = re.findall(r'[^\s,;"]+', "\n".join(_without_comments(read_lines(path))))
    with reading(path, "one whole number for each face"):
        labels = np.array(words, np.float64)
        if (wrong := ~(np.abs(labels) < 2**31) | (labels != labels.round())).any():
            raise ValueError(f"label {wrong.argmax() + 1} is {words[wrong.argmax()]}")
    return labels.astype(np.int64)


def check_numbering(listed: Path, count: int, used: Iterable[set[int]]) -> None:
    """Refuse labels 0..K-1 for K classes: they may count from 0, or may mean "other" and lack the last class."""
    zero = False
    for numbers in used:
        if count in numbers:
            return
        zero |= 0 in numbers
    if zero:
        raise InputError(
            f"{listed}: names {count} classes, and the labels seen include 0 but not {count}. "
            'Give --first-label 0 if 0 is the first class, or --first-label 1 if 0 means "other"'
        )


def numbered_classes(count: int) -> tuple[str, ...]:
    return tuple(f"part_{label}" for label in range(1, count + 1))


def class_key(name: str) -> str:
    """What is left of a name when case and the kind of separator do not count."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def _without_comments(lines: list[str]) -> list[str]:
    return [kept for line in lines if (kept := line.strip().strip(EMPTY_CELLS)) and not kept.startswith("#")]
