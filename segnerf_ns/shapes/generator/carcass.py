"""A box of boards, divided into bays of shelves, drawers and doors."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from segnerf_ns.shapes.generator.curves import Point
from segnerf_ns.shapes.generator.draft import Draft
from segnerf_ns.shapes.generator.fronts import Fronts
from segnerf_ns.shapes.generator.solids import box


def add_walls(
    draft: Draft, low: Point, high: Point, board: float, *, back: bool, bottom: str | None
) -> tuple[Point, Point]:
    """Two sides, a back if wanted, and a floor of the class `bottom`. Returns the corners of the space inside."""
    (x0, y0, z0), (x1, y1, z1) = low, high
    for x in (x0, x1 - board):
        draft.add("vertical_side_panel", box((x, y0, z0), (x + board, y1, z1)))
    x0, x1 = x0 + board, x1 - board
    if back:
        draft.add("back_panel", box((x0, y1 - 0.6 * board, z0), (x1, y1, z1)))
        y1 -= 0.6 * board
    if bottom:
        draft.add(bottom, box((x0, y0, z0), (x1, y1, z0 + board)))
        z0 += board
    return np.array([x0, y0, z0]), np.array([x1, y1, z1])


def fill(
    draft: Draft, low: Point, high: Point, board: float, fronts: Fronts, odds: Mapping[str, float], hinges: bool = False
) -> None:
    """Cut a space into bays and fill each with "shelves", "drawers", "doors" or a "panel", in one tier or two."""
    dice, (width, _, height) = draft.dice, high - low
    count = max(1, round(width / dice.size(0.45, 1.3)))
    split = low[2] + height * dice.pick({dice.between(0.3, 0.55): 1, 1 - 0.22 / max(height, 0.5): 1})
    tiers = [low[2], split, high[2]] if height > 0.55 and dice.chance(0.45) else [low[2], high[2]]
    edges = np.linspace(low[0] - board, high[0], count + 1)
    for x in edges[1:-1]:
        draft.add("vertical_divider_panel", box((x, low[1], low[2]), (x + board, high[1], high[2])))
    for bottom, top in pairwise(tiers):
        kinds = [dice.pick(odds)] * count
        if dice.chance(0.4):
            kinds[count // 2] = dice.pick(odds)
        pitch = dice.size(0.2, 0.45)
        for kind, (left, right) in zip(kinds, pairwise(edges), strict=True):
            corner, opposite = np.array([left + board, low[1], bottom]), np.array([right, high[1], top])
            if bottom > low[2]:
                _add_shelf(draft, corner, opposite, bottom, board)
            _fill_bay(
                draft,
                corner,
                opposite,
                "drawers" if kind == "doors" and top - bottom < 0.25 else kind,
                pitch,
                board,
                fronts,
                hinges,
            )


def _add_shelf(draft: Draft, low: Point, high: Point, height: float, board: float) -> None:
    draft.add("shelf", box((low[0], low[1], height - board / 2), (high[0], high[1], height + board / 2)))


def _fill_bay(
    draft: Draft, low: Point, high: Point, kind: str, pitch: float, board: float, fronts: Fronts, hinges: bool
) -> None:
    overlay, height = np.array([board / 2, 0, 0]), high[2] - low[2]
    if kind == "drawers":
        for bottom, top in pairwise(np.linspace(low[2], high[2], max(1, round(height / pitch)) + 1)):
            fronts.drawer(draft, np.array([*low[:2], bottom]) - overlay, np.array([*high[:2], top]) + overlay)
    elif kind == "panel":
        draft.add("vertical_front_panel", box(low, (high[0], low[1] + board, high[2])))
    else:
        for level in np.linspace(low[2], high[2], max(1, round(height / (1.3 * pitch))) + 1)[1:-1]:
            _add_shelf(draft, low, high, level, board)
        if kind == "doors":
            fronts.doors(draft, low - overlay, high + overlay, hinges)
