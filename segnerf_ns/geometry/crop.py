"""Turn and zoom a camera until the object fills its image, whatever the lens and framing were."""

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor

from segnerf_ns.geometry.projection import Pinhole, pixel_centres, project, projection_matrix, unproject

MARGIN = 1.08


def mask_bounds(mask: Bool[Tensor, "*batch height width"]) -> tuple[Float[Tensor, "*batch 2"], Tensor]:
    """The least and greatest image coordinates in a mask. An empty mask gives the whole image."""
    lines = (mask.any(-2).float(), mask.any(-1).float())
    low = torch.stack([line.argmax(-1) / line.shape[-1] for line in lines], dim=-1)
    high = torch.stack([1 - line.flip(-1).argmax(-1) / line.shape[-1] for line in lines], dim=-1)
    return low, high


def aim_at_mask(
    camera: Pinhole, mask: Bool[Tensor, "*batch height width"], up: Float[Tensor, "*batch 3"] | None = None
) -> Pinhole:
    """A square camera at the same place, centred on the mask, with `up` (or the camera's own) upward."""
    low, high = mask_bounds(mask)
    middle = (low + high) / 2
    offsets = torch.diag_embed((high - low) / 2)
    sights = torch.cat([middle[..., None, :], middle[..., None, :] + offsets, middle[..., None, :] - offsets], dim=-2)
    sights = unproject(camera.intrinsics, sights) @ camera.rotation.mT

    back = -F.normalize(sights[..., 0, :], dim=-1)
    right = F.normalize(torch.linalg.cross(camera.rotation[..., 1] if up is None else up, back), dim=-1)
    rotation = torch.stack([right, torch.linalg.cross(back, right), back], dim=-1)

    local = sights @ rotation
    focal = 0.5 / (MARGIN * (local[..., :2].norm(dim=-1) / -local[..., 2]).amax(-1))
    pose = camera.pose.clone()
    pose[..., :3, :3] = rotation
    centre = torch.full_like(focal, 0.5)
    return Pinhole(pose, torch.stack([focal, focal, centre, centre], dim=-1))


def reproject(
    old: Pinhole, new: Pinhole, size: int
) -> tuple[Float[Tensor, "*batch size size 2"], Float[Tensor, "*batch size size"]]:
    """For two cameras at one place: where each new pixel lies in the old image, and its old depth over its new."""
    sights = unproject(new.intrinsics, pixel_centres(size, size, new.pose.device)) @ new.rotation.mT
    uv, depth_ratio = project(projection_matrix(old), sights + old.position[..., None, :])
    return uv.unflatten(-2, (size, size)), depth_ratio.unflatten(-1, (size, size))


def sample_images(
    images: Float[Tensor, "b v channels height width"], uv: Float[Tensor, "b v rows columns 2"], mode: str = "bilinear"
) -> Float[Tensor, "b v channels rows columns"]:
    """Values at image coordinates, and zero outside the image."""
    sampled = F.grid_sample(images.flatten(0, 1), uv.flatten(0, 1) * 2 - 1, mode=mode, align_corners=False)
    return sampled.unflatten(0, images.shape[:2])
