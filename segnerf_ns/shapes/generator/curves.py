"""Paths in space, along which bars are swept."""

from itertools import pairwise
from typing import TypeAlias

import numpy as np
from jaxtyping import Float

Point: TypeAlias = Float[np.ndarray, "3"]
Points: TypeAlias = Float[np.ndarray, "points 3"]
Curve: TypeAlias = Points

X, Y, Z = np.eye(3)


def mirrored(points: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
    return points * (-1, 1, 1)


def at_level(point: Point, height: float = 0.0) -> Point:
    """The point moved straight up or down; by default, onto the floor."""
    return np.array([point[0], point[1], height])


def line(start: Point, end: Point) -> Curve:
    return np.array([start, end])


def bezier(*controls: Point, steps: int = 13) -> Curve:
    t = np.linspace(0, 1, steps)[:, None]
    points = np.array(controls)[:, None]
    while len(points) > 1:
        points = (1 - t) * points[:-1] + t * points[1:]
    return points[0]


def bowed(start: Point, end: Point, bulge: Point) -> Curve:
    """An arc whose middle lies `bulge` away from the straight line."""
    return bezier(start, (start + end) / 2 + 2 * bulge, end) if bulge.any() else line(start, end)


def circle(centre: Point, radius: float) -> Curve:
    """A level ring."""
    angles = np.linspace(0, 2 * np.pi, 33)[:, None]
    return centre + radius * (np.cos(angles) * X + np.sin(angles) * Y)


def bent(corners: list[Point], radius: float) -> list[Curve]:
    """A tube bent round each corner, and cut in the middle of each bend so that its runs can differ in class."""
    bends = [corners[0][None]]
    for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
        entry, leave = (
            corner + (end - corner) * min(0.45, radius / float(np.linalg.norm(end - corner))) for end in (before, after)
        )
        bends.append(bezier(entry, corner, leave, steps=7))
    bends.append(corners[-1][None])
    return [np.vstack([first[len(first) // 2 :], second[: len(second) // 2 + 1]]) for first, second in pairwise(bends)]


def joined(runs: list[Curve]) -> Curve:
    """One curve from runs that each start where the last ends."""
    return np.vstack([runs[0], *(run[1:] for run in runs[1:])])


def resampled(curve: Curve, count: int) -> Curve:
    steps, known = np.linspace(0, 1, count), np.linspace(0, 1, len(curve))
    return np.stack([np.interp(steps, known, axis) for axis in curve.T], -1)


def stretch_of(path: Curve, start: float, end: float) -> Curve:
    """The piece of a path between two fractions of its length."""
    lengths = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]
    return np.stack([np.interp(np.linspace(start, end, 9) * lengths[-1], lengths, axis) for axis in path.T], -1)


def at_height(curve: Curve, height: float) -> Point:
    """Where a rising or falling curve passes a height, or else its nearer end."""
    rising = curve[np.argsort(curve[:, 2])]
    return np.array([np.interp(height, rising[:, 2], axis) for axis in rising.T])
