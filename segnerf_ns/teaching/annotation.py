"""The state of `segnerf annotate`. Clicks live in their files alone, so that none can be lost."""

import functools
from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from PIL import Image
from scipy.spatial import KDTree

from segnerf_ns.console import counted
from segnerf_ns.data.dataset import Dataset
from segnerf_ns.data.model_labels import open_for_training, read_index
from segnerf_ns.data.ply import read_ply
from segnerf_ns.errors import InputError
from segnerf_ns.geometry.viewpoints import spread_views
from segnerf_ns.instances.names import kinds_of
from segnerf_ns.segmenters import sam
from segnerf_ns.segmenters.saliency import resized
from segnerf_ns.shapes.class_lists import MOST_CLASSES, class_key
from segnerf_ns.teaching import marks
from segnerf_ns.teaching.clouds import SPACING, SurfaceCloud
from segnerf_ns.teaching.marks import UNKNOWN, Mark

VIEWS, LONGEST_NAME = 8, 100
WHOLE = 0.7  # of the object's outline: a larger mask is no part


class Annotation:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self._names = dataset, list(dataset.classes)
        objects = {name: dataset.object(name) for name in dataset.splits["train"]}
        self._open = [name for name, each in objects.items() if "semantics" not in each.layers or each.unlabelled]
        if not self._open:
            raise InputError(f"{dataset.root}: has no training object that lacks labels")
        self._clicked = {name: own for name in self._open if (own := marks.read_marks(dataset, name))}
        self._undone: list[tuple[str, Mark]] = []
        self.cloud_of = functools.lru_cache(4)(lambda name: SurfaceCloud(dataset.object(name)))
        self.look_at(next(iter(self.objects())))

    def objects(self) -> dict[str, str]:
        """Each with a note. After `segnerf spread`, the least sure come first."""
        doubts = (read_index(self.dataset.root) or {}).get("doubt", {})
        notes = {name: f"{doubts[name]:.0%} in doubt" if name in doubts else "" for name in self._open}
        notes |= {name: counted(len(own), "click") for name, own in self._clicked.items() if own}
        return {name: notes[name] for name in sorted(self._open, key=lambda name: -doubts.get(name, 0))}

    def look_at(self, name: str) -> None:
        self.cloud, self.name = self.cloud_of(name), name
        stored = self.cloud.stored
        self.views = spread_views(stored.poses, min(VIEWS, len(stored.poses)))
        self.view = self.views[0]

    @property
    def classes(self) -> tuple[str, ...]:
        """A class keeps its place, and so its colour, while the page is open."""
        found = marks.classes_with(self.dataset.classes, [mark for own in self._clicked.values() for mark in own])
        self._names += [name for name in found if marks.label_of(name, self._names) <= 0]
        return tuple(self._names)

    @property
    def can_undo(self) -> bool:
        return bool(self._clicked.get(self.name))

    @property
    def can_redo(self) -> bool:
        return bool(self._undone) and self._undone[-1][0] == self.name

    def labels(self) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
        """The user's, and the model-labelled ones, for each point of the cloud."""
        own = marks.known_labels(self.cloud, self._clicked.get(self.name, []), self.classes)
        guessed, taught = np.full_like(own, UNKNOWN), open_for_training(self.dataset.root)
        if folder := taught.for_training(self.name).model_labelled:
            points = read_ply(folder / "points.ply")
            table = np.array([0, *(marks.label_of(name, self.classes) for name in taught.classes)])
            guessed = table[points.labels][KDTree(points.xyz).query(self.cloud.points)[1]]
        return marks.rounded_out(self.cloud, own), guessed

    def click_surface(self, part: str, origin: Float[np.ndarray, "3"], direction: Float[np.ndarray, "3"]) -> None:
        offsets = self.cloud.points - origin
        along = offsets @ (direction := direction / np.linalg.norm(direction))
        misses = np.linalg.norm(offsets - along[:, None] * direction, axis=1)
        if not (near := (misses < SPACING) & (along > 0)).any():
            raise InputError("There is nothing there. Click on the object.")
        self._add(
            marks.mark_at(
                part, self.cloud.points[[np.where(near, along + misses, np.inf).argmin()]], self.cloud, grows=True
            )
        )

    def click_image(self, part: str, x: float, y: float) -> None:
        """From 0 to 1 across and down the current view."""
        solid = self.cloud.depth(self.view) > 0
        if not solid[min(int(y * len(solid)), len(solid) - 1), min(int(x * solid.shape[1]), solid.shape[1] - 1)]:
            raise InputError("There is nothing there. Click on the object.")
        logits, scores = self.asker()(points=[[(x, y)]])
        masks = np.array([resized(each, self.cloud.stored.size[::-1]) > 0 for each in logits]) & solid
        areas = masks.sum((1, 2)) / solid.sum()
        mask = masks[np.argmax(np.where(areas < WHOLE, scores, -areas))]
        if not (chosen := self.cloud.gathered(self.view, mask) == 1).any():
            raise InputError("SAM finds no part there. Click on the 3D object instead.")
        gaps = np.linalg.norm(self.cloud.seen_from(self.view)[0][chosen] / solid.shape[::-1] - (x, y), axis=1)
        self._add(marks.mark_at(part, self.cloud.points[chosen][gaps.argsort()], self.cloud, grows=False))

    def asker(self) -> Callable[..., tuple[np.ndarray, np.ndarray]]:
        """It takes seconds for each new view, so the page calls it ahead of a click."""
        return sam.asker(Image.fromarray(self.cloud.stored.rgba(self.view)[..., :3]))

    def undo(self) -> None:
        if own := marks.read_marks(self.dataset, self.name):
            self._save(own[:-1])
            self._undone.append((self.name, own[-1]))

    def redo(self) -> None:
        if self.can_redo:
            self._save([*marks.read_marks(self.dataset, self.name), self._undone.pop()[1]])

    def _add(self, mark: Mark) -> None:
        if not (part := " ".join(mark.part.split())) or len(part) > LONGEST_NAME:
            raise InputError(f"First type the part's name, of up to {LONGEST_NAME} letters.")
        part = self._in_full(part)
        if marks.label_of(part, self.classes) == UNKNOWN and len(self.classes) >= MOST_CLASSES:
            raise InputError(f"There are {MOST_CLASSES:,} classes, which is the limit.")
        self._save([*marks.read_marks(self.dataset, self.name), mark._replace(part=part)])
        self._undone.clear()

    def _in_full(self, part: str) -> str:
        """As lid is short for bottle/lid."""
        classes = self.dataset.classes
        meant = [
            name
            for name, kind in zip(classes, kinds_of(classes)[1:], strict=True)
            if class_key(kind) == class_key(part)
        ]
        if not meant or marks.label_of(part, classes) != UNKNOWN:
            return part
        if len(meant) > 1:
            raise InputError(f"That may be {' or '.join(meant)}. Click on its name in the list.")
        return meant[0]

    def _save(self, own: list[Mark]) -> None:
        marks.write_marks(self.dataset, self.name, own)
        self._clicked[self.name] = own
