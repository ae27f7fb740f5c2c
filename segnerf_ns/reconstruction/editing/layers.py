"""What edits do. An edited shape is a few layers, each a piece of the same field, placed and coloured on its own."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from trimesh.transformations import rotation_matrix, scale_matrix, translation_matrix

from segnerf_ns.errors import InputError
from segnerf_ns.instances.names import kind_of, plain_name
from segnerf_ns.instances.patches import central
from segnerf_ns.instances.segmented_mesh import SegmentedMesh
from segnerf_ns.reconstruction.editing.edit import SIMILARITY, Edit, rgb_of
from segnerf_ns.reconstruction.editing.words import described
from segnerf_ns.shapes.axes import transformed

MOST_LAYERS = 500
REACH = 0.1  # how far from the surface a selecting point may lie, in the field's frame
STRAY = 3.0  # times as far from the middle as most points are
UP = (0, 0, 1)

Selection = list[Bool[np.ndarray, " members"]]
"""For each layer."""


class Layer(NamedTuple):
    members: Int[np.ndarray, " members"]
    """Vertices of the segmented mesh, in order."""
    instances: Int[np.ndarray, " members"]
    """A copy has other instances than the segmented mesh's."""
    placement: Float[np.ndarray, "4 4"]
    """A similarity."""
    colour: list[float] | None = None

    def only(self, chosen: Bool[np.ndarray, " members"]) -> "Layer":
        return self._replace(members=self.members[chosen], instances=self.instances[chosen])

    def moved(self, motion: Float[np.ndarray, "4 4"]) -> "Layer":
        return self._replace(placement=motion @ self.placement)


class Layout(NamedTuple):
    segmented: SegmentedMesh
    layers: list[Layer]
    names: tuple[str, ...]
    """Of instances 1, 2 and so on."""
    originals: tuple[int, ...]
    """The segmented mesh's instance of which each is a copy, or that it is."""

    @classmethod
    def unedited(cls, segmented: SegmentedMesh) -> "Layout":
        whole = Layer(np.arange(len(segmented.vertices)), segmented.parts.instances, np.eye(4))
        return cls(
            segmented,
            [whole] if len(segmented.vertices) else [],
            segmented.names,
            tuple(range(1, len(segmented.names) + 1)),
        )

    @property
    def labels(self) -> Int[np.ndarray, " instances"]:
        return self.segmented.part_labels[np.array(self.originals, int) - 1]

    @property
    def present(self) -> list[int]:
        """The instances of which something is left."""
        return sorted({int(part) for layer in self.layers for part in np.unique(layer.instances)})

    def points(self, layer: Layer) -> Float[np.ndarray, "members 3"]:
        return transformed(self.segmented.vertices[layer.members], layer.placement)

    def centre(self, layers: list[Layer]) -> Float[np.ndarray, "3"]:
        """Of their box, but for strays far from the rest."""
        kept = central(np.vstack([self.points(layer) for layer in layers]), STRAY)
        return (kept.min(0) + kept.max(0)) / 2


def apply(layout: Layout, edit: Edit, to_field: Float[np.ndarray, "4 4"]) -> Layout:
    """`to_field` leads from the frame in which the edit is written."""
    layout = _changed(layout, edit, to_field)
    if len(layout.layers) > MOST_LAYERS:
        raise InputError(f"the shape would be in {len(layout.layers)} pieces; the limit is {MOST_LAYERS}")
    return layout


def _changed(layout: Layout, edit: Edit, to_field: Float[np.ndarray, "4 4"]) -> Layout:
    if edit.action == "explode":
        return _exploded(layout, edit.amount or 0) if layout.layers else layout
    chosen, rest = split(layout, select(layout, edit, to_field))
    if edit.action == "isolate":
        layers = chosen
    elif edit.action == "remove":
        layers = rest
    elif edit.colour:
        layers = [*rest, *(layer._replace(colour=rgb_of(edit.colour)) for layer in chosen)]
    else:
        motion = motion_of(edit, to_field[:3, :3], layout.centre(chosen))
        chosen = [layer.moved(motion) for layer in chosen]
        if edit.action == "duplicate":
            rest, (chosen, layout) = layout.layers, _as_copies(chosen, layout)
        layers = [*rest, *chosen]
    return layout._replace(layers=layers)


def select(layout: Layout, edit: Edit, to_field: Float[np.ndarray, "4 4"]) -> Selection:
    if edit.part is not None:
        return _named(layout, edit.part, by_size=edit.numbering == "size")
    if not layout.layers:
        raise InputError("there is nothing left to select")
    if edit.text is not None:
        originals = {layout.names[part - 1]: layout.originals[part - 1] for part in layout.present}
        parts = [layout.names.index(name) + 1 for name in described(layout.segmented, originals, edit.text)]
        return [np.isin(layer.instances, parts) for layer in layout.layers]
    point = transformed(np.array([edit.at]), to_field)
    gaps = [np.linalg.norm(layout.points(layer) - point, axis=1) for layer in layout.layers]
    nearest = int(np.argmin([gap.min() for gap in gaps]))
    if gaps[nearest].min() > REACH:
        raise InputError(f"there is nothing at {edit.at}; was this edit made for another shape?")
    home = layout.layers[nearest]
    unplaced = layout.segmented.as_tensor(transformed(point, np.linalg.inv(home.placement)))
    (vertex,) = layout.segmented.owners(unplaced, layout.segmented.field.appearance(unplaced).embedding)
    if vertex not in home.members:
        vertex = home.members[gaps[nearest].argmin()]
    alike = layout.segmented.like(vertex, SIMILARITY if edit.similarity is None else edit.similarity)
    # What has been moved apart is no longer joined.
    return [alike[layer.members] & np.allclose(layer.placement, home.placement) for layer in layout.layers]


def split(layout: Layout, selection: Selection) -> tuple[list[Layer], list[Layer]]:
    """What is selected, and the rest."""
    pairs = list(zip(layout.layers, selection, strict=True))
    chosen = [layer.only(mask) for layer, mask in pairs if mask.any()]
    return chosen, [layer.only(~mask) for layer, mask in pairs if not mask.all()]


def part_centres(layout: Layout) -> Float[np.ndarray, "instances+1 3"]:
    instances = np.concatenate([layer.instances for layer in layout.layers])
    points, count = np.vstack([layout.points(layer) for layer in layout.layers]), len(layout.names) + 1
    sums = np.column_stack([np.bincount(instances, coordinate, count) for coordinate in points.T])
    return sums / np.bincount(instances, minlength=count).clip(min=1)[:, None]


def offsets_from_centre(layout: Layout) -> Float[np.ndarray, "instances+1 3"]:
    return part_centres(layout) - layout.centre(layout.layers)


def _named(layout: Layout, name: str, *, by_size: bool) -> Selection:
    names = (*layout.segmented.names_by_size, *layout.names[len(layout.segmented.names) :]) if by_size else layout.names
    present = {names[part - 1]: part for part in layout.present}
    wanted = plain_name(name).casefold()
    exact = [part for known, part in present.items() if known.casefold() == wanted]
    parts = exact or [part for known, part in present.items() if kind_of(known).casefold() == wanted]
    if not parts:
        raise InputError(f"there is no part {name!r}; the parts are {', '.join(sorted(present))}")
    return [np.isin(layer.instances, parts) for layer in layout.layers]


def motion_of(
    edit: Edit, to_field: Float[np.ndarray, "3 3"], centre: Float[np.ndarray, "3"]
) -> Float[np.ndarray, "4 4"]:
    if edit.by is not None:
        return translation_matrix(to_field @ edit.by)
    if edit.degrees is not None:
        return rotation_matrix(np.radians(edit.degrees), to_field @ edit.axis if edit.axis else UP, centre)
    return scale_matrix(edit.factor, centre)


def _as_copies(layers: list[Layer], layout: Layout) -> tuple[list[Layer], Layout]:
    """The copy of a leg, where there are four, is leg_5."""
    names, renumbered = list(layout.names), np.zeros(len(layout.names) + 1, int)
    parts = np.unique(np.concatenate([layer.instances for layer in layers]))
    for part in parts:
        kind = kind_of(names[part - 1])
        names.append(f"{kind}_{sum(kind_of(name) == kind for name in names) + 1}")
        renumbered[part] = len(names)
    copies = [layer._replace(instances=renumbered[layer.instances]) for layer in layers]
    return copies, layout._replace(
        names=tuple(names), originals=(*layout.originals, *np.take(layout.originals, parts - 1))
    )


def _exploded(layout: Layout, amount: float) -> Layout:
    offsets = amount * offsets_from_centre(layout)
    layers = [
        layer.only(layer.instances == part).moved(translation_matrix(offsets[part]))
        for layer in layout.layers
        for part in np.unique(layer.instances)
    ]
    return layout._replace(layers=layers)
