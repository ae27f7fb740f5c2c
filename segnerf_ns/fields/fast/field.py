"""One encoded object of the default method, and its renderer."""

from jaxtyping import Bool, Float
from torch import Tensor

from segnerf_ns.data.batch import take
from segnerf_ns.fields.base import Appearance, Field, Rendering, in_chunks
from segnerf_ns.fields.fast.head import Encoding, PointNet, PointState
from segnerf_ns.fields.marching import BakedGrid
from segnerf_ns.geometry.projection import Rays

BAKED_RESOLUTION = 128
WORTH_SAMPLING = -1.0


class FastField(Field):
    def __init__(self, head: PointNet, encoding: Encoding) -> None:
        self.head, self.encoding = head, encoding
        self.on_gpu = encoding.volume.features.is_cuda
        # On a CPU, a chunk's tensors should stay in the cache.
        self.chunk = (1 << 21 if self.on_gpu else 1 << 15) // encoding.views.pixels.shape[1]
        self._baked: BakedGrid | None = None

    def _state(self, points: Float[Tensor, "n 3"]) -> PointState:
        return take(self.head(self.encoding, points[None]), 0)

    def solidity(self, points: Float[Tensor, "n 3"]) -> Float[Tensor, " n"]:
        return in_chunks(lambda some: self.head.solidity(self._state(some)), points, self.chunk)

    def appearance(self, points: Float[Tensor, "n 3"]) -> Appearance:
        return in_chunks(lambda some: self.head.appearance(self._state(some)), points, self.chunk)

    def candidates(self, resolution: int) -> Bool[Tensor, "x y z"]:
        return self.encoding.volume.proposal[0] > WORTH_SAMPLING

    def render(self, rays: Rays) -> Rendering:
        if self._baked is None:
            self._baked = BakedGrid(self.grid(BAKED_RESOLUTION))
        baked = self._baked
        return in_chunks(lambda some: baked.render(some, self.appearance), rays, 1 << (19 if self.on_gpu else 15))
