"""What surfaces look like."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Float


class Material(Protocol):
    @property
    def gloss(self) -> float:
        """From 0, matt, to 1, polished."""

    def albedo(self, points: Float[np.ndarray, "n 3"], uv: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 3"]:
        """Colour in [0, 1] at points of the object's frame, which have these texture coordinates."""


@dataclass(frozen=True)
class Paint:
    colour: tuple[float, float, float]
    gloss: float = 0.1

    def albedo(self, points: Float[np.ndarray, "n 3"], uv: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 3"]:
        return np.broadcast_to(np.array(self.colour, np.float32), points.shape)


def random_material(rng: np.random.Generator) -> Material:
    """A plausible finish for a shape that has none."""
    return Paint(tuple(rng.uniform(0.15, 0.85, 3)))
