"""Telling apart the instances of each class on a mesh, such as a chair's four legs.

The mesh is cut into patches of one class and like features. Like neighbours then join, and crumbs are absorbed.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import coo_array, csc_array
from scipy.sparse.csgraph import connected_components

PATCH = 0.9  # the cosine above which features share a patch
ALIKE = 0.8  # and above which neighbouring patches of one class join
SEEDS = 200
CRUMB = 0.0005  # of the whole surface
FEWEST_VERTICES = 8
STUNTED = 0.15  # of the largest part of the same class
SIZE_POWER = 0.3  # how much more a large part is trusted than a small one


class Parts(NamedTuple):
    labels: Int[np.ndarray, " n"]
    instances: Int[np.ndarray, " n"]
    """From 1, for each vertex. An instance has one class."""
    confidence: Float[np.ndarray, " parts"]
    """From 0 to 1. It ranks parts, and is no probability."""


class Patches(NamedTuple):
    """Groups of vertices, and sums over each."""

    owners: Int[np.ndarray, " n"]
    votes: Float[np.ndarray, "patches labels"]
    features: Float[np.ndarray, "patches features"]
    borders: Int[np.ndarray, "edges 2"]
    """The two patches of each edge that runs between two."""

    @property
    def sizes(self) -> Float[np.ndarray, " patches"]:
        return self.votes.sum(1)

    @property
    def labels(self) -> Int[np.ndarray, " patches"]:
        return self.votes.argmax(1)

    def joined(self, pairs: Int[np.ndarray, "pairs 2"]) -> "Patches":
        groups = islands(pairs, len(self.votes))
        sums = csc_array((np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1)))
        borders = groups[self.borders]
        return Patches(groups[self.owners], sums @ self.votes, sums @ self.features, borders[_crossing(borders)])

    def as_parts(self) -> Parts:
        confidence = self.votes.max(1) / self.sizes * (self.sizes / len(self.owners)) ** SIZE_POWER
        return Parts(self.labels[self.owners], self.owners + 1, confidence.clip(0, 1))


def find_parts(
    vertices: Float[np.ndarray, "n 3"],
    edges: Int[np.ndarray, "edges 2"],
    logits: Float[np.ndarray, "n labels"],
    features: Float[np.ndarray, "n features"],
) -> Parts:
    """An instance is connected, of one class, and of like features, if there are any."""
    if not len(vertices):
        return connected_parts(edges, logits)
    labels, unit = logits.argmax(1), _unit(features)
    kinds = labels.copy()
    for label in np.flatnonzero(np.bincount(labels)) if unit.size else ():
        members = np.flatnonzero(labels == label)
        kinds[members] += logits.shape[1] * cluster(unit[members], PATCH)
    patches = _patches(edges, kinds, logits, unit)
    while len(pairs := _alike(patches)) or len(pairs := _crumbs(patches)):
        patches = patches.joined(pairs)
    return patches.as_parts()


def connected_parts(edges: Int[np.ndarray, "edges 2"], logits: Float[np.ndarray, "n labels"]) -> Parts:
    """The baseline: each connected patch of one class is a part."""
    if not len(logits):
        return Parts(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    return _patches(edges, logits.argmax(1), logits, logits[:, :0]).as_parts()


def islands(edges: Int[np.ndarray, "edges 2"], count: int) -> Int[np.ndarray, " count"]:
    """The connected component of each vertex."""
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def cluster(unit: Float[np.ndarray, "n features"], alike: float) -> Int[np.ndarray, " n"]:
    """Take the densest group of like features again and again, then give each feature to the nearest."""
    left = unit[:: -(-len(unit) // SEEDS)]
    centres: list[np.ndarray] = []
    fewest = 0.03 * len(left)
    while len(left):
        near = (left @ left.T > alike) | np.eye(len(left), dtype=bool)
        members = near[near.sum(1).argmax()]
        if centres and members.sum() <= fewest:
            break
        centres.append(left[members].sum(0))
        left = left[~members]
    return (unit @ _unit(np.array(centres)).T).argmax(1)


def _patches(edges: np.ndarray, kinds: Int[np.ndarray, " n"], logits: np.ndarray, features: np.ndarray) -> Patches:
    votes = np.exp(logits.clip(-80, 80))
    votes /= (votes @ np.ones(votes.shape[1], votes.dtype))[:, None]
    crossing = _crossing(kinds[edges])
    return Patches(np.arange(len(kinds)), votes, features, edges[crossing]).joined(edges.compress(~crossing, 0))


def _alike(patches: Patches) -> Int[np.ndarray, "pairs 2"]:
    """Neighbours of one class that like each other best, so that no chain of small steps joins two parts."""
    first, second, _ = _neighbours(patches)
    labels, unit, sizes = patches.labels, _unit(patches.features), patches.sizes
    likeness = (unit[first] * unit[second]).sum(1) if unit.size else np.ones(len(first))
    allowed = (labels[first] == labels[second]) & (likeness > ALIKE)
    choice = _favourites(first[allowed], second[allowed], likeness[allowed], len(sizes))
    own = np.arange(len(sizes))
    return np.stack([own, choice], 1)[(choice != own) & ((choice[choice] == own) | (sizes[choice] > 4 * sizes))]


def _crumbs(patches: Patches) -> Int[np.ndarray, "pairs 2"]:
    """Each tiny patch, and the neighbour that fits it best by feature, class and length of border."""
    first, second, lengths = _neighbours(patches)
    labels, sizes = patches.labels, patches.sizes
    largest = np.zeros(patches.votes.shape[1])
    np.maximum.at(largest, labels, sizes)
    tiny = sizes < np.maximum(max(CRUMB * len(patches.owners), FEWEST_VERTICES), STUNTED * largest[labels])
    traits = np.hstack([_unit(patches.features), np.sqrt(patches.votes / sizes[:, None])])
    fit = (traits[first] * traits[second]).sum(1) + lengths / np.bincount(first, lengths)[first]
    choice, own = _favourites(first, second, fit, len(sizes)), np.arange(len(sizes))
    return np.stack([own, choice], 1)[tiny & (choice != own)]


def _neighbours(patches: Patches) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each ordered pair of patches that touch, and the number of edges between them."""
    count = np.int64(len(patches.votes))
    pairs, lengths = np.unique(patches.borders @ [[count, 1], [1, count]], return_counts=True)
    return *np.divmod(pairs, count), lengths


def _favourites(first: np.ndarray, second: np.ndarray, merit: np.ndarray, count: int) -> Int[np.ndarray, " count"]:
    """The partner with the most merit of each patch, or itself if it has none."""
    best = np.lexsort((second, -merit))
    choosers, where = np.unique(first[best], return_index=True)
    choice = np.arange(count)
    choice[choosers] = second[best[where]]
    return choice


def _crossing(ends: Int[np.ndarray, "edges 2"]) -> Bool[np.ndarray, " edges"]:
    return ends[:, 0] != ends[:, 1]


def _unit(vectors: Float[np.ndarray, "n features"]) -> Float[np.ndarray, "n features"]:
    return vectors / np.sqrt(np.einsum("nf,nf->n", vectors, vectors)).clip(1e-9)[:, None]
