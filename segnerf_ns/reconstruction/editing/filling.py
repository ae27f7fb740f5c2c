"""Continuing a flat floor, wall or table top where a thing that hid it has gone."""

from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float
from scipy import ndimage
from scipy.spatial import KDTree
from torch import Tensor

from segnerf_ns.containers import evenly
from segnerf_ns.export.surfaces import TriangleMesh
from segnerf_ns.fields.base import Appearance, RenderedRays
from segnerf_ns.geometry.inpainting import inpaint
from segnerf_ns.geometry.planes import heights
from segnerf_ns.geometry.projection import Rays
from segnerf_ns.reconstruction.editing.flats import BORDER, Flat, flats_of
from segnerf_ns.reconstruction.editing.layers import Layer, Layout
from segnerf_ns.tensors import take


class Patch:
    def __init__(self, flat: Flat, hole: Bool[np.ndarray, "height width"]) -> None:
        self.flat, self.hole = flat, hole
        share, picture = ndimage.gaussian_filter(hole * 1.0, 1), inpaint(flat.picture, flat.seen & ~hole, hole)
        self._layers = torch.tensor(np.dstack([share, picture])).float().movedim(-1, 0)[None]

    def over(self, rendering: RenderedRays, rays: Rays) -> RenderedRays:
        """It replaces all that is not clearly in front of it."""
        plane = rays.origins.new_tensor(self.flat.plane)
        start, descent = rays.origins @ plane[:3] + plane[3], -rays.directions @ plane[:3]
        distance = start / descent.clamp(min=1e-6)
        share, colour = self.at(rays.at(distance[:, None])[:, 0])
        in_front = rendering.opacity * (start - descent * rendering.distance > 2 * self.flat.thickness)
        share = share * (distance > 0) * (1 - in_front)
        opacity, taken = rendering.opacity.maximum(share), share > 0.5
        _, logits, embedding = take(
            self.flat.segmented.appearance, self.flat.members[:: len(self.flat.members) // 99 + 1]
        )
        seen = Appearance(
            rendering.appearance.colour.lerp(colour, (share / opacity.clamp(min=1e-6))[:, None]),
            torch.where(taken[:, None], logits.mean(0).to(share), rendering.appearance.logits),
            torch.where(taken[:, None], embedding.mean(0).to(share), rendering.appearance.embedding),
        )
        return RenderedRays(seen, opacity, torch.where(taken, distance, rendering.distance))

    def coloured(self, points: Float[Tensor, "n 3"], colours: Float[Tensor, "n 3"]) -> Float[Tensor, "n 3"]:
        share, own = self.at(points)
        on = points.new_tensor(np.abs(heights(self.flat.plane, points.numpy(force=True))) < 2 * self.flat.thickness)
        return colours.lerp(own, (share * on)[:, None])

    def at(self, points: Float[Tensor, "n 3"]) -> tuple[Float[Tensor, " n"], Float[Tensor, "n 3"]]:
        """Its share, which fades at the rim, and its colour, straight below the points."""
        where = 2 * self.flat.texels(points.numpy(force=True)) / (np.array(self.flat.size) - 1) - 1
        places = points.new_tensor(where).flip(-1)[None, None]
        found = F.grid_sample(self._layers.to(points), places, align_corners=True)[0, :, 0].T
        return found[:, 0], found[:, 1:]

    def surface(self, step: int = 2) -> TriangleMesh:
        hole = self.hole[::step, ::step]
        index = np.arange(hole.size).reshape(hole.shape)
        quads = np.stack([index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]], -1)[hole[:-1, :-1]]
        faces = np.vstack([quads[:, :3], quads[:, [0, 2, 3]]])
        upward = np.cross(*self.flat.axes.T) @ self.flat.plane[:3] > 0
        whole = TriangleMesh(
            self.flat.points(step * np.indices(hole.shape).reshape(2, -1).T), faces[:, :: 2 * upward - 1]
        )
        return whole.only(np.ones(len(faces), bool))


class Filling(NamedTuple):
    """What one layer gains and loses, in its own frame, because things have left it."""

    patches: list[Patch]
    gone: Float[np.ndarray, "n 3"]

    def is_debris(self, points: Float[np.ndarray, "n 3"], kept: Float[np.ndarray, "m 3"]) -> Bool[np.ndarray, " n"]:
        """Where no camera looked, the density is haphazard, and it would float where the thing stood."""
        debris = np.zeros(len(points), bool)
        for patch in self.patches:
            over = patch.at(torch.from_numpy(points))[0].numpy() > 0.5
            debris |= over & (heights(patch.flat.plane, points) > patch.flat.thickness)
        if debris.any():
            debris[debris] = KDTree(self.gone).query(points[debris], eps=1, distance_upper_bound=BORDER)[0] < BORDER
            reach = self.patches[0].flat.contact
            debris[debris] = KDTree(kept).query(points[debris], eps=0.5, distance_upper_bound=reach)[0] > reach
        return debris


def filling_of(layout: Layout, layer: Layer) -> Filling:
    segmented = layout.segmented
    if not len(segmented.viewpoints):  # an object's hidden sides are there already
        return Filling([], segmented.vertices[:0])
    gone = ~segmented.is_stuff
    for other in layout.layers:
        if np.allclose(other.placement, layer.placement):
            gone[other.members] = False
    patches = []
    for flat in (flats := flats_of(segmented)) if gone.any() else ():
        if np.isin(flat.members, layer.members).mean() > 0.5 and (hole := _uncovered(flat, gone, flats)).any():
            patches.append(Patch(flat, hole))
    return Filling(patches, segmented.vertices[gone])


def _uncovered(flat: Flat, is_gone: Bool[np.ndarray, " n"], flats: list[Flat]) -> Bool[np.ndarray, "height width"]:
    """What the things touched, and what was never seen because they hid it."""
    gone, left = flat.segmented.vertices[is_gone], flat.segmented.vertices[~is_gone]
    gone = gone[heights(flat.plane, gone) > -flat.contact]
    height = heights(flat.plane, gone)
    cameras = np.array(evenly(list(flat.segmented.viewpoints), 32))
    above = heights(flat.plane, cameras)[:, None, None]
    shadows = cameras[:, None] + (gone - cameras[:, None]) * above / (above - height[:, None]).clip(1e-3)
    unseen = flat.gaps(left[np.abs(heights(flat.plane, left)) < 2 * flat.contact]) > flat.thickness
    hidden = ndimage.binary_dilation(unseen, iterations=round(flat.contact / flat.texel))
    hidden &= flat.gaps(shadows.reshape(-1, 3)) < flat.contact
    hole = flat.extent & (hidden | (flat.gaps(gone[height < flat.contact]) < flat.contact))
    others = np.array(
        [other.plane for other in flats if other.is_boundary and abs(other.plane[:3] @ flat.plane[:3]) < 0.7]
    ).reshape(-1, 4)
    hole[hole] = (heights(others, flat.points(np.argwhere(hole))) > -2 * flat.thickness).all(0)
    return hole
