"""A trained model."""

from typing import Literal

import torch

from segnerf_ns.data.batch import Sources, take, to_device
from segnerf_ns.fields.base import Network
from segnerf_ns.geometry.frame import fit_frame
from segnerf_ns.geometry.projection import transform_camera
from segnerf_ns.inference.shape import Shape

Frame = Literal["given", "estimate"]


class SegNeRF:
    def __init__(self, network: Network, classes: tuple[str, ...]) -> None:
        self.network, self.classes = network, classes

    @torch.no_grad()
    def from_sources(self, sources: Sources, *, frame: Frame = "given", distance: float | None = None) -> Shape:
        sources = to_device(sources, self.network.device)
        to_object = torch.eye(4, device=self.network.device)
        if frame == "estimate" and (bearings := self.network.bearings(sources)):
            to_object = fit_frame(take(bearings[0], 0), take(bearings[1], 0), distance)
        sources = sources._replace(cameras=transform_camera(to_object, sources.cameras))
        return Shape(self.network.field(sources, exact_frame=frame == "given"), self.classes, to_object)
