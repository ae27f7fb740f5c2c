"""Photos as cameras and phones save them."""

from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from PIL import Image, ImageOps

from segnerf_ns.errors import InputError, reading

MAX_MEGAPIXELS = 85


def open_photo(path: Path) -> Image.Image:
    """As it is stored: not yet turned the way its EXIF tag asks."""
    if path.suffix.lower() in (".heic", ".heif"):
        from pillow_heif import register_heif_opener  # which every `ns-*` command would otherwise load

        register_heif_opener()
    with reading(path, "an image"):
        image = Image.open(path)
        if image.width * image.height > MAX_MEGAPIXELS * 1e6:
            raise InputError(f"{path}: is {image.width} x {image.height}; the limit is {MAX_MEGAPIXELS} megapixels")
        image.load()
    return image


def read_photo(path: Path) -> UInt8[np.ndarray, "height width 4"]:
    image = ImageOps.exif_transpose(open_photo(path))
    if image.mode.startswith("I"):  # 16-bit grey, which Pillow would clip to 8 bits
        image = Image.fromarray((np.array(image) >> 8).astype(np.uint8))
    return np.array(image.convert("RGBA"))
