"""Which views the test protocol shows, and which it asks for."""

from segnerf_ns.data.dataset import StoredObject
from segnerf_ns.errors import InputError
from segnerf_ns.geometry.viewpoints import SOURCES, spread_views

TARGET_COUNT = 25


def source_views(stored: StoredObject, count: int) -> list[int]:
    if not 1 <= count <= len(stored.poses):
        raise InputError(f"{stored.folder}: cannot take {count} source views; it has {len(stored.poses)}")
    return spread_views(stored.poses, count)


def target_views(stored: StoredObject, count: int = TARGET_COUNT) -> list[int]:
    """Evenly spaced views, none of which is one of the paper's sources if the object has enough."""
    sources = source_views(stored, min(len(SOURCES), len(stored.poses)))
    novel = [view for view in range(len(stored.poses)) if view not in sources] or sources
    count = min(count, len(novel))
    return [novel[int((index + 0.5) * len(novel) / count)] for index in range(count)]
