"""Ray casting on the CPU."""

from collections.abc import Iterator
from itertools import product

import numpy as np
from embreex.mesh_construction import TriangleMesh
from embreex.rtcore_scene import EmbreeScene
from jaxtyping import Float, Int

from segnerf_ns.geometry.viewpoints import pixel_directions, to_pixels
from segnerf_ns.shapes.rasterizers import Fragments


def rasterize(
    vertices: Float[np.ndarray, "vertices 3"],
    faces: Int[np.ndarray, "faces 3"],
    poses: Float[np.ndarray, "views 4 4"],
    intrinsics: Float[np.ndarray, "4"],
    size: int,
) -> Iterator[Fragments]:
    scene = EmbreeScene(robust=True)
    TriangleMesh(scene=scene, vertices=vertices.astype(np.float32), indices=faces.astype(np.int32))
    directions = pixel_directions(intrinsics, (size, size)).reshape(-1, 3)
    box = np.array(list(product(*np.stack([vertices.min(0), vertices.max(0)], 1))))
    for pose in poses.astype(np.float32):
        pixels = _pixels_around(box, pose, intrinsics, size)
        rays = directions.take(pixels, 0) @ pose[:3, :3].T
        found = scene.run(np.tile(pose[:3, 3], (len(rays), 1)), rays, output=1)
        hit = np.flatnonzero(found["primID"] >= 0)
        u, v = found["u"][hit], found["v"][hit]
        yield Fragments(pixels[hit], found["primID"][hit], np.stack([1 - u - v, u, v], 1), found["tfar"][hit])


def _pixels_around(
    box: Float[np.ndarray, "8 3"], pose: Float[np.ndarray, "4 4"], intrinsics: Float[np.ndarray, "4"], size: int
) -> Int[np.ndarray, " pixels"]:
    """The pixels that can see the box: no other needs a ray."""
    corners, depth = to_pixels(box, pose, intrinsics)
    if depth.min() <= 0:
        return np.arange(size * size)
    (left, top), (right, bottom) = np.clip([corners.min(0), corners.max(0) + 1], 0, size).astype(int)
    return (np.arange(top, bottom)[:, None] * size + np.arange(left, right)).ravel()
