"""PartNet's coarser levels (Mo et al. 2019), so that scoring at them needs none of its files."""

from collections.abc import Sequence

import numpy as np

from segnerf_ns.evaluation.classes import LabelMap
from segnerf_ns.evaluation.metrics import Confusion

# By the root of a category's paths: the nodes that gather everything under them into one class at level 1, and at
# level 2 if the category has one. Any other class stays as it is.
GATHERING = {
    "bed": ("bed_sleep_area bed_frame ladder", "bed_frame_horizontal_surface bed_frame_base bed_side_surface"),
    "bottle": ("",),
    "chair": (
        "chair_head chair_back chair_arm chair_base chair_seat",
        "back_surface back_frame star_leg_set mechanical_control seat_frame seat_surface",
    ),
    "clock": ("clock_body base pendulum_clock_base pendulum_clock_frame pendulum",),
    "cutting_instrument": ("handle_side blade_side",),
    "dishwasher": ("body base", "door foot_base surface_base"),
    "display": ("base",),
    "door_set": ("door", "handle door_body"),
    "earphone": ("earbud_unit head_band earcup_unit",),
    "faucet": ("spout frame",),
    "lamp": (
        "lamp_unit_group pendant_lamp_unit lamp_unit lamp_base lamp_body power_cord",
        "lamp_head lamp_body_jointed table_or_floor_lamp/lamp_unit/lamp_arm wall_lamp/lamp_unit/lamp_arm "
        "street_lamp/lamp_unit/lamp_arm",
    ),
    "microwave": ("body base", "door body_interior foot_base"),
    "pot": ("body base containing_things",),
    "refrigerator": ("body base", "door body_interior foot_base surface_base"),
    "storage_furniture": ("cabinet_frame drawer cabinet_base cabinet_door", "panel_base foot_base cabinet_door"),
    "table": (
        "tabletop table_base",
        "tabletop_surface tabletop_frame star_leg_set caster cabinet_door drawer keyboard_tray",
    ),
    "trash_can": ("container outside_frame base cover",),
}
OTHER_AT_LEVEL_1 = (
    "bottle/normal_bottle/closure",
    "bottle/normal_bottle/mouth",
    "bottle/normal_bottle/neck",
    "chair/footrest",
    "clock/pendulum_clock/pendulum_clock_top",
    "table/game_table/pool_table/pool_ball",
    "table/picnic_table/bench_connector",
)


def coarser_levels(classes: Sequence[str]) -> dict[int, tuple[str, ...]]:
    """The classes at each level that is coarser than these. There are none unless these are PartNet's."""
    roots = {name.partition("/")[0] for name in classes}
    levels = {}
    for level, nodes in enumerate(GATHERING.get(roots.pop(), ()) if len(roots) == 1 else (), 1):
        kept = [name for name in classes if level > 1 or not name.startswith(OTHER_AT_LEVEL_1)]
        coarser = tuple(dict.fromkeys(_gathered(name, nodes.split()) for name in kept))
        if coarser != tuple(classes):
            levels[level] = coarser
    return levels


def merge_counts(counts: Confusion, labels: LabelMap) -> Confusion:
    """The counts as if labelled with coarser classes. Truth that becomes "other" is left out, as always."""
    columns = np.eye(labels.max() + 1, dtype=counts.dtype)[labels]
    rows = columns.copy()
    rows[1:, 0] = 0
    return rows.T @ counts @ columns


def _gathered(name: str, nodes: Sequence[str]) -> str:
    ends = [name.index(f"/{node}/") + 1 + len(node) for node in nodes if f"/{node}/" in name]
    return name[: min(ends, default=len(name))]
