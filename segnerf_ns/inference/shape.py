"""A reconstructed object."""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
import trimesh
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike
from torch import Tensor

from segnerf_ns.data.batch import join, map_tensors, take, to_device
from segnerf_ns.errors import InputError
from segnerf_ns.fields.base import Appearance, Field, Rendering
from segnerf_ns.geometry.projection import Pinhole, Rays, cast_rays, pixel_centres, transform_points, transform_rays
from segnerf_ns.geometry.surface import extract_surface
from segnerf_ns.inference.camera import as_cameras
from segnerf_ns.inference.mesh_files import split_by_part
from segnerf_ns.inference.parts import find_parts, islands
from segnerf_ns.palette import part_colours

SPECK = 0.003  # a piece with less than this share of the surface is noise
MAX_RESOLUTION = 512
MAX_PIXELS = 4096 * 4096
PIXELS_AT_ONCE = {"cpu": 1 << 15, "cuda": 1 << 19}


class Picture(NamedTuple):
    colour: Float[np.ndarray, "height width 3"]
    """In [0, 1], on white."""
    depth: Float[np.ndarray, "height width"]
    """Along the camera's axis, and 0 on the background."""
    labels: Int[np.ndarray, "height width"]
    """0 on the background, as on "other" parts; `mask` tells the two apart."""

    @property
    def mask(self) -> Bool[np.ndarray, "height width"]:
        return self.depth > 0


class Shape:
    """Everything that goes in or comes out is in the frame of the cameras from which the shape was made."""

    def __init__(self, field: Field, classes: tuple[str, ...], to_object: Float[Tensor, "4 4"]) -> None:
        self.field = field
        self.classes = classes
        """Names of labels 1..K. Label 0 is "other"."""
        self.to_object = to_object
        """The similarity into the object's own frame, where it stands upright in the unit sphere."""

    def segment(self, points: ArrayLike, *, other: bool = True) -> Int[np.ndarray, " n"]:
        """A label for each point. Without `other`, every point gets one of the named classes."""
        return _labels(self.appearance(points).logits, other).numpy(force=True)

    @torch.no_grad()
    def appearance(self, points: ArrayLike) -> Appearance:
        located = torch.as_tensor(points if isinstance(points, Tensor) else np.array(points)).to(self.to_object)
        if located.ndim != 2 or located.shape[1] != 3 or not located.isfinite().all():
            raise InputError(f"points must be finite numbers of shape (n, 3); these have shape {tuple(located.shape)}")
        return self.field.appearance(transform_points(self.to_object, located))

    @torch.no_grad()
    def trace(self, rays: Rays) -> Rendering:
        rendering = self.field.render(transform_rays(self.to_object, rays))
        return rendering._replace(distance=rendering.distance / self.to_object[:3, 0].norm())

    def render(self, camera: Any, *, other: bool = True) -> Picture:
        """What a `Camera`, or one of nerfstudio's `Cameras`, sees."""
        (picture,) = self.render_all(camera, other=other)
        return picture

    def render_all(self, cameras: Any, *, other: bool = True) -> list[Picture]:
        """A picture for each of several cameras. A GPU renders them together far faster than one by one."""
        together = PIXELS_AT_ONCE[self.to_object.device.type]
        pictures = []
        for (height, width), alike in itertools.groupby(as_cameras(cameras), lambda camera: camera.size):
            if height * width > MAX_PIXELS:
                raise InputError(f"cannot render {width} x {height} pixels; the limit is {MAX_PIXELS:,}")
            pinholes = to_device(join([camera.as_pinhole() for camera in alike], torch.stack), self.to_object.device)
            count = max(1, together // (height * width))
            for start in range(0, len(pinholes.pose), count):
                pictures += self._pictures(take(pinholes, slice(start, start + count)), height, width, other)
        return pictures

    def _pictures(self, cameras: Pinhole, height: int, width: int, other: bool) -> list[Picture]:
        rays = cast_rays(cameras, pixel_centres(height, width, self.to_object.device))
        rendering = self.trace(map_tensors(lambda values: values.flatten(0, 1), rays))
        solid = rendering.opacity > 0.5
        depth = solid * rendering.distance * -(rays.directions @ cameras.rotation[..., 2:]).flatten()
        labels = torch.zeros_like(solid, dtype=torch.int32)
        labels[solid] = _labels(rendering.appearance.logits[solid], other)
        layers = (rendering.on_white().clamp(0, 1), depth, labels)
        return list(map(Picture, *(layer.unflatten(0, (-1, height, width)).numpy(force=True) for layer in layers)))

    @torch.no_grad()
    def mesh(self, *, resolution: int = 128) -> trimesh.Trimesh:
        """The surface in part colours, with the vertex attributes of `label_mesh`. It is empty if nothing is solid."""
        if not 32 <= resolution <= MAX_RESOLUTION:
            raise InputError(f"the resolution must be from 32 to {MAX_RESOLUTION}, not {resolution}")
        vertices, faces = extract_surface(self.field.grid(resolution))
        vertices, faces = _without_floaters(vertices, faces)
        return self.label_mesh(transform_points(self.to_object.inverse(), vertices).numpy(force=True), faces)

    def parts(self, *, resolution: int = 128) -> dict[str, trimesh.Trimesh]:
        """Each instance of each class as its own mesh, largest first, under names such as leg_1 to leg_4."""
        return split_by_part(self.mesh(resolution=resolution))

    def label_mesh(self, vertices: Float[np.ndarray, "n 3"], faces: Int[np.ndarray, "faces 3"]) -> trimesh.Trimesh:
        """A mesh in part colours, whose vertices have a `label`, an `instance` and their own `colour`."""
        appearance = self.appearance(vertices)
        own = transform_points(self.to_object, torch.tensor(np.array(vertices)).to(self.to_object)).numpy(force=True)
        edges = np.vstack([faces[:, :2], faces[:, 1:]])
        logits, features = appearance.logits.numpy(force=True), appearance.features.numpy(force=True)
        labels, instances, confidence = find_parts(own, edges, logits, features)
        colours = (255 * appearance.colour.clamp(0, 1)).round().byte().numpy(force=True)
        return trimesh.Trimesh(
            vertices,
            faces,
            vertex_colors=part_colours(len(self.classes))[labels],
            vertex_attributes={"label": labels, "instance": instances, "colour": colours},
            metadata={"classes": self.classes, "confidence": confidence},
            process=False,
        )


def _without_floaters(vertices: Float[Tensor, "n 3"], faces: np.ndarray) -> tuple[Tensor, np.ndarray]:
    island = islands(np.vstack([faces[:, :2], faces[:, 1:]]), len(vertices))
    kept = np.bincount(island)[island] > SPECK * len(vertices)
    return vertices[torch.from_numpy(kept)], (np.cumsum(kept) - 1)[faces[kept[faces[:, 0]]]]


def _labels(logits: Float[Tensor, "n labels"], other: bool) -> Int[Tensor, " n"]:
    first = 0 if other or logits.shape[-1] == 1 else 1
    return logits[:, first:].max(-1).indices.int() + first
