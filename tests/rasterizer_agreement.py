"""Checks that PyTorch3D and Embree see the same. `.ci/pytorch3d` runs this in an environment that has both."""

import numpy as np

from segnerf_ns.geometry.viewpoints import framing_distance, look_at_origin, pinhole, spiral
from segnerf_ns.shapes.rasterizers import rasterizer

REQUIRED = 0.995
SIZE = 128


def knotted_tube_and_shards():
    """Small curved faces that hide each other, and large ones that cross, with no symmetry to hide a flip."""
    along, around = np.meshgrid(np.linspace(0, 2 * np.pi, 120), np.linspace(0, 2 * np.pi, 12), indexing="ij")
    radius = 0.5 + 0.2 * np.cos(3 * along) + 0.08 * np.cos(around)
    height = 0.3 * np.sin(3 * along) + 0.08 * np.sin(around)
    tube = np.stack([radius * np.cos(2 * along), radius * np.sin(2 * along), height], -1).reshape(-1, 3)
    first = np.arange(len(tube)).reshape(along.shape)[:-1, :-1].reshape(-1, 1)
    shards = np.random.default_rng(0).uniform(-0.55, 0.55, (36, 3))
    faces = [np.add(first, [0, 1, 12]), np.add(first, [1, 13, 12]), len(tube) + np.arange(36).reshape(-1, 3)]
    return np.vstack([tube, shards]).astype(np.float32), np.vstack(faces)


def agreement(vertices, faces, fov, views=6):
    """Of the pixels that either back end covers, the share with the same face, barycentrics and depth."""
    poses = look_at_origin(*spiral(views), framing_distance(fov))
    lens = pinhole(fov, SIZE) + np.array([0, 0, 1.5, -2.25], np.float32)
    found = [rasterizer(name)(vertices, faces, poses, lens, SIZE) for name in ("embree", "pytorch3d")]
    same = covered = 0
    for one, other in zip(*found):  # noqa: B905
        _, here, there = np.intersect1d(one.pixels, other.pixels, return_indices=True)
        alike = one.faces[here] == other.faces[there]
        alike &= np.abs(one.depth[here] - other.depth[there]) < 1e-3
        alike &= np.abs(one.barycentrics[here] - other.barycentrics[there]).max(1) < 1e-2
        same, covered = same + alike.sum(), covered + len(np.union1d(one.pixels, other.pixels))
    return same / covered


if __name__ == "__main__":
    for fov in (20, 40, 80):
        share = agreement(*knotted_tube_and_shards(), fov)
        print(f"field of view {fov}: the back ends agree on {share:.3%} of covered pixels")
        if not share >= REQUIRED:
            raise SystemExit(f"that is less than {REQUIRED:.1%}")
