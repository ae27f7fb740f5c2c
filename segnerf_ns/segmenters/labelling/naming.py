"""Putting a name to each of a scene's things, from the views that show it best."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float, Int, UInt8
from PIL import Image
from rich.progress import track
from scipy import ndimage

from segnerf_ns.console import console
from segnerf_ns.data.scenes import SceneView
from segnerf_ns.errors import InputError
from segnerf_ns.geometry.inpainting import smoothly_filled
from segnerf_ns.segmenters import siglip
from segnerf_ns.segmenters.labelling.room_geometry import RoomGeometry, measured
from segnerf_ns.segmenters.labelling.wholes import MOSTLY, paint
from segnerf_ns.shapes.class_lists import MOST_CLASSES, class_key, is_void

BOUNDARIES = ("floor", "wall", "ceiling")
INDOORS = """
    chair, stool, bench, sofa, bed, table, desk, counter, cabinet, chest of drawers, shelf, door, window, blinds,
    curtain, rug, stairs, skirting board, radiator, fireplace, air vent, light switch, socket, lamp, ceiling light, fan,
    clock, picture, mirror, whiteboard, television, monitor, computer, laptop, keyboard, computer mouse, phone, tablet,
    speaker, printer, camera, cable, book, paper, pen, box, basket, bag, waste bin, plant, vase, candle, sculpture,
    animal figure, toy, ball, cushion, blanket, towel, clothes, shoe, bottle, cup, bowl, plate, pan, food, fridge, oven,
    microwave, washing machine, sink, toilet, bath, bicycle, guitar, tool, person, cat, dog
"""
BEST_VIEWS = 2
LARGE = 0.2  # of an image
FLATNESS = 0.025  # by which a name must fit better than a boundary, for a thing that lies flat in that
VASTNESS = 0.08  # added to a boundary's fit for what fills an image, since a bare wall looks like little


def class_names(given: Sequence[str]) -> tuple[str, ...]:
    """The boundaries are always among them, or a wall would have to be called a chair."""
    names = [name.strip() for name in given or INDOORS.split(",")]
    if empty := [name for name in names if not name or is_void(name)]:
        raise InputError(f"--classes: {empty[0]!r} means no class, and cannot name a thing")
    if len(names) > MOST_CLASSES - len(BOUNDARIES):
        raise InputError(f"--classes: there are {len(names):,}; the limit is {MOST_CLASSES - len(BOUNDARIES):,}")
    return tuple({class_key(name): name for name in (*BOUNDARIES, *names)}.values())


def name_things(
    things: Sequence[Int[np.ndarray, "height width"]],
    sighting: Callable[[int, int], siglip.Sighting],
    classes: Sequence[str],
    lying_in: Int[np.ndarray, " things"],
) -> Int[np.ndarray, " things"]:
    """A label for each number in the views' images of things. `sighting` takes a view and a thing."""
    labels = np.zeros_like(lying_in)
    areas = np.array([np.bincount(image.ravel(), minlength=len(labels)) for image in things], float)
    filling = (areas / areas.sum(1, keepdims=True)).max(0)
    for own, image in zip(areas, things, strict=True):  # a thing that is cut off is harder to know
        own[np.concatenate([image[[1, -2]].ravel(), image[:, [1, -2]].ravel()])] /= 4
    texts = siglip.embed_texts(classes)
    patterns: dict[int, np.ndarray] = {}  # how well each name fits the largest piece of each boundary
    for thing in track(1 + np.argsort(-filling[1:]), "Naming things", console=console):
        best = [view for view in np.argsort(-areas[:, thing])[:BEST_VIEWS] if areas[view, thing]]
        fits = texts @ siglip.embed_thing([sighting(view, thing) for view in best])
        fits[: len(BOUNDARIES)] += VASTNESS * filling[thing]
        if boundary := lying_in[thing]:  # unless it is clearly something else, it is a pattern or a shadow there
            if filling[thing] > LARGE:
                patterns.setdefault(boundary, fits.copy())
            least = max(fits[: len(BOUNDARIES)].max() + FLATNESS, siglip.LEAST_FIT)
            fits[fits < patterns.get(boundary, 0) + FLATNESS] = 0
            fits[boundary - 1] = least
        labels[thing] = fits.argmax() + 1
    return labels


def uncovered(picture: UInt8[np.ndarray, "height width 3"], things: np.ndarray, thing: int) -> siglip.Sighting:
    """With the things that it surrounds painted out, or a wall would be named after a figure before it."""
    from skimage.morphology import convex_hull_image  # slow to import

    areas, mask = np.bincount(things.ravel()), things == thing
    surrounded = np.bincount(things[convex_hull_image(mask)], minlength=len(areas)) > areas / 2
    in_front = surrounded[things] & ~mask & (things > 0)
    hidden = ndimage.binary_dilation(in_front, iterations=4) & ~ndimage.binary_erosion(mask, iterations=4)
    if not in_front.any() or not (mask & ~hidden).any():
        return picture, mask
    mask = smoothly_filled(np.dstack([mask] * 3).astype(np.float32), ~hidden)[..., 0] > 0.5
    known = np.array(Image.fromarray(~hidden).resize((picture.shape[1], len(picture))))
    return smoothly_filled(picture.astype(np.float32), known).astype(np.uint8), mask


def boundary_image(view: SceneView, room: RoomGeometry, up: Float[np.ndarray, "3"]) -> Int[np.ndarray, "height width"]:
    """The label of the boundary in which each pixel lies, by the way that faces, or 0."""
    labels = 2 - np.rint(0.75 * room.planes[:, :3] @ up).astype(int)
    return paint(room.boundaries_in(view), dict(enumerate(labels)))


def boundaries_of(
    things: Sequence[np.ndarray], views: Sequence[SceneView], boundaries: Sequence[np.ndarray]
) -> Int[np.ndarray, " things"]:
    """The label of the boundary in which each thing lies, or 0."""
    count = max(image.max() for image in things) + 1
    on, totals = np.zeros((len(BOUNDARIES) + 1, count)), np.zeros(count)
    for image, view, boundary in zip(things, views, boundaries, strict=True):
        totals += np.bincount(image[measured(view)], minlength=count)
        np.add.at(on, (boundary, image), 1)
    on[0] = 0
    return on.argmax(0) * (on.sum(0) > MOSTLY * totals)
