"""An object's visible surface as evenly spaced points. Labels are carried between its views on these."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.ndimage import binary_dilation
from scipy.spatial import KDTree

from segnerf_ns.containers import evenly
from segnerf_ns.data.dataset import StoredObject
from segnerf_ns.errors import InputError
from segnerf_ns.geometry.viewpoints import pixel_directions, to_pixels, unproject_depth
from segnerf_ns.instances.patches import islands, normalised

SPACING = 0.025  # in the unit sphere
MOST_VIEWS, NEIGHBOURS = 24, 10
HULL_STEPS = 96
THICKEST, FACING_AWAY = 0.2, -0.8  # of a plate or a bar; the cosine between its two sides


class SurfaceCloud:
    def __init__(self, stored: StoredObject) -> None:
        self.stored, self._depths = stored, dict[int, np.ndarray]()
        views = evenly(range(len(stored.poses)), MOST_VIEWS)
        seen = [self.points_in(view) for view in views]
        if sum(map(len, seen)) <= NEIGHBOURS:
            raise InputError(f"{stored.folder}: its views show nothing")
        points = np.vstack(seen)
        towards = np.vstack(
            [normalised(stored.poses[view, :3, 3] - each) for view, each in zip(views, seen, strict=True)]
        )
        _, cells = np.unique(
            np.floor(points / SPACING + 512).astype(np.int64) @ [1 << 20, 1 << 10, 1], return_inverse=True
        )
        sums = np.column_stack([np.bincount(cells, values) for values in np.hstack([points, towards]).T])
        self.points: Float[np.ndarray, "n 3"] = (sums[:, :3] / np.bincount(cells)[:, None]).astype(np.float32)
        self.tree = KDTree(self.points)
        self.gaps, self.neighbours = self.tree.query(self.points, min(NEIGHBOURS + 1, len(self.points)))
        across = principal_axes(self.points[self.neighbours])[1][..., 0]
        self.normals = across * np.where((across * sums[:, 3:]).sum(1, keepdims=True) < 0, -1, 1).astype(np.float32)

    def depth(self, view: int) -> Float[np.ndarray, "height width"]:
        """Without depth images, that of the visual hull."""
        if view not in self._depths:
            given = self.stored.depth(view)
            self._depths[view] = self._hull_depth(view) if given is None else given
        return self._depths[view]

    def points_in(self, view: int) -> Float[np.ndarray, "pixels 3"]:
        return unproject_depth(self.depth(view), self.stored.poses[view], self.stored.intrinsics[view])

    def seen_from(self, view: int) -> tuple[Float[np.ndarray, "n 2"], Bool[np.ndarray, " n"]]:
        """Each point's place in the image, and whether it shows there."""
        pixels, depth = to_pixels(self.points, self.stored.poses[view], self.stored.intrinsics[view])
        columns, rows = pixels.astype(int).clip(0, np.array(self.stored.size[::-1]) - 1).T
        return pixels, np.abs(self.depth(view)[rows, columns] - depth) < 1.5 * SPACING

    def gathered(self, view: int, image: Int[np.ndarray, "height width"]) -> Int[np.ndarray, " n"]:
        """The image's value at each point that it shows, and -1 at the others."""
        pixels, visible = self.seen_from(view)
        columns, rows = pixels.astype(int).clip(0, np.array(image.shape[::-1]) - 1).T
        return np.where(visible, image[rows, columns], -1)

    def drawn(self, view: int, values: Sequence[Int[np.ndarray, " n"]]) -> list[Int[np.ndarray, "height width"]]:
        """An image of each, with 0 for the background."""
        solid, nearest = self.depth(view) > 0, self.tree.query(self.points_in(view), eps=1)[1]
        images = np.zeros((len(values), *solid.shape), np.int32)
        images[:, solid] = np.array(values)[:, nearest]
        return list(images)

    def instances(self, labels: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """From 1: each connected piece of a class."""
        edges = np.column_stack([np.repeat(np.arange(len(labels)), self.neighbours.shape[1]), self.neighbours.ravel()])
        return (
            islands(
                edges[(labels[edges[:, 0]] == labels[edges[:, 1]]) & (self.gaps.ravel() < 2 * SPACING)], len(labels)
            )
            + 1
        )

    @cached_property
    def far_side(self) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
        """The point straight through a plate or a bar from each, and the thickness, which elsewhere is infinite."""
        depths = np.arange(SPACING, THICKEST, SPACING)
        misses, found = self.tree.query(self.points[:, None] - depths[:, None] * self.normals[:, None])
        through = (misses < SPACING) & (np.einsum("ni,nki->nk", self.normals, self.normals[found]) < FACING_AWAY)
        first = through.argmax(1)
        return found[np.arange(len(found)), first], np.where(through.any(1), depths[first], np.inf)

    @cached_property
    def _hull(self) -> Bool[np.ndarray, "x y z"]:
        cells = np.argwhere(np.ones((HULL_STEPS,) * 3, bool))
        for view in evenly(range(len(self.stored.poses)), MOST_VIEWS):
            pixels, _ = to_pixels(
                (cells + 0.5) * 2 / HULL_STEPS - 1, self.stored.poses[view], self.stored.intrinsics[view]
            )
            mask = binary_dilation(np.pad(self.stored.rgba(view)[..., 3] > 127, 2))
            columns, rows = (pixels + 2).clip(0, np.array(mask.shape[::-1]) - 1).astype(int).T
            cells = cells[mask[rows, columns]]
        hull = np.zeros((HULL_STEPS,) * 3, bool)
        hull[tuple(cells.T)] = True
        return hull

    def _hull_depth(self, view: int) -> Float[np.ndarray, "height width"]:
        """A ray through the mask that misses the hull stops level with the centre."""
        pose, solid = self.stored.poses[view], self.stored.rgba(view)[..., 3] > 127
        rays = pixel_directions(self.stored.intrinsics[view], self.stored.size)[solid] @ pose[:3, :3].T
        steps = np.linalg.norm(pose[:3, 3]) + np.linspace(-1, 1, 2 * HULL_STEPS, dtype=np.float32)
        cells = (
            ((pose[:3, 3] + rays[:, None] * steps[:, None] + 1) * HULL_STEPS / 2).astype(int).clip(0, HULL_STEPS - 1)
        )
        inside, depth = self._hull[tuple(np.moveaxis(cells, -1, 0))], np.zeros(solid.shape, np.float32)
        depth[solid] = steps[np.where(inside.any(1), inside.argmax(1), HULL_STEPS)]
        return depth


def principal_axes(groups: Float[np.ndarray, "n k 3"]) -> tuple[Float[np.ndarray, "n 3"], Float[np.ndarray, "n 3 3"]]:
    """Variances from the least, and their axes as columns."""
    centred = groups - groups.mean(1, keepdims=True)
    return np.linalg.eigh(centred.swapaxes(1, 2) @ centred / groups.shape[1])
