"""A network for objects, as one of nerfstudio's models: it renders the focus object."""

from dataclasses import dataclass, field

from segnerf_ns.data.batch import Sources
from segnerf_ns.fields.base import Network, NetworkConfig
from segnerf_ns.fields.fast.config import FastConfig
from segnerf_ns.inference.model import SegNeRF
from segnerf_ns.inference.shape import Shape
from segnerf_ns.plugin.shape_model import ShapeModel, ShapeModelConfig


@dataclass
class SegNeRFModelConfig(ShapeModelConfig):
    _target: type = field(default_factory=lambda: SegNeRFModel)
    network: NetworkConfig = field(default_factory=FastConfig)
    pretrained: bool = True
    """Start the image encoder from ImageNet weights, which are downloaded once."""
    start_from: str | None = None
    """Fine-tune this packed model or run, whose settings replace `network`. Its classes may differ."""


class SegNeRFModel(ShapeModel):
    config: SegNeRFModelConfig
    network: Network

    def predictor(self) -> SegNeRF:
        return SegNeRF(self.network, self.classes)

    def show(self, sources: Sources) -> None:
        self._sources = sources
        self._live = self._pinned = self._frozen = None

    def shape_of(self, network: Network) -> Shape:
        return SegNeRF(network, self.classes).from_sources(self._sources)
