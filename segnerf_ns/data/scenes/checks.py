"""Faults that the headers of a scene's files show, found before any training starts."""

from collections.abc import Sequence
from pathlib import Path

from segnerf_ns.data.frames import Frame, read_header
from segnerf_ns.data.photos import MAX_MEGAPIXELS
from segnerf_ns.errors import InputError

LONGEST_SIDE = 32_000  # OpenCV's remap goes no further


def check_frames(frames: Sequence[Frame], depth_unit: float | None) -> None:
    owners: dict[Path, Path] = {}
    for frame in frames:
        _check_limit(frame.image, frame.size)
        if frame.mask:
            _check_fit(frame.mask, frame)
        if frame.depth:
            _check_depth(frame.depth, frame, depth_unit)
        for path in filter(None, (frame.labels, frame.instances)):
            _check_fit(path, frame)
            if path.suffix.lower() in (".jpg", ".jpeg"):
                raise InputError(f"{path}: JPEG changes the numbers in a label image; export the labels again as PNG")
            if (owner := owners.setdefault(path, frame.image)) != frame.image:
                raise InputError(f"{path}: would label both {owner} and {frame.image}; give each image its own")


def check_orientation(frames: Sequence[Frame]) -> None:
    """Some tools obey an EXIF tag and some do not. Where a turn keeps the size, nothing tells which drew a mask."""
    for frame in frames:
        same_size = frame.turns == 2 or (frame.turns and frame.size[0] == frame.size[1])
        if same_size and (path := frame.labels or frame.instances):
            raise InputError(
                f"{frame.image}: has an EXIF tag that turns it, so {path.name} may lie either way up. "
                "Remove the tag, and see that the mask matches the image as it then shows"
            )


def _check_limit(path: Path, size: tuple[int, int]) -> None:
    if size[0] * size[1] > MAX_MEGAPIXELS * 1e6 or max(size) > LONGEST_SIDE:
        raise InputError(
            f"{path}: is {_size(size)}; the limits are {MAX_MEGAPIXELS} megapixels and {LONGEST_SIDE:,} pixels a side"
        )


def _check_fit(path: Path, frame: Frame) -> None:
    if (size := read_header(path).size) == frame.size:
        return
    advice = f"Resize it to {_size(frame.size)} with nearest-neighbour sampling, which keeps its numbers"
    if frame.turns % 2 and size == frame.size[::-1]:
        advice = f"Turn it a quarter {'anti' * (frame.turns == 3)}clockwise: the image is stored on its side"
    raise InputError(f"{path}: is {_size(size)}, but {frame.image.name} is {_size(frame.size)}. {advice}")


def _check_depth(path: Path, frame: Frame, unit: float | None) -> None:
    size, mode, _ = read_header(path)
    _check_limit(path, size)
    if not mode.startswith(("I", "F")):
        raise InputError(f"{path}: is a picture, not 16-bit depth; export the depth again, or remove it from the scene")
    if mode == "F" and unit is None:
        raise InputError(
            f'{path}: its unit is unknown. Put "depth_unit_scale_factor" in transforms.json: '
            "1 if depth is in the poses' units, or 0.001 if it is in thousandths of them"
        )
    if frame.depth_intrinsics is None and abs(size[0] * frame.size[1] / (size[1] * frame.size[0]) - 1) > 0.02:
        raise InputError(
            f"{path}: is {_size(size)}, but {frame.image.name} is {_size(frame.size)}. "
            "Depth may be smaller than its image, but must show the same view"
        )


def _size(size: tuple[int, int]) -> str:
    return f"{size[1]} x {size[0]}"
