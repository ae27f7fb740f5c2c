"""The 3D network, which completes what no source sees."""

from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from segnerf_ns.fields.fast.config import FastConfig
from segnerf_ns.fields.fast.evidence import POOLED_CUES, Gather, Views
from segnerf_ns.fields.fast.layers import Merge, Residual
from segnerf_ns.fields.runtime import low_precision
from segnerf_ns.geometry.projection import cell_centres


class Volume(NamedTuple):
    """Grids over the cube [-1, 1]^3."""

    features: Float[Tensor, "objects x y z channels"]
    proposal: Float[Tensor, "objects 2x 2y 2z"]
    """The logit that a cell is worth sampling."""

    def propose(self, points: Float[Tensor, "objects *samples 3"]) -> Float[Tensor, "objects *samples"]:
        size = self.proposal.shape[1]
        x, y, z = ((points + 1) * (size / 2)).clamp_(0, size - 1).int().unbind(-1)
        cells = ((x * size + y) * size + z).long()
        return self.proposal.flatten(1).gather(1, cells.flatten(1)).view_as(cells)


class VolumeNet(nn.Module):
    def __init__(self, config: FastConfig) -> None:
        super().__init__()
        size, (fine, middle, coarse) = config.volume_size, config.volume_channels
        self.size = size
        self.gather = Gather(fine)
        self.join_sides = nn.Linear(2 * (fine + POOLED_CUES), fine)
        self.place = nn.Parameter(torch.zeros(3, size, fine))
        self.at_fine = nn.Conv3d(fine, fine, 3, padding=1)
        self.to_middle = Residual(nn.Conv3d, fine, middle, stride=2)
        self.to_coarse = Residual(nn.Conv3d, middle, coarse, stride=2)
        self.at_coarse = Residual(nn.Conv3d, coarse, coarse)
        self.up_to_middle = Merge(nn.Conv3d, coarse, middle, middle)
        self.up_to_fine = Merge(nn.Conv3d, middle, fine, fine)
        self.proposal = nn.Linear(fine, 8)
        nn.init.constant_(self.proposal.bias, -2.0)  # most of space is empty

    def forward(self, views: Views) -> Volume:
        size, objects = self.size, len(views.matrices)
        centres = 2 * cell_centres(size, size, size, device=views.matrices.device) - 1
        evidence = self.gather(views, centres[None])
        seen = torch.cat([evidence.features, evidence.cues.mT.to(evidence.features.dtype)], dim=-1)
        seen = seen.view(objects, size, size, size, -1)
        with low_precision(centres.device):
            fine = self.join_sides(torch.cat([seen, seen.flip(1)], dim=-1))
            x, y, z = self.place
            fine = (fine + (x[:, None, None] + y[:, None] + z).to(fine.dtype)).relu_().movedim(-1, 1)
            fine = self.at_fine(fine).add_(fine).relu_()
            middle = self.to_middle(fine)
            middle = self.up_to_middle(self.at_coarse(self.to_coarse(middle)), middle)
            fine = self.up_to_fine(middle, fine).movedim(1, -1)
            octants = self.proposal(fine)
        proposal = octants.float().view(objects, size, size, size, 2, 2, 2).permute(0, 1, 4, 2, 5, 3, 6)
        return Volume(fine, proposal.reshape(objects, 2 * size, 2 * size, 2 * size))
