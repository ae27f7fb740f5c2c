"""The settings of a scene's field."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from segnerf_ns.errors import InputError

if TYPE_CHECKING:
    from segnerf_ns.fields.scene.network import SceneNetwork

LIMITS = {
    "density_cells": (16, 512),
    "colour_cells": (32, 8192),
    "table_size": (10, 24),
    "feature_channels": (3, 128),
    "rays": (256, 1 << 18),
    "samples": (4, 256),
    "picks": (1, 64),
}


@dataclass
class SceneConfig:
    backbone: Literal["grid", "mlp"] = "grid"
    """The paper's MLP wants a GPU, 200,000 steps and --training.lr 5e-4."""
    density_cells: int = 160
    """Cells a side of the finest grid of density."""
    colour_cells: int = 640
    """Cells a side of the finest grid of colour, which is hashed."""
    table_size: int = 18
    """A hashed grid has 2 to this power entries."""
    feature_channels: int = 16
    """Of the panoptic feature."""
    rays: int = 2048
    """In a training step."""
    samples: int = 16
    """Of density along a ray."""
    picks: int = 3
    """Of those samples, how many are asked for their colour and labels."""
    semantic_weight: float = 1e-3
    """Of the loss on classes, beside that on colour."""
    instance_weight: float = 5e-4
    """Of the loss on the panoptic feature."""
    depth_weight: float = 5e-3
    """Of the loss on depth, whether that is given or found by stereo."""
    instance_loss: Literal["quadruplet", "triplet"] = "quadruplet"
    """A triplet has one margin, whether the other instance is of the same class or not."""
    labels_before_colour: bool = True
    """Colour builds on the layer from which labels are read. Otherwise the two have separate layers."""
    regional_refinement: bool = True
    """Draw more rays where the rendered labels are wrong or unsure."""

    def check(self) -> None:
        for name, (low, high) in LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"{name.replace('_', '-')} {getattr(self, name)}: must be from {low} to {high:,}")

    def build(self, class_count: int) -> "SceneNetwork":
        from segnerf_ns.fields.scene.network import SceneNetwork

        self.check()
        return SceneNetwork(self, class_count)
