"""Random changes that keep a small collection from being learnt by heart, and prepare the model for photos."""

import math

import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from torch import Tensor

from segnerf_ns.data.batch import Batch, Targets
from segnerf_ns.fields.base import Poses
from segnerf_ns.fields.fast.crops import Crops
from segnerf_ns.geometry.projection import Pinhole, transform_camera, transform_rays

TURN, SHIFT, GROWTH = math.radians(2), 0.02, 0.02  # deviations of a frame that was estimated
ROLL = math.radians(4)


def draw_poses(objects: int, inexact: float, guessed: float, device: torch.device) -> Float[Tensor, " objects"]:
    """A value of `Poses` for each object: a share is inexact, and a share of those guessed."""
    lots = torch.rand(objects, device=device)
    return Poses.EXACT - (lots < inexact).float() - (lots < inexact * guessed).float()


def jitter_cameras(batch: Batch, poses: Float[Tensor, " objects"]) -> Batch:
    """Move objects a little out of their frames, and guessed cameras a little away from the first."""
    sources, targets = batch
    frame = _nudges(poses != Poses.EXACT)
    later = torch.arange(sources.rgba.shape[1], device=poses.device) > 0
    each = _nudges((poses == Poses.GUESSED)[:, None] & later) @ frame[:, None]
    return Batch(
        sources._replace(
            cameras=transform_camera(each, sources.cameras),
            depth=None if sources.depth is None else sources.depth * each[..., :3, 0].norm(dim=-1)[..., None, None],
        ),
        targets._replace(
            rays=transform_rays(frame, targets.rays),
            distance=None if targets.distance is None else targets.distance * frame[:, :3, :1].norm(dim=1),
        ),
    )


def _nudges(chosen: Bool[Tensor, " *batch"]) -> Float[Tensor, "*batch 4 4"]:
    """Small random similarities, and the identity where not chosen."""
    turn, shift, growth = (torch.randn(*chosen.shape, 7, device=chosen.device) * chosen[..., None]).split(3, dim=-1)
    matrices = torch.eye(4, device=chosen.device).repeat(*chosen.shape, 1, 1)
    eye = matrices[..., :3, :3]
    skew = torch.linalg.cross(eye, TURN / 2 * turn[..., None, :])
    rotation = eye + 2 * (skew + skew @ skew) / (1 + skew.square().sum((-2, -1), keepdim=True) / 2)  # Cayley's form
    matrices[..., :3, :3], matrices[..., :3, 3] = rotation * (GROWTH * growth[..., None]).exp(), SHIFT * shift
    return matrices


def tilted_up(cameras: Pinhole) -> Float[Tensor, "objects views 3"]:
    """Up axes for cameras that are not held quite level."""
    right, up, _ = cameras.rotation.unbind(-1)
    return up + right * ROLL * torch.randn_like(up[..., :1])


def recolour(crops: Crops, targets: Targets) -> tuple[Crops, Targets]:
    """Give each object another hue and brightness."""
    objects, device = len(crops.rgba), crops.rgba.device
    eye = torch.eye(3, device=device)
    shuffled = eye[torch.rand(objects, 3, device=device).argsort(-1)]
    amount, gain = torch.rand(2, objects, 1, 1, device=device)
    mix = torch.lerp(eye, shuffled, (2 * amount - 0.5).clamp(0, 1)) * (0.75 + 0.4 * gain)

    colour, alpha = crops.rgba.split(3, dim=2)
    colour = (mix[:, None] @ colour.flatten(-2)).view_as(colour).minimum(alpha)
    backdrop = 1 - targets.opacity[..., None]
    wanted = ((targets.colour - backdrop) @ mix.mT + backdrop).clamp(max=1)
    return crops._replace(rgba=torch.cat([colour, alpha], dim=2)), targets._replace(colour=wanted)


def photograph(crops: Crops, share: float) -> Crops:
    """Make some sources look like cut-outs from photos: unevenly lit, soft, noisy, and with a mask that errs."""
    images = crops.rgba.flatten(0, 1)
    count, size, device = len(images), images.shape[-1], images.device

    def each(channels: int = 1) -> Tensor:
        return torch.rand(count, channels, 1, 1, device=device)

    def patches(cells: int, channels: int = 1) -> Tensor:
        return F.interpolate(torch.randn(count, channels, cells, cells, device=device), size, mode="bicubic")

    colour, alpha = torch.lerp(images, F.avg_pool2d(images, 3, 1, 1), each().square()).split(3, dim=1)
    lighting = (0.25 * each() * patches(4) + 0.1 * each() * patches(12)).exp()
    room = (each() + 0.2 * (each(3) - 0.5) + 0.1 * patches(6, 3)).clamp(0, 1)
    photo = colour * lighting + (1 - alpha) * room + 0.03 * each() * torch.randn_like(colour)

    error = patches(8) * each()
    mask = torch.lerp(alpha, F.max_pool2d(alpha, 3, 1, 1), (2 * error).clamp(0, 1))
    mask = torch.lerp(mask, -F.max_pool2d(-alpha, 3, 1, 1), (-2 * error - 1).clamp(0, 1))
    closed = -F.max_pool2d(-F.max_pool2d(alpha, 7, 1, 3), 7, 1, 3)
    mask = torch.where(patches(3) > 1.2, closed, mask)
    cut_out = torch.cat([photo.clamp(0, 1) * mask, mask], dim=1)
    return crops._replace(rgba=torch.where(each() < share, cut_out, images).view_as(crops.rgba))
