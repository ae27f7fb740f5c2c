"""A trained model."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import torch

from segnerf_ns.data.batch import Sources, to_device
from segnerf_ns.errors import InputError
from segnerf_ns.fields.base import Network, Poses
from segnerf_ns.fields.runtime import default_device, reuse_freed_memory
from segnerf_ns.geometry.projection import transform_camera
from segnerf_ns.inference import posing
from segnerf_ns.inference.inputs import ImageLike, as_sources
from segnerf_ns.inference.packed import read_object_model
from segnerf_ns.inference.shape import Shape

Frame = Literal["auto", "given", "estimate"]

BUNDLED = Path(__file__).parents[1] / "models" / "chair.safetensors"


class SegNeRF:
    def __init__(self, network: Network, classes: tuple[str, ...]) -> None:
        self.network = network
        self.classes = classes
        """Names of labels 1..K."""

    @classmethod
    def load(cls, model: str | os.PathLike = BUNDLED, *, device: str | None = None) -> "SegNeRF":
        """Open a packed model, a run's config.yml or a Hugging Face repository; by default, the bundled chair model."""
        reuse_freed_memory()
        network, classes = read_object_model(model)
        return cls(network.to(device or default_device()), classes)

    @torch.no_grad()
    def reconstruct(
        self, images: Sequence[ImageLike], cameras: Any = None, *, frame: Frame = "auto", distance: float | None = None
    ) -> Shape:
        """Make a shape from images of one object, in one pass.

        Args:
            images: Files, Pillow images or arrays. The object is given by alpha, or stands on pure white.
            cameras: A `Camera` for each image, or nerfstudio's `Cameras`, in any frame and scale. The shape is in
                that frame. Without them each viewpoint is estimated, and the shape stands upright in the unit sphere.
            frame: Whether the cameras are already in the object's own frame. "auto" finds out.
            distance: From the first camera to the object's centre, which a single camera cannot tell.
        """
        sources = to_device(as_sources(images, cameras, self.network.config.image_size), self.network.device)
        if cameras is not None:
            return self.from_sources(sources, frame=frame, distance=distance)
        field = self.network.field(posing.guess_cameras(self.network, sources), Poses.GUESSED)
        return Shape(field, self.classes, torch.eye(4, device=self.network.device))

    @torch.no_grad()
    def from_sources(self, sources: Sources, *, frame: Frame = "given", distance: float | None = None) -> Shape:
        """The same for a batch of one object."""
        if frame not in ("auto", "given", "estimate"):
            raise InputError(f"the frame must be auto, given or estimate, not {frame!r}")
        sources = to_device(sources, self.network.device)
        to_object, poses = torch.eye(4, device=self.network.device), Poses.EXACT
        if frame != "given":
            to_object, poses = posing.find_frame(self.network, sources, distance, trust_framing=frame == "auto")
        sources = sources._replace(cameras=transform_camera(to_object, sources.cameras))
        return Shape(self.network.field(sources, poses), self.classes, to_object)
