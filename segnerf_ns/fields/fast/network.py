"""The default method, put together."""

import torch
import torch.nn.functional as F
from jaxtyping import Float
from torch import Tensor, nn

from segnerf_ns.data.batch import Batch, Sources, Targets, join, map_tensors
from segnerf_ns.fields.base import Field, Network, Poses
from segnerf_ns.fields.fast import augment, supervision
from segnerf_ns.fields.fast.config import FastConfig
from segnerf_ns.fields.fast.crops import Crops, crop_sources, crop_truth
from segnerf_ns.fields.fast.encoder import Backbone, Decoder, ImageFeatures, Pyramid
from segnerf_ns.fields.fast.evidence import index_views
from segnerf_ns.fields.fast.field import FastField
from segnerf_ns.fields.fast.head import Encoding, PointNet
from segnerf_ns.fields.fast.volume import VolumeNet
from segnerf_ns.fields.losses import label_loss, quadruplet_loss
from segnerf_ns.fields.resnet import imagenet_weights
from segnerf_ns.fields.runtime import low_precision
from segnerf_ns.fields.volume_rendering import composite, stopping_weights
from segnerf_ns.geometry.frame import Bearing
from segnerf_ns.geometry.projection import Pinhole

LOSS_WEIGHTS = {
    "shape": 4.0,
    "proposal": 0.2,
    "colour": 4.0,
    "labels": 0.3,
    "surface_labels": 0.5,
    "instances": 0.3,
    "source_depth": 1.5,
    "source_labels": 0.2,
    "bearing": 1.0,
}


class FastNetwork(Network):
    config: FastConfig

    def __init__(self, config: FastConfig, class_count: int) -> None:
        super().__init__(class_count)
        self.config = config
        self.backbone = Backbone(config)
        self.decoder = Decoder(config, class_count)
        self.volume = VolumeNet(config)
        self.head = PointNet(config, class_count)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Conv3d):
                layer.weight.data = layer.weight.data.movedim(1, -1).contiguous().movedim(-1, 1)  # channels last

    def load_pretrained(self) -> None:
        self.backbone.load_resnet(imagenet_weights())

    def field(self, sources: Sources, poses: Poses = Poses.EXACT) -> Field:
        crops = crop_sources(sources, self.config.image_size, _levelled_up(sources.cameras))
        encoding, _, _ = self.encode(crops, torch.full((1,), float(poses), device=self.device))
        return FastField(self.head, encoding)

    def bearings(self, sources: Sources) -> tuple[Pinhole, Bearing]:
        crops = crop_sources(sources, self.config.image_size)
        with low_precision(self.device):
            plain, flipped = (
                self.backbone.read_bearing(self.backbone(each), each)
                for each in (crops, crops._replace(rgba=crops.rgba.flip(-1)))
            )
        return crops.cameras, join([plain, flipped.mirrored()], lambda both: (both[0] + both[1]) / 2)

    def encode(self, crops: Crops, poses: Float[Tensor, " objects"]) -> tuple[Encoding, Pyramid, ImageFeatures]:
        with low_precision(self.device):
            pyramid = self.backbone(crops)
        image = self.decoder(pyramid, crops, poses)
        views = index_views(crops, image.relief, image.fine, mirrored=True)
        volume = self.volume(views._replace(matrices=views.matrices[:, :, :1], features=image.coarse))
        return Encoding(views, volume), pyramid, image

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        config = self.config
        poses = augment.draw_poses(len(batch.sources.rgba), config.frame_jitter, config.photo_noise, self.device)
        sources, targets = augment.jitter_cameras(batch, poses)
        crops = crop_sources(sources, config.image_size, augment.tilted_up(sources.cameras))
        crops, targets = augment.recolour(crops, targets)
        if config.photo_noise:
            crops = augment.photograph(crops, config.photo_noise)
        encoding, pyramid, image = self.encode(crops, poses)

        losses = self._ray_losses(encoding, targets)
        truth = crop_truth(sources, crops.cameras, config.image_size // 2)
        if truth.relief is not None:
            losses["source_depth"] = supervision.relief_loss(image.relief, truth.relief, truth.labels >= 0)
        labels = truth.labels[..., ::2, ::2]
        with low_precision(self.device):
            logits = self.decoder.logits(image.fine[:, :, ::2, ::2])
            bearing = self.backbone.read_bearing(pyramid, crops)
        losses["source_labels"] = label_loss(logits, labels, labels >= 0)
        true_cameras = _unjittered(crops.cameras, sources.cameras, batch.sources.cameras)
        losses["bearing"] = supervision.bearing_loss(bearing, true_cameras)
        return {name: LOSS_WEIGHTS[name] * loss for name, loss in losses.items()}

    def _ray_losses(self, encoding: Encoding, targets: Targets) -> dict[str, Tensor]:
        distances = supervision.place_samples(encoding.volume, targets, self.config.samples)
        points = targets.rays.at(distances)
        state = self.head(encoding, points.flatten(1, 2))
        state = map_tensors(lambda values: values.unflatten(1, distances.shape[1:]), state)
        solidity = self.head.solidity(state)
        weights = stopping_weights(F.softplus(solidity))
        # Appearance is all but linear in the state, so it is read once for each ray, after compositing.
        seen = self.head.appearance(composite(weights, state))
        solid = targets.opacity > 0.5

        losses = {
            "proposal": supervision.proposal_loss(encoding.volume.propose(points), solidity),
            "labels": label_loss(seen.logits, targets.labels, solid),
        }
        if targets.distance is None:
            losses["shape"] = supervision.mask_loss(solidity, targets.opacity, weights)
        else:
            losses["shape"] = supervision.depth_loss(solidity, distances, targets.distance)
            nearest = (distances - targets.distance[..., None]).abs().argmin(-1)[..., None, None]
            at_surface = map_tensors(lambda values: values.take_along_dim(nearest, dim=2)[:, :, 0], state)
            losses["surface_labels"] = label_loss(self.head.appearance(at_surface).logits, targets.labels, solid)
        losses["colour"] = ((seen.colour - targets.colour).square() * solid[..., None]).mean()
        if targets.instances is not None:
            # Data with depth was rendered from meshes, so its ids hold between views, as from above and below a seat.
            view = targets.view if targets.distance is None else torch.zeros_like(targets.view)
            losses["instances"] = quadruplet_loss(seen.features, targets.labels, targets.instances, view, solid)
        return losses


def _levelled_up(cameras: Pinhole) -> Float[Tensor, "objects views 3"]:
    """The object's up axis, unless the camera looks along it."""
    _, own_up, back = cameras.rotation.unbind(-1)
    return torch.where(back[..., 2:].abs() > 0.98, own_up, F.pad(torch.ones_like(back[..., :1]), (2, 0)))


def _unjittered(aimed: Pinhole, jittered: Pinhole, original: Pinhole) -> Pinhole:
    pose = original.pose.clone()
    pose[..., :3, :3] = original.rotation @ jittered.rotation.mT @ aimed.rotation
    return Pinhole(pose, aimed.intrinsics)
