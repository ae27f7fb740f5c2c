"""Class lists and .seg files."""

from pathlib import Path

import numpy as np
from jaxtyping import Int

from segnerf_ns.shapes.files import read_lines

MOST_CLASSES = 1000


def read_classes(path: Path) -> tuple[str, ...]:
    return tuple(read_lines(path))


def read_seg(path: Path) -> Int[np.ndarray, " faces"]:
    return np.array(read_lines(path), int)
