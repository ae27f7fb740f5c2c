"""Dividing a scene's surface among its things.

A thing is known by anchors, which are points on it. A vertex belongs to the nearby thing that it is most like.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial import KDTree

from segnerf_ns.instances.parts import Parts
from segnerf_ns.instances.patches import central, islands, normalised

ALIKE = 0.9  # the cosine above which two embeddings are of one thing
CLASS_SHARE = 0.3  # of likeness; the rest is the embedding's
REACH = 0.15  # from a thing, within which a point may belong to it
STRAY = 4.0  # times as far from a thing's middle as most of its anchors
CRUMB, LARGEST_CRUMB = 0.02, 300  # as a share of a thing's vertices, and in number


class Samples(NamedTuple):
    """What the field says at some points."""

    points: Float[np.ndarray, "n 3"]
    chances: Float[np.ndarray, "n labels"]
    unit: Float[np.ndarray, "n channels"]

    @property
    def traits(self) -> Float[np.ndarray, "n channels+labels"]:
        return np.hstack([(1 - CLASS_SHARE) ** 0.5 * self.unit, np.sqrt(CLASS_SHARE * self.chances)])

    def only(self, chosen: np.ndarray) -> "Samples":
        return Samples(*(values[chosen] for values in self))


class Anchors(NamedTuple):
    samples: Samples
    things: Int[np.ndarray, " n"]
    labels: Int[np.ndarray, " n"]


def divide(
    vertices: Samples, edges: Int[np.ndarray, "edges 2"], anchors: Anchors, is_stuff: Bool[np.ndarray, " labels"]
) -> Parts:
    """What is out of every thing's reach is stuff or, if there is none, "other"."""
    traits, their_traits = vertices.traits, anchors.samples.traits
    best, owners = np.full(len(traits), -np.inf), np.full(len(traits), len(their_traits))  # an anchor of each
    for thing in np.unique(anchors.things):
        (own,) = np.nonzero(anchors.things == thing)
        typical = normalised(np.median(their_traits[own], axis=0)[None])[0]
        likeness = their_traits[own] @ typical
        # The others have missed it, or have hit something in front.
        sure = anchors.samples.points[own[likeness >= min(ALIKE, np.median(likeness))]]
        bounded = anchors.labels[own[0]] > 0 and not is_stuff[anchors.labels[own[0]]]
        if bounded:
            sure = central(sure, STRAY)
        gaps, _ = KDTree(sure).query(vertices.points, eps=0.5, distance_upper_bound=2 * REACH)
        fit = traits @ typical - np.clip(gaps - REACH / 2, 0, np.inf if bounded else 2 * REACH) / (4 * REACH)
        owners[fit > best], best = own[0], np.maximum(fit, best)
    owners = _without_crumbs(vertices.points, edges, owners)
    instances, labels = np.unique(owners, return_inverse=True)[1], np.append(anchors.labels, 0)[owners]
    confidence = np.bincount(instances, vertices.chances[np.arange(len(labels)), labels]) / np.bincount(instances)
    return Parts(labels, instances + 1, confidence)


def _without_crumbs(points: Float[np.ndarray, "n 3"], edges: np.ndarray, owners: np.ndarray) -> Int[np.ndarray, " n"]:
    """A small patch that touches another thing, such as some floor on the rim of a chair, joins what is around it."""
    inner = owners[edges[:, 0]] == owners[edges[:, 1]]
    patches = islands(edges[inner], len(owners))
    sizes = np.bincount(patches)[patches]
    crumbs = np.isin(patches, patches[edges[~inner]]) & (
        sizes < np.minimum(CRUMB * np.bincount(owners)[owners], LARGEST_CRUMB)
    )
    if crumbs.all() or not crumbs.any():
        return owners
    owners = owners.copy()
    owners[crumbs] = owners[~crumbs][KDTree(points[~crumbs]).query(points[crumbs])[1]]
    return owners
