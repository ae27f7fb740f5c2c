"""Feeds training a scene's footage, and nerfstudio's tools its cameras."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import torch
from nerfstudio.cameras.rays import RayBundle
from nerfstudio.data.datamanagers.base_datamanager import VanillaDataManager, VanillaDataManagerConfig
from nerfstudio.data.utils.dataloaders import FixedIndicesEvalDataloader

from segnerf_ns.data.batch import to_device
from segnerf_ns.data.footage import Footage, gather_footage
from segnerf_ns.data.placement import Placement, place, with_stereo_depth
from segnerf_ns.plugin.scene.dataparser import SceneDataParserConfig, SceneImages


@dataclass
class SceneDataManagerConfig(VanillaDataManagerConfig):
    _target: type = field(default_factory=lambda: SceneDataManager)
    dataparser: SceneDataParserConfig = field(default_factory=SceneDataParserConfig)
    use_depth: bool = True
    """Use the scene's depth images. Without any, depth is found by stereo."""


class SceneDataManager(VanillaDataManager):
    config: SceneDataManagerConfig
    train_pixel_sampler: Any

    def __init__(
        self, config: SceneDataManagerConfig, device: Any = "cpu", test_mode: Any = "val", world_size: int = 1, **_: Any
    ) -> None:
        # The exporters insist on this base class, but its constructor would load every image.
        torch.nn.Module.__init__(self)
        self.config, self.device, self.test_mode, self.world_size = config, device, test_mode, world_size
        config.data = config.dataparser.data = config.data or config.dataparser.data
        self.dataparser = config.dataparser.setup()
        self.train_dataparser_outputs = self.dataparser.get_dataparser_outputs("train")
        self.train_dataset = SceneImages(self.train_dataparser_outputs)
        self.eval_dataset = SceneImages(self.dataparser.get_dataparser_outputs("test"))
        self.eval_dataloader = FixedIndicesEvalDataloader(self.eval_dataset, device=self.device)
        self.train_pixel_sampler = SimpleNamespace(num_rays_per_batch=4096)
        self.rays_per_step = 0
        self._prepared: tuple[Placement, Footage] | None = None

    def facts(self) -> dict[str, Any]:
        return {"classes": self.dataparser.scene.classes, "to_nerfstudio": self.dataparser.to_nerfstudio}

    def prepare(self) -> tuple[Placement, Footage]:
        """Read the training views, which only training needs."""
        if self._prepared is None:
            scene = self.dataparser.scene
            views = scene.read_all(self.dataparser.train_frames, self.config.dataparser.longest_side)
            if not (self.config.use_depth and any(view.depth is not None and view.depth.any() for view in views)):
                views = with_stereo_depth(views)
            placement = place(views, scene.up)
            self._prepared = placement, to_device(gather_footage(views, placement.to_scene), self.device)
        return self._prepared

    def batches(self, first_step: int, seed: int) -> Iterator[Footage]:
        """The network draws its own rays, since where they go depends on how well it is doing."""
        return itertools.repeat(self.prepare()[1])

    def next_train(self, step: int) -> tuple[RayBundle, dict]:
        """Rays of the training views, from which the exporters gather points."""
        cameras, count = self.train_dataparser_outputs.cameras, self.train_pixel_sampler.num_rays_per_batch
        chosen = torch.randint(len(cameras), (count,))
        pixels = torch.rand(count, 2) * torch.cat([cameras.height, cameras.width], dim=-1)[chosen]
        return cameras.generate_rays(chosen[:, None], coords=pixels).to(self.device), {}

    def get_train_rays_per_batch(self) -> int:
        return self.rays_per_step
