"""PartNet's part hierarchies (Mo et al. 2019). A node is a class at the levels that follow its name."""

from functools import cache

CHAIR = """\
chair
  chair_head 1
    headrest 2 3
    head_connector 2 3
  chair_back 1
    back_surface 2
      back_surface_vertical_bar 3
      back_surface_horizontal_bar 3
      back_single_surface 3
    back_connector 2 3
    back_support 2 3
    back_frame 2
      back_frame_vertical_bar 3
      back_frame_horizontal_bar 3
      back_holistic_frame 3
  chair_arm 1
    arm_sofa_style 2 3
    arm_horizontal_bar 2 3
    arm_near_vertical_bar 2 3
    arm_writing_table 2 3
    arm_holistic_frame 2 3
    arm_connector 2 3
  chair_base 1
    star_leg_base
      star_leg_set 2
        caster
          wheel 3
          caster_stem 3
        leg 3
      central_support 2 3
      mechanical_control 2
        knob 3
        lever 3
    regular_leg_base
      foot 2 3
      runner 2 3
      bar_stretcher 2 3
      rocker 2 3
      leg 2 3
    foot_base
      foot 2 3
    pedestal_base
      pedestal 2 3
      central_support 2 3
  chair_seat 1
    seat_support 2 3
    seat_frame 2
      seat_holistic_frame 3
      seat_frame_bar 3
    seat_surface 2
      seat_surface_bar 3
      seat_single_surface 3
  footrest
    chair_base 2 3
    chair_seat
      seat_support 2 3
      seat_surface 2 3
"""

TABLE = """\
table
  game_table
    ping_pong_table
      ping_pong_net 1 2 3
      tabletop 1
        tabletop_surface 2 3
      table_base 1
        regular_leg_base
          bar_stretcher 2 3
          leg 2 3
    pool_table
      pool_ball 2 3
      tabletop 1
        tabletop_surface 2 3
        tabletop_frame 2
          bar 3
      table_base 1
        regular_leg_base
          leg 2 3
  picnic_table
    regular_table
      tabletop 1
        tabletop_surface 2 3
      table_base 1
        regular_leg_base
          leg 2 3
    bench_connector 2 3
    bench 1 2 3
  regular_table
    tabletop 1
      tabletop_surface 2
        glass 3
        bar 3
        board 3
      tabletop_dropleaf 2 3
      tabletop_frame 2
        bar 3
    table_base 1
      star_leg_base
        star_leg_set 2
          leg 3
        central_support 2 3
      regular_leg_base
        tabletop_connector 2 3
        bar_stretcher 2 3
        leg 2 3
        runner 2 3
        circular_stretcher 2 3
        foot 2 3
        caster 2
          wheel 3
          caster_stem 3
      drawer_base
        tabletop_connector 2 3
        back_panel 2 3
        bar_stretcher 2 3
        leg 2 3
        vertical_side_panel 2 3
        shelf 2 3
        cabinet_door 2
          handle 3
          cabinet_door_surface 3
        drawer 2
          drawer_box
            drawer_back 3
            drawer_bottom 3
            drawer_side 3
            drawer_front 3
          handle 3
        keyboard_tray 2
          keyboard_tray_surface 3
        vertical_front_panel 2 3
        foot 2 3
        bottom_panel 2 3
        caster 2
          wheel 3
          caster_stem 3
        vertical_divider_panel 2 3
      pedestal_base
        pedestal 2 3
        tabletop_connector 2 3
        central_support 2 3
"""

CABINET = """\
storage_furniture
  cabinet
    countertop 1 2 3
    shelf 1 2 3
    cabinet_frame 1
      frame_vertical_bar 2 3
      back_panel 2 3
      top_panel 2 3
      vertical_side_panel 2 3
      frame_horizontal_bar 2 3
      vertical_front_panel 2 3
      bottom_panel 2 3
      vertical_divider_panel 2 3
    drawer 1
      drawer_box
        drawer_back 2 3
        drawer_bottom 2 3
        drawer_side 2 3
        drawer_front 2 3
      handle 2 3
    cabinet_base 1
      panel_base 2
        bottom_panel 3
        base_side_panel 3
      foot_base 2
        foot 3
        caster
          wheel 3
          caster_stem 3
    cabinet_door 1 2
      hinge 3
      handle 3
      cabinet_door_surface 3
"""


@cache
def class_names(hierarchy: str, level: int = 3) -> tuple[str, ...]:
    """Whole paths, in the order of PartNet's own label numbers."""
    names: list[str] = []
    path: list[str] = []
    for row in hierarchy.splitlines():
        node, *levels = row.split()
        path[row.index(node) // 2 :] = [node]
        if str(level) in levels:
            names.append("/".join(path))
    return tuple(names)


@cache
def full_name(hierarchy: str, ending: str, scope: str) -> str:
    """The one level-3 class with this ending. Where several have it, the one whose path contains `scope`."""
    matches = [name for name in class_names(hierarchy) if f"/{name}".endswith(f"/{ending}")]
    (match,) = matches if len(matches) == 1 else [name for name in matches if f"/{scope}/" in f"/{name}"]
    return match


def coarsen(name: str | None, classes: tuple[str, ...]) -> str | None:
    """The class that holds a finer one, or None where this level has none."""
    return next((coarse for coarse in classes if f"{name}/".startswith(f"{coarse}/")), None)
