"""Telling apart a scene's things. Their surfaces are broken wherever no camera saw them, so features must decide."""

from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree
from torch import Tensor

from segnerf_ns.fields.scene.field import SceneField
from segnerf_ns.fields.scene.fusion import sees
from segnerf_ns.inference.parts import Parts, islands
from segnerf_ns.inference.skin import Skin, edges_of

CALM = 0.9  # the cosine above which a vertex is like all its neighbours, and so on no border
ALIKE = 0.9  # and above which two vertices may be of one thing
CLASS_SHARE = 0.3  # of likeness; the rest is the feature's
GAP = 0.06  # like vertices farther apart than this are two things, unless a view shows them together
FEWEST_VERTICES = 4
SMALL, SURE = 100, 0.8  # a thing with fewer vertices must be this sure of its class
DWARFED, RESEMBLES = 0.05, 0.5  # and larger than this share of any other of its class that is this like it
REACH = 0.15  # from a thing, within which a point may belong to it


class SceneSkin(Skin):
    speck, reach = 1e-4, REACH
    field: SceneField

    def owners(self, points: Float[Tensor, "n 3"], features: Tensor | None = None) -> Int[np.ndarray, " n"]:
        """The skin lacks the thinnest legs and wires. A point that is unlike it joins a like thing nearby."""
        features = self.field.appearance(points).features if features is None else features
        owners, unit = super().owners(points, features), F.normalize(features.cpu(), dim=-1)
        (strays,) = np.nonzero((unit * self.unit_features[owners]).sum(-1).numpy() < ALIKE)
        located, likeness = points.numpy(force=True)[strays], unit[strays] @ self.unit_features[self.typical].T
        for part, box in enumerate(self._boxes):
            likeness[(located.clip(*box) != located).any(1), part] = 0
        # The junk inside a thing may resemble the floor behind it, and must still go with that thing.
        is_stuff = self.field.network.is_stuff.cpu()[self.part_labels]
        near_skin = np.linalg.norm(located - self.vertices[owners[strays]], axis=1) < GAP
        likeness[torch.from_numpy(near_skin)[:, None] & is_stuff] = 0
        best, parts = (found.numpy() for found in likeness.max(1))
        owners[strays] = np.where(best > ALIKE, self.typical[parts], owners[strays])
        return owners

    @cached_property
    def _boxes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        parts = (self.vertices[self.parts.instances == part + 1] for part in range(len(self.names)))
        return [(vertices.min(0) - REACH, vertices.max(0) + REACH) for vertices in parts]

    def _group(self) -> Parts:
        unit, chances = self.unit_features.numpy(), self.appearance.logits.softmax(-1).numpy()
        things = np.zeros(len(unit), int)
        if chances.shape[1] > 1 and (calm := np.flatnonzero(_is_calm(unit, edges_of(self.faces)))).size:
            traits = np.hstack([(1 - CLASS_SHARE) ** 0.5 * unit[calm], np.sqrt(CLASS_SHARE * chances[calm])])
            found = self._separate(calm, _alike_groups(traits))
            if (real := _is_real(found, unit[calm], chances[calm])[found]).any():
                things = self._spread(calm[real], found[real])
        labels = _means(things, chances).argmax(1)[things]
        is_stuff = self.field.network.is_stuff.numpy(force=True)[labels]
        instances = np.where(is_stuff, labels, things + chances.shape[1])  # each class of stuff is one part
        if (crumbs := self._crumbs(instances, is_stuff)).any() and not crumbs.all():
            kept = np.flatnonzero(~crumbs)
            nearest = kept[self.nearest_among(kept, self.vertices[crumbs])]
            labels[crumbs], instances[crumbs] = labels[nearest], instances[nearest]
        instances = np.unique(instances, return_inverse=True)[1]
        return Parts(labels, instances + 1, _means(instances, chances).max(1))

    def _spread(self, members: Int[np.ndarray, " m"], things: Int[np.ndarray, " m"]) -> Int[np.ndarray, " n"]:
        """Each other vertex joins the thing that it is most like, less how far away that is."""
        unit, spread = self.unit_features.numpy(), things[self.nearest_among(members, self.vertices)]
        others = np.setdiff1d(np.arange(len(unit)), members)
        best = np.full(len(others), -np.inf)
        for thing in np.unique(things):
            own = members[things == thing]
            gaps, _ = KDTree(self.vertices[own]).query(self.vertices[others], eps=1, distance_upper_bound=2 * REACH)
            fit = unit[others] @ unit[own].mean(0) - gaps / (4 * REACH)
            spread[others[fit > best]], best = thing, np.maximum(fit, best)
        return spread

    def _crumbs(self, instances: Int[np.ndarray, " n"], is_stuff: Bool[np.ndarray, " n"]) -> Bool[np.ndarray, " n"]:
        """Small patches of stuff, such as the floor on the rim of a chair; and of a thing, far from the rest."""
        edges = edges_of(self.faces)
        patches = islands(edges[instances[edges[:, 0]] == instances[edges[:, 1]]], len(instances))
        pieces = np.where(is_stuff, patches, len(patches) + _split_at_gaps(self.vertices, instances, 2 * REACH))
        return np.bincount(pieces)[pieces] < np.minimum(SMALL, 2 * DWARFED * np.bincount(instances)[instances])

    def _separate(self, members: Int[np.ndarray, " n"], groups: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n"]:
        """Training tells two things apart only in a view that shows both. Others may be alike by chance."""
        pieces = _split_at_gaps(self.vertices[members], groups, GAP)
        _, first, sizes = np.unique(pieces, return_index=True, return_counts=True)
        points, links = self.as_tensor(self.vertices[members]), []
        for view in self.field.survey:
            shown = np.bincount(pieces, sees(view, points).numpy(force=True))
            seen = np.flatnonzero(shown >= np.clip(sizes / 4, FEWEST_VERTICES, SMALL / 2))
            _, leaders, own = np.unique(groups[first[seen]], return_index=True, return_inverse=True)
            links.append(np.column_stack([seen, seen[leaders][own]]))
        return islands(np.vstack(links), len(sizes))[pieces]


def _is_calm(unit: Float[np.ndarray, "n features"], edges: Int[np.ndarray, "edges 2"]) -> Bool[np.ndarray, " n"]:
    rough = edges[np.einsum("ef,ef->e", unit[edges[:, 0]], unit[edges[:, 1]]) < CALM]
    return np.bincount(rough.ravel(), minlength=len(unit)) == 0


def _split_at_gaps(points: Float[np.ndarray, "n 3"], groups: np.ndarray, gap: float) -> Int[np.ndarray, " n"]:
    cells, members = np.unique(np.column_stack([np.floor(points * 3 / gap), 4 * groups]), axis=0, return_inverse=True)
    return islands(KDTree(cells).query_pairs(3, output_type="ndarray"), len(cells))[members.ravel()]


def _is_real(groups: Int[np.ndarray, " n"], unit: np.ndarray, chances: np.ndarray) -> Bool[np.ndarray, " groups"]:
    """The others are blends of two things, along their border or where few rays went."""
    sizes, features, classes = np.bincount(groups), _means(groups, unit), _means(groups, chances)
    large = np.flatnonzero(sizes * DWARFED >= FEWEST_VERTICES)
    rival = (classes.argmax(1)[:, None] == classes[large].argmax(1)) & (features @ features[large].T > RESEMBLES)
    dwarfed = (rival & (sizes[:, None] < DWARFED * sizes[large])).any(1)
    return (sizes >= FEWEST_VERTICES) & ~dwarfed & ((sizes >= SMALL) | (classes.max(1) >= SURE))


def _means(groups: Int[np.ndarray, " n"], values: Float[np.ndarray, "n channels"]) -> np.ndarray:
    sums = np.column_stack([np.bincount(groups, column) for column in values.T])
    return sums / np.bincount(groups).clip(min=1)[:, None]


def _alike_groups(unit: Float[np.ndarray, "n features"]) -> Int[np.ndarray, " n"]:
    """Take the densest group of like features again and again, however small it is."""
    left, centres = unit, []
    while len(left):
        seeds = left[:: -(-len(left) // 500)]
        near = seeds @ seeds.T > ALIKE
        densest = near.sum(1).argmax()
        centres.append(seeds[near[densest]].mean(0) / np.linalg.norm(seeds[near[densest]].mean(0)))
        left = left[(left @ centres[-1] <= ALIKE) & (left @ seeds[densest] <= ALIKE)]
    return (unit @ np.transpose(centres)).argmax(1)
