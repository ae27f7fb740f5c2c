"""Sources, truth and predictions as tiles to look at."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

from segnerf_ns.data.dataset import StoredObject
from segnerf_ns.evaluation.methods import Prediction
from segnerf_ns.evaluation.scoring import TrueView
from segnerf_ns.evaluation.views import source_views
from segnerf_ns.geometry.viewpoints import look_at_origin, to_pixels
from segnerf_ns.palette import part_colours

Tile = UInt8[np.ndarray, "height width 3"]
SHOWN_FROM = look_at_origin(-50, 20, 1.0)[:3, 2]  # far from every source, and from low enough to see the legs


def shown_view(stored: StoredObject, among: Sequence[int] = ()) -> int:
    views = list(among or range(len(stored.poses)))
    return views[int((stored.poses[views, :3, 2] @ SHOWN_FROM).argmax())]


def colour_tile(colour: Float[np.ndarray, "height width 3"]) -> Tile:
    return (255 * colour).round().astype(np.uint8)


def parts_tile(labels: Int[np.ndarray, "height width"], mask: Bool[np.ndarray, "height width"]) -> Tile:
    return np.where(mask[..., None], part_colours(int(labels.max()))[labels], np.uint8(255))


def blank_tile(stored: StoredObject) -> Tile:
    return np.full((*stored.size, 3), 255, np.uint8)


def source_tiles(stored: StoredObject, count: int) -> list[Tile]:
    return [colour_tile(TrueView.read(stored, view).colour) for view in source_views(stored, count)]


def true_tiles(stored: StoredObject, view: int) -> list[Tile]:
    """Colour and parts."""
    colour, mask, labels = TrueView.read(stored, view)
    return [colour_tile(colour), blank_tile(stored) if labels is None else parts_tile(labels, mask)]


def predicted_tiles(prediction: Prediction, stored: StoredObject, view: int) -> list[Tile]:
    """Colour and parts. A method that draws no pictures is shown by its labels on the true points, or by its own."""
    colour, labels = prediction.view(view)
    parts = blank_tile(stored) if labels is None else parts_tile(labels, labels > 0)
    if labels is None and (points := stored.points()) is not None:
        if (labels := prediction.segment(points.xyz)) is not None:
            parts = _dots(points.xyz, labels, stored, view)
        elif colour is None and (surface := prediction.surface()) is not None:
            parts = _dots(surface, np.zeros(len(surface), int), stored, view)
    return [blank_tile(stored) if colour is None else colour_tile(colour), parts]


def _dots(points: Float[np.ndarray, "n 3"], labels: Int[np.ndarray, " n"], stored: StoredObject, view: int) -> Tile:
    pixels, depth = to_pixels(points, stored.poses[view], stored.intrinsics[view])
    far_first = np.argsort(-depth)
    corners = (pixels[far_first, None] - 0.5).astype(int) + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    x, y = corners.clip(0, np.array(stored.size[::-1]) - 1).transpose(2, 0, 1)
    image = np.full(stored.size, -1)
    image[y, x] = labels[far_first, None]
    return parts_tile(image.clip(0), image >= 0)
