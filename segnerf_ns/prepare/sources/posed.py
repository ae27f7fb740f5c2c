"""Objects that exist only as posed images with masks."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from segnerf_ns.console import counted
from segnerf_ns.containers import evenly
from segnerf_ns.data.frames import Frame, read_ids
from segnerf_ns.data.jobs import Rendering, write_views
from segnerf_ns.data.transforms import Capture, read_transforms
from segnerf_ns.errors import InputError, reading
from segnerf_ns.files import children, digest, find, walk
from segnerf_ns.geometry.viewpoints import look_at_origin, pinhole
from segnerf_ns.prepare.hull import object_seen_from, visual_hull
from segnerf_ns.prepare.sources.collection import Collection, SourceOptions, name_and_split
from segnerf_ns.prepare.splits import named_split
from segnerf_ns.prepare.srn import read_srn
from segnerf_ns.shapes.axes import guess_front, into_unit_sphere, transformed, upright
from segnerf_ns.shapes.class_lists import read_class_list
from segnerf_ns.shapes.numbering import Numbering
from segnerf_ns.shapes.render import ImageLayers

SAMPLE = 12  # objects from which the front and the numbering of labels are judged
RIM = 0.05  # of an object's pixels
WIDEST_FOV = 120  # for a camera so close that the unit sphere cannot fit


@dataclass(frozen=True)
class PosedJob:
    """Moves an object into the unit sphere, and turns and zooms each camera to frame that as a render's would."""

    name: str
    split: str
    source: Path
    turn: Float[np.ndarray, "3 3"]
    numbering: Numbering

    def stamp(self) -> str:
        files = dict.fromkeys([*walk(self.source, 1), *read_capture(self.source).files()])
        return digest([self.split, self.turn.tolist(), list(self.numbering.label_of.items())], files)

    def view_count(self, rendering: Rendering) -> int:
        images = find(self.source, "images") or find(self.source, "rgb") or self.source
        return len(self._kept(children(images), rendering))

    def write(self, folder: Path, classes: Sequence[str], rendering: Rendering) -> dict[str, Any]:
        capture = read_capture(self.source)
        matrix = into_unit_sphere(_hull(self.source, capture), self.turn)
        frames = self._kept(capture.frames, rendering)
        labelled = [frame for frame in frames if frame.labels] or frames
        if 0 < len(lacking := [frame.image for frame in labelled if frame.instances is None]) < len(labelled):
            raise InputError(f"{lacking[0]}: has no mask of instances")
        poses, lenses = framing_cameras(frames, matrix, rendering.size)

        def views() -> Iterator[ImageLayers]:
            for frame, pose, lens in zip(frames, poses, lenses, strict=True):
                in_source = frame.pose.copy()
                in_source[:3, :3] = self.turn.T @ pose[:3, :3]
                yield self._renumbered(frame, object_seen_from(frame, in_source, lens, (rendering.size,) * 2))

        return write_views(folder, views(), poses, lenses, matrix) | {"missing_images": capture.missing}

    def _kept(self, views: Sequence[Any], rendering: Rendering) -> list[Any]:
        return evenly(views, (self.split == "train" and rendering.train_views) or len(views))

    def _renumbered(self, frame: Frame, view: ImageLayers) -> ImageLayers:
        if view.labels is None:
            return view
        return view._replace(labels=self.numbering.labels(view.labels, frame.labels) * (view.rgba[..., 3] > 0))


def framing_cameras(
    frames: Sequence[Frame], to_object: Float[np.ndarray, "4 4"], size: int
) -> tuple[Float[np.ndarray, "views 4 4"], Float[np.ndarray, "views 4"]]:
    """In the canonical frame. They stand where the frames' own do, but are level, and frame the unit sphere."""
    x, y, z = transformed(np.array([frame.pose[:3, 3] for frame in frames]), to_object).T
    distances = np.sqrt(x**2 + y**2 + z**2)
    poses = look_at_origin(np.degrees(np.arctan2(x, -y)), np.degrees(np.arcsin(z / distances)), distances)
    fovs = np.minimum(2 * np.degrees(np.arcsin(np.minimum(1 / distances, 1))), WIDEST_FOV)
    return poses, np.array([pinhole(fov, size) for fov in fovs])


def find_captures(folder: Path, ignored: Path, depth: int = 3) -> list[Path]:
    """The folders that each hold one object's posed images."""
    entries = children(folder)
    names = {entry.name.lower() for entry in entries}
    if "transforms.json" in names or {"rgb", "pose"} <= names:
        return [folder]
    below = [entry for entry in entries if depth and entry != ignored and entry.is_dir()]
    return [capture for entry in below for capture in find_captures(entry, ignored, depth - 1)]


def read_capture(folder: Path) -> Capture:
    return read_transforms(folder) if find(folder, "transforms.json") else read_srn(folder)


def posed_collection(root: Path, folders: Sequence[Path], options: SourceOptions) -> Collection:
    listed = options.classes or find(root, "classes.txt")
    sample = sorted(folders, key=lambda folder: digest(folder.name))[:SAMPLE]
    if listed:
        numbering = Numbering.listed(read_class_list(listed), _labels_used(sample), options.first_label)
    else:
        numbering = Numbering.unlisted(root, _labels_used(sample) | _labels_in(folders), options.first_label)
    classes, first_label = numbering.classes, 1 if options.first_label is None else options.first_label
    up = options.up or "+Z"
    if options.front == "each":
        raise InputError(f"--front each: is for meshes, and {root} holds posed images")
    front = guess_front(list(_clouds(sample)), up) if options.front == "auto" else options.front
    # SRN's data sets are folders such as chairs_test or Chair.test, which may be given one at a time.
    split = options.split or (None if find(folders[0], "transforms.json") else named_split(Path(root.name, "object")))
    places = name_and_split([Path(root.name) if each == root else each.relative_to(root) for each in folders], split)
    jobs = [
        PosedJob(name, split, folder, upright(up, front), numbering)
        for folder, (name, split) in zip(folders, places, strict=True)
    ]
    source = {"kind": "posed images", "up": up, "front": front, "first_label": first_label}
    kind = f"{counted(len(jobs), 'object')} in posed images" + ("" if classes else " without labels")
    return Collection(jobs, classes, source, f"{kind}, {options.describe_axes(up, front)}")


def _hull(folder: Path, capture: Capture) -> Float[np.ndarray, "n 3"]:
    with reading(folder, "views of one object"):
        return visual_hull(capture.frames, str(folder))


def _clouds(folders: Sequence[Path]) -> Iterator[Float[np.ndarray, "n 3"]]:
    for folder in folders:
        with suppress(InputError):  # a broken object is reported when its turn comes
            points = _hull(folder, read_capture(folder))
            yield transformed(points, into_unit_sphere(points, np.eye(3)))


def _labels_used(folders: Sequence[Path]) -> set[int]:
    """On the objects. A mask is often a little wider than the labels, so a rim of 0 does not count."""
    counts = Counter[int]()
    for folder in folders:
        with suppress(InputError):
            for view in (frame.read() for frame in read_capture(folder).frames if frame.labels):
                assert view.labels is not None
                counts.update(dict(np.transpose(np.unique(view.labels[view.rgba[..., 3] > 127], return_counts=True))))
    return {int(number) for number, count in counts.items() if number or count > RIM * counts.total()}


def _labels_in(folders: Sequence[Path]) -> set[int]:
    numbers: set[int] = set()
    for folder in folders:
        with suppress(InputError):
            numbers.update(
                *(np.unique(read_ids(each.labels)).tolist() for each in read_capture(folder).frames if each.labels)
            )
    return numbers - {0}
