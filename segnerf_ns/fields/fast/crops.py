"""Source images, cropped to their object."""

from typing import NamedTuple

import torch
from jaxtyping import Float, Int
from torch import Tensor

from segnerf_ns.data.batch import Sources
from segnerf_ns.geometry.crop import aim_at_mask, reproject, sample_images
from segnerf_ns.geometry.projection import Pinhole, projection_matrix


class Crops(NamedTuple):
    rgba: Float[Tensor, "objects views 4 size size"]
    """Colour is multiplied by alpha."""
    cameras: Pinhole


class CropTruth(NamedTuple):
    """What the encoder should see in each crop, at the resolution of its feature map."""

    labels: Int[Tensor, "objects views half half"]
    """-1 on the background."""
    relief: Float[Tensor, "objects views half half"] | None
    """Depth beyond that of the object's centre."""


def crop_sources(sources: Sources, size: int, up: Float[Tensor, "objects views 3"] | None = None) -> Crops:
    rgba = sources.rgba.movedim(-1, 2).contiguous() / 255
    rgba[:, :, :3] *= rgba[:, :, 3:]
    cameras = aim_at_mask(sources.cameras, rgba[:, :, 3] > 0.25, up)
    uv, _ = reproject(sources.cameras, cameras, size)
    return Crops(sample_images(rgba, uv), cameras)


def crop_truth(sources: Sources, cameras: Pinhole, size: int) -> CropTruth:
    uv, depth_ratio = reproject(sources.cameras, cameras, size)
    solid = (sources.rgba[..., 3] > 127).float()
    labels = solid if sources.labels is None else solid * (sources.labels + 1)
    depth = torch.zeros_like(solid) if sources.depth is None else sources.depth
    labels, depth = sample_images(torch.stack([labels, depth], dim=2), uv, "nearest").unbind(2)
    relief = depth / depth_ratio - projection_matrix(cameras)[..., 2, 3, None, None]
    return CropTruth(labels.long() - 1, None if sources.depth is None else relief)
