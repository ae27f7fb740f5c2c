"""The list of parts, which is also the legend."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from segnerf_ns.instances.names import kind_of, kinds_of
from segnerf_ns.palette import part_colours
from segnerf_ns.reconstruction.shape import Shape


class Entry(NamedTuple):
    name: str
    colour: tuple[int, ...] | None
    parts: tuple["Entry", ...] = ()


def title_of(shape: Shape, categories: int) -> str:
    """A model of one category has not chosen, and that may only bear a folder's name."""
    return f"Seen as: {shape.category}" if categories > 1 else "Parts"


def colours_of(shape: Shape, look: str) -> UInt8[np.ndarray, "instances 3"] | None:
    """Those in which the parts are drawn, if each is drawn in one."""
    layout = shape.composition.layout
    by_look = {
        "Parts": part_colours(len(shape.classes))[layout.labels],
        "Instances": part_colours(len(layout.names))[1:],
    }
    return by_look.get(look)


def parts_of(shape: Shape, look: str) -> list[Entry]:
    """A kind has a colour if all its parts share that."""
    layout, colours = shape.composition.layout, colours_of(shape, look)
    kinds: dict[str, list[Entry]] = {}
    for part in sorted(layout.present, key=lambda part: layout.labels[part - 1]):
        colour = None if colours is None else tuple(colours[part - 1].tolist())
        kinds.setdefault(kind_of(name := layout.names[part - 1]), []).append(Entry(name, colour))
    return [
        Entry(
            kind,
            parts[0].colour if len({part.colour for part in parts}) == 1 else None,
            tuple(sorted(parts, key=lambda part: (len(part.name), part.name))),
        )
        for kind, parts in kinds.items()
    ]


def classes_of(classes: Sequence[str], labels: Sequence[int], look: str) -> list[Entry]:
    """For a shape whose parts have not been found."""
    kinds, colours = kinds_of(classes), part_colours(len(classes)).tolist()
    return [Entry(kinds[label], tuple(colours[label]) if look == "Parts" else None) for label in labels]
