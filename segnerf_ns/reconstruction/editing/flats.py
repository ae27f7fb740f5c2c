"""The planes of a scene, such as floors, walls and table tops, each as a picture."""

import functools

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import ndimage
from scipy.linalg import null_space
from scipy.spatial import KDTree

from segnerf_ns.geometry.planes import find_planes, heights
from segnerf_ns.instances.segmented_mesh import SegmentedMesh

THINNEST = 0.012  # of a plane, in the field's units
TEXEL, CONTACT = 0.4, 2.5  # in thicknesses; within the second, a surface has the colour or the shadow of a thing on it
BORDER = 0.3  # how far a plane goes on beyond what was seen of it
LEAST_SHARE, MOST_BEHIND = 0.01, 0.03  # of the scene: in a plane, and beyond a boundary


class Flat:
    """The plane that some vertices lie in, as a picture."""

    def __init__(self, segmented: SegmentedMesh, plane: Float[np.ndarray, "4"], among: Int[np.ndarray, " n"]) -> None:
        self.segmented, self.plane, self.thickness = segmented, plane, _thickness(segmented)
        self.texel, self.contact = TEXEL * self.thickness, CONTACT * self.thickness
        self.members = among[np.abs(heights(plane, segmented.vertices[among])) < 2 * self.thickness]
        self.axes: Float[np.ndarray, "3 2"] = null_space(plane[None, :3])
        low, high = np.percentile(segmented.vertices[self.members] @ self.axes, [1, 99], axis=0).clip(-1.8, 1.8)
        self.corner, self.size = low - BORDER, tuple(((high - low + 2 * BORDER) // self.texel).astype(int))

        self.is_boundary = np.mean(heights(plane, segmented.vertices) < -self.contact) < MOST_BEHIND

    def points(self, texels: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 3"]:
        return (self.corner + self.texel * texels) @ self.axes.T - self.plane[3] * self.plane[:3]

    def texels(self, points: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "n 2"]:
        return (points @ self.axes - self.corner) / self.texel

    def gaps(self, points: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "height width"]:
        """From each texel to the nearest of the points, along the plane."""
        texels, empty = np.rint(self.texels(points)).astype(int), np.ones(self.size, bool)
        empty[tuple(texels[((texels >= 0) & (texels < self.size)).all(1)].T)] = False
        return np.full(self.size, np.inf) if empty.all() else self.texel * ndimage.distance_transform_edt(empty)

    @functools.cached_property
    def seen(self) -> Bool[np.ndarray, "height width"]:
        """Without its rim, which is the least sure."""
        unseen = self.gaps(self.segmented.vertices[self.members]) > self.thickness
        return self.texel * ndimage.distance_transform_edt(~unseen) > 2 * self.thickness

    @functools.cached_property
    def extent(self) -> Bool[np.ndarray, "height width"]:
        """A boundary has no end. Another plane is the hull of its largest piece, unless that is mostly empty."""
        from skimage.morphology import convex_hull_image  # slow to import

        if self.is_boundary or not self.seen.any():
            return np.full(self.size, self.seen.any())
        pieces, _ = ndimage.label(self.seen)
        hull = convex_hull_image(pieces == np.bincount(pieces[self.seen]).argmax())
        return hull & (self.seen[hull].mean() > 0.5)

    @functools.cached_property
    def picture(self) -> Float[np.ndarray, "height width 3"]:
        """Colours are right only on the field's own surface, which is not quite flat."""
        points, vertices = self.points(np.argwhere(self.seen)), self.segmented.vertices[self.members]
        points += heights(self.plane, vertices)[KDTree(vertices).query(points, eps=1)[1], None] * self.plane[:3]
        picture = np.zeros((*self.size, 3), np.float32)
        picture[self.seen] = self.segmented.field.appearance(self.segmented.as_tensor(points)).colour.numpy(force=True)
        return picture


@functools.lru_cache(maxsize=1)
def flats_of(segmented: SegmentedMesh) -> list[Flat]:
    """All planes of stuff, and the level tops of things."""
    flats, fewest = [], LEAST_SHARE * len(segmented.vertices)
    for part in range(1, len(segmented.names) + 1):
        (own,) = np.nonzero(segmented.parts.instances == part)
        planes = find_planes(segmented.vertices[own], _thickness(segmented), segmented.viewpoints.mean(0), fewest)
        flats += [Flat(segmented, plane, own) for plane in planes if segmented.is_stuff[own[0]] or plane[2] > 0.8]
    return flats


def _thickness(segmented: SegmentedMesh) -> float:
    return max(segmented.grid.cell, THINNEST)
