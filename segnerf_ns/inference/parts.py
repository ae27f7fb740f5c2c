"""Telling apart the instances of each class on a mesh, such as a chair's four legs."""

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

ALIKE = 0.8  # the cosine above which two features belong to one instance
SEEDS = 400


def islands(edges: Int[np.ndarray, "edges 2"], count: int) -> Int[np.ndarray, " count"]:
    """The connected component of each vertex."""
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def find_instances(
    edges: Int[np.ndarray, "edges 2"], labels: Int[np.ndarray, " n"], features: Float[np.ndarray, "n features"]
) -> Int[np.ndarray, " n"]:
    """An id for each vertex. An instance is connected, of one class, and of like features."""
    groups = np.zeros_like(labels)
    if features.shape[1]:
        unit = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-9)
        for label in np.unique(labels):
            groups[labels == label] = _cluster(unit[labels == label])
    first, second = edges.T
    return islands(edges[(labels[first] == labels[second]) & (groups[first] == groups[second])], len(labels))


def _cluster(unit: Float[np.ndarray, "n features"]) -> Int[np.ndarray, " n"]:
    """Take the densest group of like features again and again, then give each feature to the nearest."""
    left = unit[:: -(-len(unit) // SEEDS)]
    centres: list[np.ndarray] = []
    fewest = 0.03 * len(left)
    while len(left):
        alike = left @ left.T > ALIKE
        members = alike[alike.sum(1).argmax()]
        if centres and members.sum() <= fewest:
            break
        centres.append(left[members].mean(0) / np.linalg.norm(left[members].mean(0)))
        left = left[~members]
    return (unit @ np.transpose(centres)).argmax(1)
