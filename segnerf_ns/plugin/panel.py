"""The viewer's controls for objects: which one, from which views, or from the user's own photos."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import viser
from nerfstudio.viewer.viewer import VISER_NERFSTUDIO_SCALE_RATIO

from segnerf_ns.data.batch import stored_sources
from segnerf_ns.data.dataset import Dataset
from segnerf_ns.data.images import data_url
from segnerf_ns.errors import InputError
from segnerf_ns.evaluation.views import source_views
from segnerf_ns.fields.fast.config import FastConfig
from segnerf_ns.geometry.viewpoints import SOURCES
from segnerf_ns.plugin.dataparser import Focus, parse_views
from segnerf_ns.plugin.model import SegNeRFModel, photo_files
from segnerf_ns.plugin.shape_panel import ShapePanel
from segnerf_ns.reconstruction.inputs import MAX_SOURCES
from segnerf_ns.reconstruction.model import SegNeRF
from segnerf_ns.reconstruction.shape import Shape
from segnerf_ns.viewer import legend, photos
from segnerf_ns.viewer.page import START, show
from segnerf_ns.viewer.state import Subject
from segnerf_ns.viewer.uploads import Uploads

PHOTOS = "(your photos)"


class ObjectPanel(ShapePanel):
    model: SegNeRFModel

    def __init__(self, model: SegNeRFModel, dataset: Dataset, focus: Focus, look_at: Callable[[Focus], None]) -> None:
        super().__init__(model, has_classes=getattr(model.config.network, "semantics", True))
        self._dataset, self._focus, self._look_at = dataset, focus, look_at
        self.meshes_quickly = isinstance(model.config.network, FastConfig)
        self._split_of = {name: split for split, names in dataset.splits.items() for name in names}
        self._typed: str | None = None
        self._had_photos = False

    def _start(self) -> Subject:
        given = tuple(photos.Photo.read(path.name, path.read_bytes()) for path in photo_files())
        return Subject(self._focus.stored.name, tuple(self._focus.views), given)

    def _build(self, subject: Subject, network: Any) -> Shape:
        model = SegNeRF(network, self.model.classes)
        if subject.photos:
            return photos.reconstruct(model, subject.photos, subject.category)
        return model.from_sources(stored_sources(*self._focus_of(subject)))

    def _add_controls(self) -> None:
        page, gui, kinds = self.page, self.page.server.gui, [name for name, _ in self._dataset.categories]
        self._split = gui.add_dropdown(
            "Split", [split for split in ("test", "val", "train") if self._dataset.splits[split]]
        )
        self._category = gui.add_dropdown("Category", kinds, visible=len(kinds) > 1)
        self._object = gui.add_dropdown("Object", [self._focus.stored.name])
        self._count = gui.add_dropdown("Source count", [str(len(self._focus.views))])
        self._views = gui.add_text("Source views", "", hint="View numbers, with spaces between")
        Uploads(page, self.session, self.model.predictor().categories)

        page.on_change(self._split, lambda split: self._choose_first(split, self._kind_of(self._stored)))
        page.on_change(self._category, lambda kind: self._choose_first(self._split_of[self._stored], kind))
        page.on_change(self._object, self._choose)
        page.on_change(self._count, lambda count: self._choose(self._stored, int(count)))
        page.on_change(self._views, self._type)
        page.painters.append(self._paint_subject)

    @property
    def _stored(self) -> str:
        return self.session.state.subject.stored or ""

    def _kind_of(self, name: str) -> str:
        return self._dataset.categories[self._dataset.category_of[name]].name

    def _listed(self, split: str, kind: str) -> list[str]:
        return [name for name in self._dataset.splits[split] if self._kind_of(name) == kind]

    def _focus_of(self, subject: Subject) -> Focus:
        return Focus(self._dataset.object(subject.stored or ""), list(subject.views))

    def _choose_first(self, split: str, kind: str) -> None:
        if not (names := self._listed(split, kind)):
            raise InputError(f"The {split} split has no {kind}.")
        self._choose(names[0])

    def _choose(self, name: str, count: int | None = None) -> None:
        if name != PHOTOS:
            stored, count = self._dataset.object(name), count or len(self.session.state.subject.views)
            self.session.look_at(Subject(name, tuple(source_views(stored, min(count, len(stored.poses))))))

    def _type(self, text: str) -> None:
        """What is half typed stays in the box, and changes nothing."""
        self._typed = text
        if not text.replace(",", " ").strip():
            raise InputError("Type the numbers of one or more views.")
        if len(views := parse_views(text, self._dataset.object(self._stored))) > MAX_SOURCES:
            raise InputError(f"Give at most {MAX_SOURCES} views.")
        self.session.look_at(Subject(self._stored, tuple(views)), "typing")

    def _paint_subject(self) -> None:
        subject, name = self.session.state.subject, self._stored
        focus, split, kind = self._focus_of(subject), self._split_of[name], self._kind_of(name)
        counts = {*range(1, min(len(SOURCES), len(focus.stored.poses)) + 1), len(focus.views)}
        show(self._split, value=split)
        show(self._category, value=kind)
        objects = (*[PHOTOS] * bool(subject.photos), *self._listed(split, kind))
        show(self._object, options=objects, value=PHOTOS if subject.photos else name)
        show(
            self._count,
            options=tuple(map(str, sorted(counts))),
            value=str(len(focus.views)),
            visible=not subject.photos,
        )
        show(
            self._views,
            value=" ".join(map(str, focus.views)) if self._typed is None else self._typed,
            visible=not subject.photos,
        )
        self._typed = None
        self.page.draw(
            "sources", [] if subject.photos else [data_url(focus.stored.rgba(view), 64) for view in focus.views]
        )

        moved = (name, focus.views) != (self._focus.stored.name, self._focus.views)
        if moved:
            with self.locked():
                self._look_at(focus)
                self._focus = focus
                for handle in self.viewer.camera_handles.values():
                    handle.remove()
                sources: Any = self.viewer.pipeline.datamanager.train_dataset
                self.draw_cameras(sources, self.viewer.train_state)
        if moved or self._had_photos != bool(subject.photos):
            self._had_photos = bool(subject.photos)
            self.viewer.set_camera_visibility(self.viewer.hide_images.visible and not subject.photos)

    def _title(self, shape: Shape) -> str:
        return legend.title_of(shape, len(self.model.network.categories))

    def _labels(self) -> Sequence[int]:
        """The parts of one category."""
        categories, classes = self.model.network.categories, self.model.classes
        own = self._dataset.categories[self._dataset.category_of[self._stored]].keys(self._dataset.classes)
        _, labels = next((each for each in categories if each.keys(classes) & own), categories[0])
        return [*labels, 0]

    def _place(self, camera: viser.CameraHandle) -> None:
        camera.position, camera.look_at = START * VISER_NERFSTUDIO_SCALE_RATIO, np.zeros(3)
