"""The methods that `ns-train` offers, each a choice of network, episodes and training."""

from dataclasses import dataclass, field

from segnerf_ns.data.episodes import EpisodeConfig
from segnerf_ns.fields.base import NetworkConfig
from segnerf_ns.fields.fast.config import FastConfig
from segnerf_ns.fields.training import TrainingConfig

NETWORKS: dict[str, type[NetworkConfig]] = {"fast": FastConfig}
"""By the name that a packed model stores."""


@dataclass
class Preset:
    description: str
    network: NetworkConfig
    steps: int
    episodes: EpisodeConfig = field(default_factory=EpisodeConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)


def presets(device_type: str) -> dict[str, Preset]:
    on_gpu = device_type == "cuda"
    return {
        "segnerf": Preset(
            "Named parts of unseen objects from one to four images, in one pass.",
            FastConfig(),
            steps=20_000 if on_gpu else 4_000,
            episodes=EpisodeConfig(objects=16 if on_gpu else 4),
        ),
    }
