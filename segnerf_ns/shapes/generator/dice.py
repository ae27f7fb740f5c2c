"""Random choices, in the words that the rules use."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

T = TypeVar("T")
Range = tuple[float, float]


@dataclass(frozen=True)
class Dice:
    rng: np.random.Generator

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def size(self, low: float, high: float) -> float:
        """Even in ratio, so that thin is as well covered as thick."""
        return low * (high / low) ** self.rng.random()

    def count(self, fewest: int, most: int) -> int:
        return int(self.rng.integers(fewest, most + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def maybe(self, probability: float, low: float, high: float) -> float:
        """A value in the range, or else zero: many designs are exactly straight, flat or square."""
        return self.between(low, high) if self.chance(probability) else 0.0

    def pick(self, weights: Mapping[T, float]) -> T:
        totals = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(totals, self.between(0, totals[-1]), side="right"))]
