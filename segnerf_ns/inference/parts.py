"""Telling apart the instances of each class on a mesh, such as a chair's four legs."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

ALIKE = 0.8  # the cosine above which two features belong to one instance
SEEDS = 400


class Parts(NamedTuple):
    labels: Int[np.ndarray, " n"]
    instances: Int[np.ndarray, " n"]
    """From 1, for each vertex. An instance has one class."""
    confidence: Float[np.ndarray, " parts"]


def islands(edges: Int[np.ndarray, "edges 2"], count: int) -> Int[np.ndarray, " count"]:
    """The connected component of each vertex."""
    graph = coo_array((np.ones(len(edges), bool), tuple(edges.T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def find_parts(
    vertices: Float[np.ndarray, "n 3"],
    edges: Int[np.ndarray, "edges 2"],
    logits: Float[np.ndarray, "n labels"],
    features: Float[np.ndarray, "n features"],
) -> Parts:
    """An instance is connected, of one class, and of like features. Vertices are in the object's own frame."""
    labels = logits.argmax(1)
    groups = np.zeros_like(labels)
    if features.shape[1]:
        unit = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-9)
        for label in np.unique(labels):
            groups[labels == label] = cluster(unit[labels == label], ALIKE)
    first, second = edges.T
    instances = islands(edges[(labels[first] == labels[second]) & (groups[first] == groups[second])], len(labels))
    return Parts(labels, instances + 1, np.bincount(instances) / max(len(labels), 1))


def cluster(unit: Float[np.ndarray, "n features"], alike: float) -> Int[np.ndarray, " n"]:
    """Take the densest group of like features again and again, then give each feature to the nearest."""
    left = unit[:: -(-len(unit) // SEEDS)]
    centres: list[np.ndarray] = []
    fewest = 0.03 * len(left)
    while len(left):
        near = left @ left.T > alike
        members = near[near.sum(1).argmax()]
        if centres and members.sum() <= fewest:
            break
        centres.append(left[members].mean(0) / np.linalg.norm(left[members].mean(0)))
        left = left[~members]
    return (unit @ np.transpose(centres)).argmax(1)
