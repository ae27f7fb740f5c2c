"""How a leg, post or spindle changes in thickness along its length."""

import numpy as np

from segnerf_ns.shapes.generator.dice import Dice
from segnerf_ns.shapes.generator.solids import Profile, Stock


def plain(dice: Dice) -> Profile:
    return np.ones(2)


def tapered(dice: Dice) -> Profile:
    return np.array([dice.between(1, 1.2), dice.between(0.45, 0.8)])


def swelled(dice: Dice) -> Profile:
    t = np.linspace(0, 1, 17)
    swell = np.exp(-(((t - dice.between(0.1, 0.55)) / dice.between(0.15, 0.35)) ** 2))
    return dice.between(0.55, 0.8) + dice.between(0.3, 0.8) * swell


def turned(dice: Dice) -> Profile:
    """Beads and coves, at random or in an even row."""
    t = np.linspace(0, 1, 41)
    if dice.chance(0.25):
        return 0.6 + dice.between(0.3, 0.7) * abs(np.sin(np.pi * dice.count(2, 7) * t)) ** dice.size(0.7, 3)
    centres, widths, heights = dice.rng.uniform((0, 0.015, -0.45), (1, 0.06, 0.5), (dice.count(4, 9), 3)).T
    beads = np.exp(-(((t[:, None] - centres) / widths) ** 2)) @ heights
    return np.clip(1.1 - dice.between(0, 0.45) * t + beads, 0.45, 1.5)


def random_profile(dice: Dice, stock: Stock, plainness: float = 1.0) -> Profile:
    """Thin tube is plain, and only thick round stock is turned."""
    if stock.width < 0.045:
        return plain(dice)
    turnable = stock.roundness > 0.6
    return dice.pick({plain: 4 * plainness, tapered: 3, swelled: 0.3 + turnable, turned: 3 * turnable})(dice)
