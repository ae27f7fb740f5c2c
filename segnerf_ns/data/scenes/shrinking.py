"""A frame's images as a smaller pinhole camera in the same place sees them."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import gcd
from pathlib import Path

import cv2
import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image

from segnerf_ns.data.frames import NO_MAP, Frame, nearest, read_mask, read_values
from segnerf_ns.errors import InputError, reading

NUDGE = 0.01  # with an even factor a centre lies between pixels, and rounding must always go the same way


@dataclass(frozen=True)
class Shrunk:
    """Rows and columns that the factor leaves over are cut from the bottom and the right."""

    frame: Frame
    factor: int

    @classmethod
    def of(cls, frame: Frame, longest_side: int) -> "Shrunk":
        if longest_side < 1 or (factor := -(-max(frame.size) // longest_side)) > min(frame.size):
            raise InputError(f"{frame.image}: nothing is left of it at a longest side of {longest_side}")
        return cls(frame, factor)

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.size[0] // self.factor, self.frame.size[1] // self.factor

    @property
    def intrinsics(self) -> Float[np.ndarray, "4"]:
        return self.frame.intrinsics / self.factor

    @cached_property
    def centres(self) -> Float[np.ndarray, "height width 2"]:
        """Where each pixel's centre lies in the stored image."""
        return self._lookup(self.frame.intrinsics) + np.float32(NUDGE)

    def colour(self, margin: float) -> tuple[UInt8[np.ndarray, "height width 3"], Bool[np.ndarray, "height width"]]:
        """The mean of each pixel's footprint, and whether the pixel counts."""
        frame, (height, width) = self.frame, self.size
        distorted = frame.distortion.any()
        # Undistorting blurs, so it is done at twice the final size or more.
        pixels, scale = decode(frame.image, gcd(8, self.factor, max(self.factor // 2, 1) if distorted else 0))
        fine = self.factor // scale
        if distorted:
            lookup = self._lookup(frame.intrinsics / scale, fine)
            pixels = cv2.remap(pixels, lookup, NO_MAP, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        mean = cv2.resize(pixels[: height * fine, : width * fine], (width, height), interpolation=cv2.INTER_AREA)

        inset = margin * frame.size[1] - 0.5
        valid = ((self.centres >= inset) & (self.centres <= np.array(frame.size[::-1]) - 1 - inset)).all(2)
        if mean.shape[2] == 4:
            valid &= mean[..., 3] > 127
        if frame.mask:
            valid &= nearest(read_mask(frame.mask), self.centres) > 0
        return np.ascontiguousarray(mean[..., :3]), valid

    def depth(self, path: Path) -> Float[np.ndarray, "height width"]:
        """In the file's own steps. It may be smaller than the image, as a phone's is."""
        with reading(path, "a depth image"):
            steps = read_values(path).astype(np.float32)
            down, across = np.divide(steps.shape, self.frame.size)
        lens = self.frame.depth_intrinsics
        lookup = self._lookup(self.frame.intrinsics * [across, down, across, down] if lens is None else lens)
        found = nearest(steps, lookup + np.float32(NUDGE))
        return np.where(np.isfinite(found) & (found > 0), found, np.float32(0))

    def _lookup(self, source: Float[np.ndarray, "4"], fine: int = 1) -> Float[np.ndarray, "height width 2"]:
        return replace(self.frame, intrinsics=source).lookup(self.frame.pose, self.intrinsics, self.size, fine)


def decode(path: Path, scale: int = 1) -> tuple[UInt8[np.ndarray, "height width channels"], int]:
    """RGB, or RGBA if it has transparency, and how much it was shrunk: a JPEG decodes faster at 1/2, 1/4 or 1/8."""
    with reading(path, "an image"), Image.open(path) as image:
        width = image.width
        drafted = image.draft("RGB", (width // scale, image.height // scale))
        scale = round(width / drafted[1][2]) if drafted else 1
        if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to 8 bits
            return np.dstack([(np.array(image) >> 8).astype(np.uint8)] * 3), scale
        return np.array(image.convert("RGBA" if image.has_transparency_data else "RGB")), scale
