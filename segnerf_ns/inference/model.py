"""A trained model."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch
from jaxtyping import Float
from torch import Tensor

from segnerf_ns.data.batch import Sources, take, to_device
from segnerf_ns.fields.base import Network
from segnerf_ns.fields.runtime import default_device, reuse_freed_memory
from segnerf_ns.geometry.frame import fit_frame
from segnerf_ns.geometry.projection import Pinhole, transform_camera
from segnerf_ns.inference.packed import read_packed
from segnerf_ns.inference.shape import Shape

Frame = Literal["auto", "given", "estimate"]


class SegNeRF:
    def __init__(self, network: Network, classes: tuple[str, ...]) -> None:
        self.network = network
        self.classes = classes
        """Names of labels 1..K."""

    @classmethod
    def load(cls, model: str | os.PathLike, *, device: str | None = None) -> "SegNeRF":
        """Open a packed model, or a run's config.yml."""
        reuse_freed_memory()
        packed = read_packed(Path(model))
        return cls(packed.network.to(device or default_device()), packed.classes)

    @torch.no_grad()
    def from_sources(self, sources: Sources, *, frame: Frame = "given", distance: float | None = None) -> Shape:
        """Reconstruct a batch of one object. A single camera cannot tell how far away that is: `distance` says."""
        sources = to_device(sources, self.network.device)
        to_object = torch.eye(4, device=self.network.device)
        if frame == "estimate" and (bearings := self.network.bearings(sources)):
            to_object = fit_frame(take(bearings[0], 0), take(bearings[1], 0), distance)
        sources = sources._replace(cameras=transform_camera(to_object, sources.cameras))
        return Shape(self.network.field(sources, exact_frame=frame == "given"), self.classes, to_object)
