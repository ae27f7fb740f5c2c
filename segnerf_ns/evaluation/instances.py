"""PartNet's average precision of part instances (Mo et al. 2019), at an IoU of 0.5."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

MATCH = 0.5
RECALLS = np.arange(101) / 100


class Instances(NamedTuple):
    """Disjoint parts, as a method finds them among an object's points."""

    of_points: Int[np.ndarray, " n"]
    """An index into the parts, or -1 for none."""
    labels: Int[np.ndarray, " parts"]
    confidence: Float[np.ndarray, " parts"]


class Detections(NamedTuple):
    """How the parts found in one object fared."""

    labels: Int[np.ndarray, " parts"]
    confidence: Float[np.ndarray, " parts"]
    hits: Bool[np.ndarray, " parts"]
    wanted: Int[np.ndarray, " labels"]
    """The number of true parts with each label."""


def match(found: Instances, labels: Int[np.ndarray, " n"], ids: Int[np.ndarray, " n"], class_count: int) -> Detections:
    """Points and parts labelled "other" are left out. A part that is left with no points is still a miss."""
    named = labels > 0
    keys, true = np.unique(ids[named].astype(np.int64) * (class_count + 1) + labels[named], return_inverse=True)
    true_labels = keys % (class_count + 1)
    shared = np.zeros((len(found.labels) + 1, len(keys)))  # the last row is for points in no part
    np.add.at(shared, (found.of_points[named], true), 1)
    iou = (shared / (shared.sum(0) + shared.sum(1, keepdims=True) - shared))[:-1]
    # Disjoint parts cannot both cover over half of a true one, so no matching in order of confidence is needed.
    hits = ((iou > MATCH) & (found.labels[:, None] == true_labels)).any(1)
    kept = found.labels > 0
    wanted = np.bincount(true_labels, minlength=class_count + 1)
    return Detections(found.labels[kept], found.confidence[kept], hits[kept], wanted)


def class_ap(
    objects: Sequence[Detections], weights: Float[np.ndarray, "draws objects"]
) -> Float[np.ndarray, "draws classes"]:
    """In percent, pooled over objects that each count as often as a row of weights says. NaN for an absent class."""
    labels, confidence, hits = (np.concatenate(column) for column in zip(*(each[:3] for each in objects), strict=True))
    owners = np.repeat(np.arange(len(objects)), [len(each.labels) for each in objects])
    wanted = weights @ np.array([each.wanted for each in objects])
    ranked = np.argsort(-confidence, kind="stable")
    scores = np.full(wanted.shape, np.nan)
    for label in np.flatnonzero(wanted.any(0)):
        own = ranked[labels[ranked] == label]
        for draw in np.flatnonzero(wanted[:, label]):
            scores[draw, label] = _average_precision(hits[own], weights[draw, owners[own]], wanted[draw, label])
    return scores[:, 1:]


def _average_precision(hits: Bool[np.ndarray, " parts"], counts: Float[np.ndarray, " parts"], wanted: float) -> float:
    """The best precision at or beyond each of 101 recalls. As in PartNet's code, it is 1 at recall 0."""
    if not counts.any():
        return 0.0
    found = np.cumsum(hits * counts)
    precision = np.concatenate([[1], found / np.cumsum(counts).clip(1), [0]])
    best = np.maximum.accumulate(precision[::-1])[::-1]
    return 100 * best[np.searchsorted(np.append(0, found / wanted), RECALLS)].mean()
