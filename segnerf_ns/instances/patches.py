"""Groups of a mesh's vertices, which can be joined without going back to the mesh."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.sparse import coo_array, csc_array
from scipy.sparse.csgraph import connected_components

Pairs = Int[np.ndarray, "pairs 2"]


class Patches(NamedTuple):
    owners: Int[np.ndarray, " n"]
    """The patch of each vertex."""
    votes: Float[np.ndarray, "patches labels"]
    """Class probabilities. Like the next two, they are summed over each patch's vertices."""
    embeddings: Float[np.ndarray, "patches channels"]
    moments: Float[np.ndarray, "patches moments"]
    """Coordinates, and then their squares."""
    borders: Pairs
    """The two patches of each edge that runs between two."""

    @classmethod
    def of_one_kind(
        cls,
        kinds: Int[np.ndarray, " n"],
        vertices: np.ndarray,
        edges: Pairs,
        logits: np.ndarray,
        embeddings: np.ndarray,
    ) -> "Patches":
        votes = np.exp(logits.clip(-80, 80))
        votes /= np.einsum("nk->n", votes)[:, None]
        crossing = _crossing(kinds[edges])
        single = cls(np.arange(len(kinds)), votes, embeddings, np.hstack([vertices, vertices**2]), edges[crossing])
        return single.joined(edges.compress(~crossing, 0))

    def joined(self, pairs: Pairs) -> "Patches":
        groups = islands(pairs, len(self.votes))
        sums = csc_array((np.ones(len(groups), np.float32), groups, np.arange(len(groups) + 1)))
        totals, borders = (sums @ self.votes, sums @ self.embeddings, sums @ self.moments), groups[self.borders]
        return Patches(groups[self.owners], *totals, borders[_crossing(borders)])

    @property
    def sizes(self) -> Float[np.ndarray, " patches"]:
        return self.votes.sum(1)

    @property
    def labels(self) -> Int[np.ndarray, " patches"]:
        return self.votes.argmax(1)

    @property
    def certainty(self) -> Float[np.ndarray, " patches"]:
        return self.votes.max(1) / self.sizes

    def likeness(self, first: np.ndarray, second: np.ndarray) -> Float[np.ndarray, " pairs"]:
        """The cosine between mean embeddings, and 1 if there are none."""
        unit = normalised(self.embeddings)
        return (unit[first] * unit[second]).sum(1) if unit.size else np.ones(len(first))

    def neighbours(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each ordered pair of patches that touch, and the number of edges between them."""
        count = np.int64(len(self.votes))
        pairs, lengths = np.unique(self.borders @ [[count, 1], [1, count]], return_counts=True)
        return pairs // count, pairs % count, lengths


def islands(edges: Pairs, count: int) -> Int[np.ndarray, " count"]:
    """The connected component of each vertex."""
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def central(points: Float[np.ndarray, "n 3"], times: float) -> Float[np.ndarray, "m 3"]:
    """Without the strays, which lie over so many times as far from the middle as most do."""
    gaps = np.linalg.norm(points - np.median(points, axis=0), axis=1)
    return points[gaps <= times * np.median(gaps)]


def normalised(vectors: Float[np.ndarray, "n channels"]) -> Float[np.ndarray, "n channels"]:
    return vectors / np.sqrt(np.einsum("nf,nf->n", vectors, vectors)).clip(1e-9)[:, None]


def _crossing(ends: Pairs) -> Bool[np.ndarray, " pairs"]:
    return ends[:, 0] != ends[:, 1]
