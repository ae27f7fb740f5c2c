"""Back ends that find which triangle each pixel sees. They also run on Python 3.9, for PyTorch3D's sake."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Callable, Literal, NamedTuple  # noqa: UP035

import numpy as np
from jaxtyping import Float, Int

Backend = Literal["auto", "embree", "pytorch3d"]


class Fragments(NamedTuple):
    """What one view sees, for the covered pixels only."""

    pixels: Int[np.ndarray, " hits"]
    """Row * width + column, ascending."""
    faces: Int[np.ndarray, " hits"]
    barycentrics: Float[np.ndarray, "hits 3"]
    depth: Float[np.ndarray, " hits"]
    """Along the camera's axis."""


def rasterizer(backend: Backend) -> Callable[..., Iterator[Fragments]]:
    """The back end's `rasterize(vertices, faces, poses, intrinsics, size)`. Cameras stand outside the unit sphere."""
    return import_module(f"{__name__}.{resolve(backend)}").rasterize


def resolve(backend: Backend) -> Backend:
    """Turn "auto" into PyTorch3D where it is installed with CUDA, and into Embree elsewhere."""
    if backend != "auto":
        return backend
    on_cuda = find_spec("pytorch3d") and import_module(f"{__name__}.pytorch3d").has_cuda()
    return "pytorch3d" if on_cuda else "embree"
