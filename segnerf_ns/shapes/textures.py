"""Materials that mesh files bring with them."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float
from PIL import Image

LARGEST_SIDE = 256  # finer detail would only alias in views of about 128 pixels


@dataclass(frozen=True, eq=False)
class Texture:
    """An image that repeats, with uv (0, 0) at its bottom left."""

    texels: Float[np.ndarray, "height width 3"]
    gloss: float = 0.1

    @classmethod
    def of(cls, image: Image.Image) -> "Texture":
        small = image.convert("RGB")
        small.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
        return cls(np.asarray(small, np.float32) / 255)

    def albedo(self, points: Float[np.ndarray, "n 3"], uv: Float[np.ndarray, "n 2"]) -> Float[np.ndarray, "n 3"]:
        height, width = self.texels.shape[:2]
        columns, rows = np.floor(np.nan_to_num(uv) * (width, -height)).astype(np.int64).T
        return self.texels[rows % height, columns % width]
