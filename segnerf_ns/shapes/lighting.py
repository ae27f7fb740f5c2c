"""Lights that are fixed to the object, so that its views agree."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from segnerf_ns.geometry.viewpoints import look_at_origin
from segnerf_ns.shapes.triangles import unit

DARKEST_ALBEDO = 0.08  # real black paint still shows its shape
EXPOSURE = 1.1
KNEE, BRIGHTEST = 0.7, 0.97  # highlights roll off, so that white paint shows against the white background


@dataclass(frozen=True)
class Lights:
    ambient: Float[np.ndarray, "3"]
    directions: Float[np.ndarray, "lights 3"]
    """Towards each light."""
    colours: Float[np.ndarray, "lights 3"]


def random_lights(rng: np.random.Generator) -> Lights:
    """A key light from above, two fills around it and a bounce from the floor, all slightly warm or cool."""
    azimuths = rng.uniform(0, 360) + np.array([0, 120, 240, 180]) + rng.uniform(-30, 30, 4)
    elevations = rng.uniform([30, 0, 0, -70], [70, 45, 45, -30])
    strengths = rng.uniform([0.35, 0.12, 0.08, 0.05], [0.65, 0.35, 0.25, 0.2])
    tints = 1 + rng.uniform(-0.06, 0.06, (5, 1)) * [1, 0, -1]
    return Lights(
        ambient=(rng.uniform(0.3, 0.5) * tints[0]).astype(np.float32),
        directions=look_at_origin(azimuths, elevations, 1.0)[:, :3, 3],
        colours=(strengths[:, None] * tints[1:]).astype(np.float32),
    )


def shade(
    albedo: Float[np.ndarray, "n 3"],
    gloss: Float[np.ndarray, " n"],
    normals: Float[np.ndarray, "n 3"],
    to_eye: Float[np.ndarray, "n 3"],
    lights: Lights,
) -> Float[np.ndarray, "n 3"]:
    """Phong's model, giving colours in [0, 1]."""
    diffuse = np.maximum(normals @ lights.directions.T, 0) @ lights.colours + lights.ambient
    mirrored = 2 * np.einsum("ni,ni->n", normals, to_eye)[:, None] * normals - to_eye
    # The floor keeps the power clear of denormal numbers, which are slow.
    highlights = np.maximum(unit(mirrored) @ lights.directions.T, 0.3) ** (6 + 40 * gloss[:, None])
    specular = gloss[:, None] * (highlights @ lights.colours)
    light = EXPOSURE * (DARKEST_ALBEDO + (1 - DARKEST_ALBEDO) * albedo) * diffuse + specular
    excess = np.maximum(light - KNEE, 0)
    return np.clip(light, 0, KNEE) + excess / (1 + excess / (BRIGHTEST - KNEE))
