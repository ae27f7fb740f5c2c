"""Separating an object from its background in a photo, with SAM 2.1."""

import functools
from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image
from scipy import ndimage

from segnerf_ns.errors import InputError
from segnerf_ns.inference import sam

CENTRAL_POINTS = [(x, y) for x in (0.35, 0.5, 0.65) for y in (0.3, 0.5, 0.7)]
CENTRAL_BOXES = [(inset, inset, 1 - inset, 1 - inset) for inset in (0.01, 0.1, 0.2)]
BOX_MARGIN = 0.008
LENIENCE = 0.5  # a mask that is too small carves off legs; one that is too large does less harm
LEAST_MERIT = 0.08
FLAT = 3.0  # grey levels; a photo that varies less shows nothing

Mask = Bool[np.ndarray, "height width"]


def cut_out(
    photo: UInt8[np.ndarray, "height width channels"], *, at: tuple[float, float] | None = None, name: str = "the photo"
) -> UInt8[np.ndarray, "height width 4"]:
    """The photo, transparent but for its main object, or the one at the pixel (x, y)."""
    height, width = photo.shape[:2]
    if at and not (0 <= at[0] < width and 0 <= at[1] < height):
        raise InputError(f"{name}: the point {at[0]:g} {at[1]:g} is outside its {width} x {height} pixels")
    image = Image.fromarray(photo[..., :3])
    small = image.resize((sam.SIDE, sam.SIDE), Image.Resampling.BILINEAR)
    if np.array(small).std((0, 1)).max() < FLAT:
        raise InputError(f"{name}: there is no object in it")

    model = sam.load("try again online, or give --mask")
    ask = functools.partial(sam.ask, model, sam.embed(model, small))
    if at:
        x, y = at[0] / width, at[1] / height
        logits, scores = ask(points=[(x, y)])
    else:
        logits, scores = map(np.concatenate, zip(ask(points=CENTRAL_POINTS), ask(boxes=CENTRAL_BOXES), strict=True))
    merits = [score * _merit(mask > 0) for mask, score in zip(logits, scores, strict=True)]
    if max(merits) < (0.01 if at else LEAST_MERIT):
        raise InputError(f"{name}: found no object in it; point at one with --at X Y, or give --mask")
    logits = _complete(ask, sam.without_specks(logits[np.argmax(merits)]) > 0)
    full_size = np.array(Image.fromarray(logits).resize(image.size, Image.Resampling.BICUBIC))
    return np.dstack([photo[..., :3], np.uint8(255) * (full_size > 0)])


def _complete(ask: Callable, first: Mask) -> Float[np.ndarray, "height width"]:
    """SAM tends to keep one material of an object. Ask for all that lies in its box, and then for a clean outline."""
    box = np.array(Image.fromarray(first).getbbox()) / len(first) + BOX_MARGIN * np.array([-1, -1, 1, 1])
    everything = ask(boxes=[box.tolist()])[0].max(0)
    (logits,), _ = ask(boxes=[box.tolist()], draft=everything)
    return sam.without_specks(ndimage.gaussian_filter(logits, 0.7) + LENIENCE)


def _merit(mask: Mask) -> float:
    """The main object is large and clear of the edges. A wall or a floor is only the first, and a part the second."""
    edge = np.concatenate([mask[1], mask[-2], mask[:, 1], mask[:, -2]]).mean()
    extent = mask.any(0).mean() * mask.any(1).mean()
    return float((mask.mean() * extent) ** 0.25 * max(0.0, 1 - 6 * edge))
