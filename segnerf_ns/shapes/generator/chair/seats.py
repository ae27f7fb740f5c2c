"""Seats, and the frames under them."""

import numpy as np

from segnerf_ns.shapes.generator.chair.model import SEAT_SUPPORT, Chair, role_of
from segnerf_ns.shapes.generator.curves import X, Z, line
from segnerf_ns.shapes.generator.solids import Padding, Stock, panel, sweep


def solid_seat(chair: Chair) -> None:
    chair.add("seat_single_surface", panel(chair.seat, chair.padding), role=role_of(chair.padding))


def cushioned_seat(chair: Chair) -> None:
    """A loose pad on a board, which PartNet counts as a second surface."""
    solid_seat(chair)
    pad = Padding(chair.dice.between(0.06, 0.14), chair.dice.between(0.5, 0.9))
    surface = chair.seat.inset(chair.dice.between(0.02, 0.09)).eased(0.6, 6)
    rise = chair.padding.thickness / 2 + 0.3 * pad.thickness
    chair.add("seat_single_surface", panel(surface.moved(rise * Z), pad), role="accent")


def slatted_seat(chair: Chair) -> None:
    dice, seat, lengthwise = chair.dice, chair.rim, chair.dice.chance(0.4)
    chair.seat, count = seat, dice.count(4, 13)
    pitch = (seat.width if lengthwise else seat.length) / count
    slat = Stock(dice.between(0.02, 0.04), pitch * dice.between(0.5, 0.95), 0)
    raised = seat.moved(0.01 * Z)
    for t in np.linspace(0, 1, count):
        path = raised.column(2 * t - 1) if lengthwise else raised.row(t)
        chair.add("seat_surface_bar", sweep(path, slat, across=Z), role="panel")
    height = chair.padding.thickness + 0.03
    bearers, stock = seat.moved(-height / 2 * Z), Stock(height, chair.stock.width, 0)
    for path in bearers.edges():
        chair.add("seat_frame_bar", sweep(path, stock, across=Z))
    chair.under, chair.hollow = bearers.moved(-0.3 * height * Z), True


def inset_seat(chair: Chair) -> None:
    """A panel let into a frame of four bars, or into one that is all of a piece."""
    dice, rim = chair.dice, chair.rim
    stock = Stock(max(0.8 * chair.padding.thickness, 0.04), max(chair.stock.width, 0.04), chair.stock.roundness * 0.7)
    if dice.chance(0.5):
        chair.add("seat_holistic_frame", sweep(rim.outline(), stock, across=Z))
    else:
        for path in rim.edges():
            chair.add("seat_frame_bar", sweep(path, stock, across=Z))
    pad = Padding(dice.size(0.03, 0.14), dice.between(0.2, 0.8))
    surface = rim.inset(0.3 * stock.depth).moved(0.4 * stock.width * Z)
    chair.add("seat_single_surface", panel(surface, pad), role=role_of(pad))
    chair.hollow = True


def hung_seat(chair: Chair) -> None:
    """A seat between two side frames, so that the legs pass beside it and carry on as posts."""
    rim, stock = chair.rim, chair.stock
    reach = 1 - 0.5 * stock.width / rim.width
    chair.seat = rim.patch((-reach, reach))
    solid_seat(chair)
    rail = Stock(stock.width, stock.depth * chair.dice.between(0.8, 1.4), stock.roundness)
    chair.pair("seat_frame_bar", sweep(rim.column(1), rail, across=X))
    if chair.dice.chance(0.6):
        for v in (0.08, 0.92):
            chair.add(SEAT_SUPPORT, sweep(chair.under.row(v) - 0.3 * chair.slim.depth * Z, chair.slim))
    chair.under = rim


def apron(chair: Chair) -> None:
    """Four rails on edge between the tops of the legs."""
    dice, height = chair.dice, chair.dice.size(0.055, 0.16)
    stock = Stock(height, chair.stock.width * dice.between(0.3, 1), 0)
    rails = chair.under.moved(-height / 2 * Z)
    name = "seat_frame_bar" if dice.chance(0.85) else SEAT_SUPPORT
    blocked = dice.chance(0.4)  # the corners belong to the front and rear rails, and the legs start below them
    for index, path in enumerate(rails.edges()):
        ends = (path[0], path[-1]) if blocked and index < 2 else ()
        blocks = [sweep(line(end - height / 2 * Z, end + height / 2 * Z), chair.stock) for end in ends]
        chair.add(name, sweep(path, stock, across=Z), *blocks)
    if blocked:
        chair.under, chair.hollow = rails.moved(-0.4 * height * Z), True


def platform(chair: Chair) -> None:
    """A solid slab under the whole seat: a board, or the body of an upholstered chair."""
    dice, upholstered = chair.dice, chair.padding.thickness > 0.17
    slab = Padding(dice.between(0.08, 0.35) if upholstered else dice.between(0.04, 0.13), dice.maybe(0.5, 0.05, 0.25))
    drop = chair.seat(0, 0.5)[2] - chair.bottom + slab.thickness / 2
    surface = chair.seat.inset(dice.maybe(0.5, -0.02, 0.03)).moved(-drop * Z)
    chair.add(SEAT_SUPPORT, panel(surface, slab), role="cover" if upholstered and dice.chance(0.8) else "frame")
    chair.under = chair.under.moved(-(1 - slab.softness / 2) * slab.thickness * 0.95 * Z)


def bearers(chair: Chair) -> None:
    """Light bars under the seat: along its sides, across it, or from corner to corner."""
    dice, stock = chair.dice, chair.slim
    chair.hollow = True
    under = chair.under = chair.under.moved(-(0.3 * stock.width + chair.padding.softness * 0.02) * Z)
    layout, margin = dice.pick({"sides": 2, "ladder": 4, "across": 1.5, "X": 1.5}), dice.maybe(0.5, 0.1, 0.3)
    if layout in ("sides", "ladder"):
        chair.pair(dice.pick({"seat_frame_bar": 1, SEAT_SUPPORT: 1}), sweep(under.column(1), stock), role="base")
    if layout in ("across", "ladder"):
        for v in (margin, 1 - margin) if layout == "ladder" else (0, 1):
            chair.add(SEAT_SUPPORT, sweep(under.row(v), stock), role="base")
    if layout == "X":
        chair.pair(SEAT_SUPPORT, sweep(under.path((-1, 0), (1, 1)), stock, across=Z), role="base")
