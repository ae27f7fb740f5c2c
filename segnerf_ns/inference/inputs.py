"""Images and cameras as callers have them, made into a batch."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import UInt8
from PIL import Image

from segnerf_ns.data.batch import Sources, join, take
from segnerf_ns.data.frames import alpha_from_white
from segnerf_ns.data.photos import as_shown, read_photo
from segnerf_ns.errors import InputError
from segnerf_ns.inference.camera import Camera, as_cameras

ImageLike = str | os.PathLike | Image.Image | np.ndarray | torch.Tensor

MAX_SOURCES = 64
MIN_PIXELS = 12
TYPICAL_FOCAL = 1.7  # in units of the object's size in the image


def as_sources(images: Sequence[ImageLike], cameras: Any, size: int) -> Sources:
    """Unless all are alike and small already, they are cut down to about the `size` that the network reads."""
    if isinstance(images, ImageLike) and getattr(images, "ndim", 3) < 4:
        images = [images]
    if not 1 <= len(images) <= MAX_SOURCES:
        raise InputError(f"give from 1 to {MAX_SOURCES} images, not {len(images)}")
    posed = [None] * len(images) if cameras is None else as_cameras(cameras)
    if len(posed) != len(images):
        raise InputError(f"there are {len(images)} images but {len(posed)} cameras")

    views = []
    for index, (image, camera) in enumerate(zip(images, posed, strict=True)):
        name = str(image) if isinstance(image, str | os.PathLike) else f"image {index}"
        rgba = _as_rgba(image, name)
        if camera is not None and tuple(camera.size) != rgba.shape[:2]:
            raise InputError(f"{name}: its height and width are {rgba.shape[:2]}, but its camera's are {camera.size}")
        views.append((rgba, camera))
    small = len({rgba.shape for rgba, _ in views}) == 1 and max(views[0][0].shape) <= 2 * size
    fitted = [(rgba, camera) if small and camera else _window(rgba, camera, size * 5 // 4) for rgba, camera in views]
    return take(join([Sources(torch.tensor(rgba), camera.as_pinhole()) for rgba, camera in fitted], torch.stack), None)


def _as_rgba(image: ImageLike, name: str) -> UInt8[np.ndarray, "height width 4"]:
    if isinstance(image, str | os.PathLike):
        pixels = read_photo(Path(image))
    elif isinstance(image, Image.Image):
        pixels = as_shown(image)
    else:
        pixels = image.numpy(force=True) if isinstance(image, torch.Tensor) else np.asarray(image)
        if pixels.dtype.kind == "f" and 0 <= pixels.min() <= pixels.max() <= 1.001:
            pixels = (255 * pixels).round().astype(np.uint8)
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (3, 4):
            raise InputError(f"{name}: must be height x width x 3 or 4, as bytes or as floats from 0 to 1")
        pixels = np.array(Image.fromarray(pixels).convert("RGBA"))
    return check_object(alpha_from_white(pixels), name)


def check_object(rgba: UInt8[np.ndarray, "height width 4"], name: str) -> UInt8[np.ndarray, "height width 4"]:
    solid = np.count_nonzero(rgba[..., 3] > 127)
    if solid == rgba[..., 3].size:
        raise InputError(f"{name}: nothing tells the object from the background; it needs a mask, or `cut_out`")
    if solid < MIN_PIXELS:
        raise InputError(f"{name}: there is no object in it")
    return rgba


def _window(rgba: UInt8[np.ndarray, "height width 4"], camera: Camera | None, size: int) -> tuple[np.ndarray, Camera]:
    """A square around the object. An image without a camera gets one at the origin that looks at the object."""
    bounds = np.array(Image.fromarray(rgba[..., 3] > 127).getbbox()).reshape(2, 2)
    side = int(1.2 * np.ptp(bounds, axis=0).max()) + 2
    left, top = (bounds.sum(0) - side) // 2
    window = Image.fromarray(rgba).crop((left, top, left + side, top + side))
    window = window.resize((size, size), Image.Resampling.BILINEAR)
    if camera is None:
        pose, intrinsics = np.eye(4), size * np.array([TYPICAL_FOCAL, TYPICAL_FOCAL, 0.5, 0.5])
    else:
        pose, intrinsics = camera.pose, (camera.intrinsics - np.array([0, 0, left, top])) * size / side
    return np.array(window), Camera(pose, intrinsics, (size, size))
