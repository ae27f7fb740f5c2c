"""Meshes whose vertices know their parts. Every mesh of a shape takes those from its skin, so that names agree."""

from typing import NamedTuple

import numpy as np
import trimesh
from jaxtyping import Float, Int
from torch import Tensor

from segnerf_ns.inference.editing.carving import Carver, mesh_carver
from segnerf_ns.inference.editing.composition import Composition
from segnerf_ns.inference.editing.layers import Layout
from segnerf_ns.inference.skin import RESOLUTION, Skin
from segnerf_ns.palette import part_colours
from segnerf_ns.shapes.frame import transformed


class Surface(NamedTuple):
    layout: Layout
    vertices: Float[np.ndarray, "n 3"]
    faces: Int[np.ndarray, "faces 3"]
    instances: Int[np.ndarray, " n"]
    colours: Float[np.ndarray, "n 3"]

    def as_trimesh(self, classes: tuple[str, ...], placement: Float[np.ndarray, "4 4"]) -> trimesh.Trimesh:
        skin, originals = self.layout.skin, np.array(self.layout.originals, int) - 1
        labels = skin.part_labels[originals[self.instances - 1]].astype(np.int32)
        colours = np.rint(255 * self.colours.clip(0, 1)).astype(np.uint8)
        return trimesh.Trimesh(
            transformed(self.vertices, placement),
            self.faces,
            vertex_colors=part_colours(len(classes))[labels],
            vertex_attributes={"label": labels, "instance": self.instances.astype(np.int32), "colour": colours},
            metadata={"classes": classes, "parts": self.layout.names, "confidence": skin.parts.confidence[originals]},
            process=False,
        )


def whole_surface(skin: Skin, resolution: int) -> Surface:
    layout = Layout.unedited(skin)
    if resolution <= RESOLUTION or not layout.layers or (grid := skin.field.grid(resolution)) is skin.grid:
        return Surface(layout, skin.vertices, skin.faces.copy(), skin.parts.instances, skin.appearance.colour.numpy())
    vertices, faces = skin.surface_of(grid)
    colours, _, features = skin.field.appearance(points := skin.as_tensor(vertices))
    return Surface(
        layout, vertices, faces, skin.parts.instances[skin.owners(points, features)], colours.numpy(force=True)
    )


def edited_surface(composition: Composition, resolution: int) -> Surface:
    """Each layer is meshed from its own piece of the grid, which closes it where it was cut."""
    layout, skin = composition.layout, composition.skin
    carver = mesh_carver(skin) if resolution == RESOLUTION else Carver(skin, skin.field.grid(resolution))
    pieces, count = [(np.zeros((0, 3)), np.zeros((0, 3), int), np.zeros(0, int), np.zeros((0, 3)))], 0
    for layer in layout.layers:
        vertices, faces = skin.surface_of(carver.piece(layer.members))
        colours = composition.painted(layer, skin.field.appearance(skin.as_tensor(vertices)).colour).numpy(force=True)
        instances = layer.instances[skin.nearest_among(layer.members, vertices)]
        pieces.append((transformed(vertices, layer.placement), faces + count, instances, colours))
        count += len(vertices)
    return Surface(layout, *map(np.concatenate, zip(*pieces, strict=True)))


def labelled_surface(composition: Composition, vertices: Float[Tensor, "n 3"], faces: np.ndarray) -> Surface:
    colours = composition.appearance(vertices).colour.numpy(force=True)
    return Surface(composition.layout, vertices.numpy(force=True), faces, composition.instances(vertices), colours)
