"""The paper's rasteriser: on a GPU if it can, and otherwise, very slowly, on the CPU."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from jaxtyping import Float, Int
from pytorch3d.renderer.mesh.rasterize_meshes import rasterize_meshes
from pytorch3d.structures import Meshes

from segnerf_ns.geometry.viewpoints import to_pixels
from segnerf_ns.shapes.rasterizers import Fragments

FACES_PER_BATCH = 500_000  # over all views of a batch; every bin of every view has room for every face


@cache
def has_cuda() -> bool:
    """Whether there is a GPU and this build of PyTorch3D has kernels for it."""
    if not torch.cuda.is_available():
        return False
    try:
        rasterize_meshes(Meshes(torch.eye(3, device="cuda")[None], torch.tensor([[[0, 1, 2]]], device="cuda")), 8)
    except RuntimeError:
        return False
    return True


def rasterize(
    vertices: Float[np.ndarray, "vertices 3"],
    faces: Int[np.ndarray, "faces 3"],
    poses: Float[np.ndarray, "views 4 4"],
    intrinsics: Float[np.ndarray, "4"],
    size: int,
) -> Iterator[Fragments]:
    device = "cuda" if has_cuda() else "cpu"
    triangles = torch.as_tensor(faces, dtype=torch.int64, device=device)
    step = int(np.clip(FACES_PER_BATCH // len(faces), 1, 32))
    for start in range(0, len(poses), step):
        projected = np.stack([_to_ndc(vertices, pose, intrinsics, size) for pose in poses[start : start + step]])
        meshes = Meshes(torch.from_numpy(projected).to(device), triangles.expand(len(projected), -1, -1))
        found = rasterize_meshes(
            meshes, size, faces_per_pixel=1, max_faces_per_bin=len(faces), perspective_correct=True
        )
        seen, depth, barycentrics = (each.flatten(1, 3).cpu().numpy() for each in found[:3])
        for view in range(len(projected)):
            hit = np.flatnonzero(seen[view] >= 0)
            # PyTorch3D numbers the faces of a whole batch in a row.
            yield Fragments(hit, seen[view, hit] % len(faces), barycentrics[view, hit], depth[view, hit])


def _to_ndc(
    vertices: Float[np.ndarray, "vertices 3"],
    pose: Float[np.ndarray, "4 4"],
    intrinsics: Float[np.ndarray, "4"],
    size: int,
) -> Float[np.ndarray, "vertices 3"]:
    """PyTorch3D's coordinates: +X left and +Y up, from -1 to 1 across the image, with depth as it is."""
    pixels, depth = to_pixels(vertices, pose, intrinsics)
    return np.column_stack([1 - 2 * pixels / size, depth]).astype(np.float32)
