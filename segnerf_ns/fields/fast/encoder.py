"""The 2D network: features, depth and labels for each source, and how the object stands in it."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from segnerf_ns.fields.fast.config import FastConfig
from segnerf_ns.fields.fast.crops import Crops
from segnerf_ns.fields.fast.layers import Merge, Residual
from segnerf_ns.fields.resnet import normalise
from segnerf_ns.fields.runtime import low_precision
from segnerf_ns.geometry.frame import Bearing
from segnerf_ns.geometry.projection import Pinhole, cast_rays, pixel_centres

WIDTHS = (64, 128, 256)
SUMMARY = 256
HEADING_TERMS = 12
CAMERA_TERMS = 16
BACKDROP = 0.85  # short of white, so that a white object still has an outline


class Pyramid(NamedTuple):
    levels: list[Tensor]
    """From half the crop's size down to a sixteenth."""
    summary: Float[Tensor, "images summary"]


class ImageFeatures(NamedTuple):
    fine: Float[Tensor, "objects views half half channels"]
    coarse: Float[Tensor, "objects views quarter quarter channels"]
    relief: Float[Tensor, "objects views half half"]


class Backbone(nn.Module):
    """The start of ResNet-34, with its batch norms folded in. It is not told where the camera is."""

    def __init__(self, config: FastConfig) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 64, 7, stride=2, padding=3)
        self.layers = nn.ModuleList(
            nn.Sequential(
                Residual(nn.Conv2d, inputs, width, stride=width // inputs),
                *(Residual(nn.Conv2d, width, width) for _ in range(blocks - 1)),
            )
            for inputs, width, blocks in zip((64, *WIDTHS[:-1]), WIDTHS, config.encoder_blocks, strict=True)
        )
        self.to_summary = nn.Linear(WIDTHS[-1], SUMMARY)
        self.place = nn.Parameter(torch.zeros(1, (config.image_size // 16) ** 2, SUMMARY))
        self.summary_norm = nn.LayerNorm(SUMMARY)
        self.bearing = nn.Sequential(nn.Linear(SUMMARY, SUMMARY), nn.ReLU(), nn.Linear(SUMMARY, 7 + HEADING_TERMS))

    def forward(self, crops: Crops) -> Pyramid:
        colour, alpha = crops.rgba.flatten(0, 1).split(3, dim=1)
        levels = [self.stem(normalise(colour + BACKDROP * (1 - alpha))).relu_()]
        features = F.max_pool2d(levels[0], 2)
        for layer in self.layers:
            features = layer(features)
            levels.append(features)
        votes = (self.to_summary(features.flatten(2).mT) + 5 * self.place).relu()
        return Pyramid(levels, self.summary_norm(votes.mean(1)))

    def read_bearing(self, pyramid: Pyramid, crops: Crops) -> Bearing:
        focal = crops.cameras.intrinsics[..., 0]
        outputs = self.bearing(pyramid.summary).float().unflatten(0, focal.shape)
        up, centre, size, lens, heading = outputs.split([3, 2, 1, 1, HEADING_TERMS], dim=-1)
        distance = 1.7 * focal * (0.3 * size[..., 0]).exp()
        return Bearing(F.normalize(up, dim=-1), 0.5 + 0.1 * centre, distance, 4 * heading, 1.7 * lens[..., 0].exp())

    @torch.no_grad()
    def load_resnet(self, weights: dict[str, Tensor]) -> None:
        def load(convolution: nn.Module, name: str, norm: str) -> None:
            mean, variance, scale, shift = (
                weights[f"{norm}.{key}"] for key in ("running_mean", "running_var", "weight", "bias")
            )
            weight, bias = fuse_conv_bn_weights(weights[f"{name}.weight"], None, mean, variance, 1e-5, scale, shift)
            convolution.load_state_dict({"weight": weight, "bias": bias})

        load(self.stem, "conv1", "bn1")
        for path, block in self.layers.named_modules():
            if isinstance(block, Residual):
                name = f"layer{int(path[0]) + 1}{path[1:]}"
                load(block.conv1, f"{name}.conv1", f"{name}.bn1")
                load(block.conv2, f"{name}.conv2", f"{name}.bn2")
                if not isinstance(block.shortcut, nn.Identity):
                    load(block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1")


class Decoder(nn.Module):
    """Back up the pyramid, now knowing the camera."""

    def __init__(self, config: FastConfig, class_count: int) -> None:
        super().__init__()
        channels = config.pixel_channels
        self.context = nn.Sequential(
            nn.Linear(SUMMARY + CAMERA_TERMS, SUMMARY), nn.ReLU(), nn.Linear(SUMMARY, WIDTHS[2])
        )
        self.to_eighth = Merge(nn.Conv2d, WIDTHS[2], WIDTHS[1], WIDTHS[1])
        self.to_quarter = Merge(nn.Conv2d, WIDTHS[1], WIDTHS[0], 2 * channels)
        self.to_half = Merge(nn.Conv2d, 2 * channels, 64, channels)
        self.from_rays = nn.Sequential(nn.Linear(6, 64), nn.ReLU(), nn.Linear(64, WIDTHS[1]))
        self.fine = nn.Linear(channels, channels)
        self.coarse = nn.Linear(2 * channels, config.volume_channels[0])
        self.relief = nn.Linear(channels, 1)
        self.logits = nn.Linear(channels, class_count + 1)

    def forward(self, pyramid: Pyramid, crops: Crops, poses: Float[Tensor, " objects"]) -> ImageFeatures:
        half, quarter, eighth, sixteenth = pyramid.levels
        camera = _describe_cameras(crops.cameras, poses).flatten(0, 1)
        rays = _describe_rays(crops.cameras, eighth.shape[-1]).flatten(0, 1)
        with low_precision(half.device):
            context = self.context(torch.cat([pyramid.summary, 3 * camera], dim=-1))
            eighth = eighth + self.from_rays(3 * rays).movedim(-1, 1)
            eighth = self.to_eighth(sixteenth + context[..., None, None], eighth)
            quarter = self.to_quarter(eighth, quarter)
            half = self.to_half(quarter, half)
            half, quarter = (level.movedim(1, -1).unflatten(0, crops.rgba.shape[:2]) for level in (half, quarter))
            return ImageFeatures(self.fine(half), self.coarse(quarter), 0.5 * self.relief(half)[..., 0].float())


def _describe_cameras(cameras: Pinhole, poses: Tensor) -> Float[Tensor, "objects views 16"]:
    """Numbers of about unit size."""
    focal, distance = cameras.intrinsics[..., :1], cameras.position.norm(dim=-1, keepdim=True)
    position = (cameras.position[..., None, :] @ cameras.rotation)[..., 0, :]
    lens = [2 / focal, 3 / distance, distance / focal - 1.5]
    offset = 5 * (position - F.pad(distance, (2, 0)))
    return torch.cat([cameras.rotation.flatten(-2), *lens, offset, poses[:, None, None].expand_as(focal)], dim=-1)


def _describe_rays(cameras: Pinhole, size: int) -> Float[Tensor, "objects views size size 6"]:
    """Each pixel's ray: its point nearest to the object's centre, and its direction."""
    origins, directions = cast_rays(cameras, pixel_centres(size, size, cameras.pose.device))
    nearest = origins - directions * (origins * directions).sum(-1, keepdim=True)
    return torch.cat([nearest, directions], dim=-1).unflatten(-2, (size, size))
