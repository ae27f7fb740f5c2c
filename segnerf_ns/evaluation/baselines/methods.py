"""Three ways to use a segmenter of images: on the true views, on synthesised ones, and voting on points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Int
from scipy.spatial import KDTree

from segnerf_ns.data.dataset import StoredObject
from segnerf_ns.errors import InputError
from segnerf_ns.evaluation.classes import LabelMap
from segnerf_ns.evaluation.methods import Given, Method, Prediction, View
from segnerf_ns.evaluation.scoring import TrueView
from segnerf_ns.evaluation.views import TARGET_COUNT, target_views
from segnerf_ns.geometry.viewpoints import to_pixels

DEPTH_TOLERANCE = 1.5  # in pixel widths, since a slanted surface's depth changes that much within a pixel

Colour = Float[np.ndarray, "height width 3"]


@dataclass(frozen=True)
class Segmenter:
    scores: Callable[[Colour], Float[np.ndarray, "scores height width"]]
    """For its own labels 0..K, and then the background."""
    labels: LabelMap

    def __call__(self, colour: Colour, *, background: bool = True) -> Int[np.ndarray, "height width"]:
        """The data's labels, and 0 on the background. Like a model under test, it never answers "other"."""
        return np.append(self.labels[1:], 0)[self.scores(colour)[1 : None if background else -1].argmax(0)]


@dataclass
class TrueViews(Method):
    """The paper's upper bound in 2D: it is shown the very images that it is asked about."""

    segmenter: Segmenter
    given = Given(depth="no", masks="yes", frame="no")

    def view_counts(self, wanted: Sequence[int]) -> Sequence[int]:
        return (0,)

    def predict(self, stored: StoredObject, sources: Sequence[int]) -> Prediction:
        return _Segmented(self.segmenter, lambda view: TrueView.read(stored, view).colour, synthesised=None)


@dataclass
class PixelLab(Method):
    """Segments the novel views that another method draws."""

    segmenter: Segmenter
    synthesis: Method

    def __post_init__(self) -> None:
        self.given = self.synthesis.given

    def predict(self, stored: StoredObject, sources: Sequence[int]) -> Prediction:
        drawn = self.synthesis.predict(stored, sources)
        return _Segmented(self.segmenter, lambda view: drawn.view(view).colour, drawn)


@dataclass
class _Segmented(Prediction):
    segmenter: Segmenter
    colour_of: Callable[[int], Colour | None]
    synthesised: Prediction | None

    def view(self, index: int) -> View:
        colour = self.colour_of(index)
        assert colour is not None
        return View(colour if self.synthesised else None, self.segmenter(colour))

    def surface(self) -> Float[np.ndarray, "n 3"] | None:
        return self.synthesised.surface() if self.synthesised else None


@dataclass
class Voting(Method):
    """Each source votes on the points that it sees, and a point that none sees follows its nearest neighbour."""

    segmenter: Segmenter
    available_views: int
    given = Given(depth="at test, for occlusion", masks="yes", frame="no")

    def view_counts(self, wanted: Sequence[int]) -> Sequence[int]:
        return (*wanted, TARGET_COUNT) if self.available_views >= TARGET_COUNT else wanted

    def predict(self, stored: StoredObject, sources: Sequence[int]) -> Prediction:
        # The paper's 25 sources are its 25 novel views.
        novel = target_views(stored)
        return _Voted(self.segmenter, stored, novel if len(sources) == len(novel) == TARGET_COUNT else sources)


@dataclass
class _Voted(Prediction):
    segmenter: Segmenter
    stored: StoredObject
    sources: Sequence[int]

    def segment(self, points: Float[np.ndarray, "n 3"]) -> Int[np.ndarray, " n"]:
        votes = np.zeros((len(points), self.segmenter.labels.max() + 1), np.int32)
        for view in self.sources:
            seen, rows, columns = self._visible(points, view)
            labels = self.segmenter(TrueView.read(self.stored, view).colour, background=False)
            votes[seen, labels[rows, columns]] += 1
        voted, winners = votes.any(1), votes.argmax(1)
        if voted.any():
            winners[~voted] = winners[voted][KDTree(points[voted]).query(points[~voted])[1]]
        return winners

    def _visible(self, points: Float[np.ndarray, "n 3"], view: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The indices of the points that a view sees, and their rows and columns in it."""
        if (surface := self.stored.depth(view)) is None:
            raise InputError(f"{self.stored.folder}: it has no depth images, which voting needs for occlusion")
        pixels, depth = to_pixels(points, self.stored.poses[view], self.stored.intrinsics[view])
        inside = np.flatnonzero(((pixels >= 0) & (pixels < self.stored.size[::-1])).all(1) & (depth > 0))
        columns, rows = pixels[inside].astype(np.intp).T
        seen = depth[inside] * (1 - DEPTH_TOLERANCE / self.stored.intrinsics[view, 0]) < surface[rows, columns]
        return inside[seen], rows[seen], columns[seen]
