"""What nerfstudio's tools ask of a datamanager, whether it holds objects or a scene."""

from types import SimpleNamespace
from typing import Any

import torch
from nerfstudio.cameras.cameras import Cameras
from nerfstudio.cameras.rays import RayBundle
from nerfstudio.data.datamanagers.base_datamanager import VanillaDataManager


class ShapeDataManager(VanillaDataManager):
    train_pixel_sampler: Any

    def __init__(self, config: Any, device: Any = "cpu", test_mode: Any = "val", world_size: int = 1, **_: Any) -> None:
        # The exporters insist on this base class, but its constructor would load every image.
        torch.nn.Module.__init__(self)
        self.config, self.device, self.test_mode, self.world_size = config, device, test_mode, world_size
        config.data = config.dataparser.data = config.data or config.dataparser.data
        self.dataparser = config.dataparser.setup()
        self.train_pixel_sampler = SimpleNamespace(num_rays_per_batch=4096)

    def export_cameras(self) -> Cameras:
        """Which between them see all of the shape."""
        raise NotImplementedError

    def next_train(self, step: int) -> tuple[RayBundle, dict]:
        """Rays from which the exporters gather points."""
        cameras, count = self.export_cameras(), self.train_pixel_sampler.num_rays_per_batch
        chosen = torch.randint(len(cameras), (count,))
        pixels = torch.rand(count, 2) * torch.cat([cameras.height, cameras.width], dim=-1)[chosen]
        return cameras.generate_rays(chosen[:, None], coords=pixels).to(self.device), {}
