"""The default labels: SAM outlines everything, the views agree on things, and SigLIP names those."""

import functools
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Int
from rich.progress import track
from scipy import ndimage

from segnerf_ns.console import console
from segnerf_ns.containers import evenly
from segnerf_ns.data.frames import Frame, nearest
from segnerf_ns.data.placement import STEREO_VIEWS, has_depth, strays, with_stereo_depth
from segnerf_ns.data.scenes import Scene, SceneView
from segnerf_ns.data.scenes.inferred import outlines_of, stamp_of
from segnerf_ns.data.scenes.shrinking import Shrunk
from segnerf_ns.errors import InputError
from segnerf_ns.segmenters.labelling.everything import (
    Masks,
    is_outlined,
    outline_everything,
    read_outlines,
    write_outlines,
)
from segnerf_ns.segmenters.labelling.labeller import upright_image
from segnerf_ns.segmenters.labelling.naming import BOUNDARIES, boundaries_of, boundary_image, name_things, uncovered
from segnerf_ns.segmenters.labelling.room_geometry import RoomGeometry
from segnerf_ns.segmenters.labelling.wholes import find_wholes, paint
from segnerf_ns.segmenters.siglip import Sighting

SIDE = 400  # of the views in which masks are compared


def frames_to_outline(scene: Scene, count: int) -> list[int]:
    """Evenly spaced, with the test frames' share among them."""
    tests = evenly(scene.held_out, count * len(scene.held_out) // len(scene.frames))
    return sorted(tests + evenly(sorted(set(range(len(scene.frames))) - set(scene.held_out)), count - len(tests)))


def not_outlined(root: Path, frames: Sequence[Frame]) -> list[Frame]:
    return [frame for frame in frames if not is_outlined(outlines_of(root, frame), stamp_of(frame))]


def outline(root: Path, frames: Sequence[Frame]) -> None:
    for frame in track(frames, f"Outlining {len(frames)} frames", console=console) if frames else ():
        write_outlines(outlines_of(root, frame), outline_everything(upright_image(frame)), stamp_of(frame))


def label_things(
    scene: Scene, chosen: Sequence[int], classes: Sequence[str]
) -> tuple[dict[int, Int[np.ndarray, "height width"]], Int[np.ndarray, " things"]]:
    """An upright image of things for each chosen frame, and each thing's label."""
    frames = [scene.frames[index] for index in chosen]
    with console.status("Finding the things on which the frames agree"):
        views = _with_depth(scene, chosen)
        masks = [_in_view(read_outlines(outlines_of(scene.root, frame)), frame) for frame in frames]
        room = RoomGeometry(views, masks)
        wholes = find_wholes(views, masks, room)
    if not any(wholes):
        raise InputError(
            f"{scene.root}: its frames agree on no thing; they must overlap, and be taken from several places"
        )
    things = list(map(paint, masks, wholes))
    upright = [  # read again, since all the outlines at full size would fill the memory
        paint(read_outlines(outlines_of(scene.root, frame)), own) for frame, own in zip(frames, wholes, strict=True)
    ]
    picture = functools.lru_cache(16)(lambda view: np.array(upright_image(frames[view])))

    def sighting(view: int, thing: int) -> Sighting:
        return uncovered(picture(view), upright[view], thing)

    boundaries = [boundary_image(view, room, scene.up) for view in views]
    labels = name_things(things, sighting, classes, boundaries_of(things, views, boundaries))
    joined = room.fragments(things, views, labels * (labels > len(BOUNDARIES)))
    images = [
        _with_boundaries(joined[image], np.rot90(boundary, frame.turns), len(labels))
        for image, boundary, frame in zip(upright, boundaries, frames, strict=True)
    ]
    return dict(zip(chosen, images, strict=True)), np.append(labels, np.arange(len(BOUNDARIES)) + 1)


def _with_boundaries(things: np.ndarray, boundaries: np.ndarray, first: int) -> Int[np.ndarray, "height width"]:
    """Wide gaps between the masks go to the boundary that they lie in. Those are numbered from `first`."""
    boundaries = cv2.resize(boundaries.astype(np.uint8), things.shape[::-1], interpolation=cv2.INTER_NEAREST)
    gaps = ndimage.binary_opening((things == 0) & (boundaries > 0), iterations=3)
    return np.where(gaps, boundaries.astype(int) + first - 1, things)


def _with_depth(scene: Scene, chosen: Sequence[int]) -> list[SceneView]:
    if has_depth(views := scene.read_all(chosen, SIDE)):
        return views
    # Stereo is better between close neighbours.
    others = evenly(sorted(set(range(len(scene.frames))) - set(chosen)), max(STEREO_VIEWS - len(chosen), 0))
    views = with_stereo_depth(views + scene.read_all(others, SIDE))
    return [
        view._replace(depth=None) if lost else view
        for view, lost in zip(views[: len(chosen)], strays(views), strict=False)
    ]


def _in_view(masks: Masks, frame: Frame) -> Masks:
    stored, centres = np.rot90(masks, -frame.turns, (1, 2)), Shrunk.of(frame, SIDE).centres
    lookup = ((centres + 0.5) * np.divide(stored.shape[1:], frame.size)[::-1] - 0.5).astype(np.float32)
    return np.array([nearest(mask, lookup) for mask in stored], bool).reshape(-1, *centres.shape[:2])
