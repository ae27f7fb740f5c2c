"""Which views the test protocol shows, and which it asks for."""

import numpy as np

from segnerf_ns.data.dataset import StoredObject
from segnerf_ns.errors import InputError
from segnerf_ns.geometry.viewpoints import look_at_origin, spiral

SPIRAL_VIEWS = 250
SOURCES = (135, 192, 0, 249)
"""On the paper's spiral: from the front and above, from behind, from the top, and from straight ahead."""
TARGET_COUNT = 25


def source_views(stored: StoredObject, count: int) -> list[int]:
    """The object's views nearest to the paper's sources, and then those farthest from all chosen so far."""
    if not 1 <= count <= len(stored.poses):
        raise InputError(f"{stored.folder}: cannot take {count} source views; it has {len(stored.poses)}")
    directions = stored.poses[:, :3, 2]
    wanted = look_at_origin(*spiral(SPIRAL_VIEWS), 1)[list(SOURCES), :3, 2]
    chosen: list[int] = []
    for index in range(count):
        merit = directions @ wanted[index] if index < len(wanted) else -(directions @ directions[chosen].T).max(1)
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
    return chosen


def target_views(stored: StoredObject, count: int = TARGET_COUNT) -> list[int]:
    """Evenly spaced views, none of which is one of the paper's sources if the object has enough."""
    sources = source_views(stored, min(len(SOURCES), len(stored.poses)))
    novel = [view for view in range(len(stored.poses)) if view not in sources] or sources
    count = min(count, len(novel))
    return [novel[int((index + 0.5) * len(novel) / count)] for index in range(count)]
