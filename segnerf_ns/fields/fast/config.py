"""The settings of the default method."""

from dataclasses import dataclass

from segnerf_ns.errors import InputError
from segnerf_ns.fields.base import Network, NetworkConfig


@dataclass
class FastConfig(NetworkConfig):
    image_size: int = 96
    """Each source is cropped to its object and resampled to this many pixels a side; a multiple of 16."""
    encoder_blocks: tuple[int, int, int] = (1, 1, 1)
    """How many blocks to keep from each of ResNet-34's first three layers."""
    pixel_channels: int = 32
    """Width of the pixel-aligned features."""
    volume_size: int = 16
    """Cells a side in the feature volume; a multiple of 4."""
    volume_channels: tuple[int, int, int] = (32, 64, 96)
    """Widths of the volume's U-Net, from fine to coarse."""
    width: int = 64
    """Width of the network that runs at each point."""
    instance_channels: int = 8
    """Width of the feature that tells instances of a part apart."""
    samples: int = 6
    """Samples on each training ray. Data with no depth to guide them gets twice as many."""
    frame_jitter: float = 0.25
    """The share of training objects whose frame is a little off, as an estimated one is."""
    photo_noise: float = 0.0
    """The share of training sources given a rough mask and a camera's blur and noise."""

    def build(self, class_count: int) -> Network:
        from segnerf_ns.fields.fast.network import FastNetwork  # which imports this module

        if self.image_size % 16 or self.volume_size % 4 or self.samples < 3:
            raise InputError("image-size must be a multiple of 16, volume-size one of 4, and samples at least 3")
        return FastNetwork(self, class_count)
