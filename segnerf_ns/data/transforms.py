"""Posed images as users bring them: nerfstudio's transforms.json."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from segnerf_ns.data.frames import Frame, image_size
from segnerf_ns.errors import InputError, reading
from segnerf_ns.shapes.files import find, read_json

PINHOLE_MODELS = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "RADIAL", "SIMPLE_RADIAL")
DISTORTION = ("k1", "k2", "p1", "p2", "k3")
# For each kind of mask: the keys that name it in a frame, and the folders in which it has its image's name.
MASKS = {
    "mask": (("mask_path",), ("masks",)),
    "labels": (("semantic_path", "semantics_path", "label_path"), ("semantics", "labels", "seg", "segmentations")),
    "instances": (("instance_path",), ("instances",)),
}


@dataclass(frozen=True)
class Capture:
    frames: tuple[Frame, ...]
    missing: tuple[str, ...] = ()
    """Images that are listed and are not there. Users delete blurred ones without editing the list."""


def read_transforms(path: Path) -> Capture:
    """Read a transforms.json, or the one in a folder. Frames keep the file's order."""
    path = (find(path, "transforms.json") or path / "transforms.json") if path.is_dir() else path
    with reading(path, "nerfstudio's transforms.json"):
        meta = read_json(path)
        frames, missing = [], []
        for entry in meta["frames"]:
            written = entry["file_path"]
            # The synthetic NeRF scenes leave out the extension.
            if image := find(path.parent, written) or find(path.parent, f"{written}.png"):
                camera = {key: value for key, value in (*meta.items(), *entry.items()) if value not in (None, "")}
                with reading(path, f"a camera for {written}"):
                    frames.append(_frame(path.parent, image, camera))
            else:
                missing.append(written)
    if not frames:
        cause = f"none of its {len(missing)} images is there, such as {missing[0]}" if missing else "it has no frames"
        raise InputError(f"{path}: {cause}")
    return Capture(tuple(frames), tuple(missing))


def rigid(matrix: Any) -> Float[np.ndarray, "4 4"]:
    """A camera-to-world matrix from 3 or 4 rows, without any scale in its rotation."""
    pose = np.eye(4)
    pose[:3] = np.array(matrix, np.float64).reshape(-1, 4)[:3]
    if not np.isfinite(pose).all() or not (volume := np.linalg.det(pose[:3, :3])) > 0:
        raise ValueError("its pose is not finite, or is flat or mirrored")
    pose[:3, :3] /= np.cbrt(volume)
    if not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=0.02):
        raise ValueError("its pose is not a rotation and a translation")
    return pose


def rescaled(
    intrinsics: Float[np.ndarray, "4"], stated: tuple[float, float], actual: tuple[int, int]
) -> Float[np.ndarray, "4"]:
    """The intrinsics of an image that was resized after its camera was found. Sizes are height and width."""
    if not (np.isfinite(intrinsics).all() and min(*intrinsics[:2], *stated) > 0):
        raise ValueError("its intrinsics must be finite, and its focal length and size positive")
    down, across = np.divide(actual, stated)
    if abs(down / across - 1) > 0.02:
        raise ValueError(f"the image is {actual[1]} x {actual[0]}, but its camera is {stated[1]:g} x {stated[0]:g}")
    return intrinsics * [across, down, across, down]


def _frame(folder: Path, image: Path, camera: Mapping[str, Any]) -> Frame:
    model = "fisheye" if camera.get("is_fisheye") else camera.get("camera_model", "OPENCV")
    if model.strip().upper() not in PINHOLE_MODELS or float(camera.get("k4", 0)):
        raise ValueError(f"its lens ({model}) is not a pinhole with k1, k2, k3, p1 and p2; undistort the images first")
    size = image_size(image)
    height, width = float(camera.get("h", size[0])), float(camera.get("w", size[1]))
    fx = _focal(camera, "x", width)
    if fx is None:
        raise KeyError("fl_x")
    intrinsics = [fx, _focal(camera, "y", height) or fx, camera.get("cx", width / 2), camera.get("cy", height / 2)]
    distortion = np.array([camera.get(key, 0) for key in DISTORTION], np.float64)
    if "distortion_params" in camera:  # k1, k2, k3, k4, p1, p2
        distortion = np.array(camera["distortion_params"], np.float64)[[0, 1, 4, 5, 2]]
    if not np.isfinite(distortion).all():
        raise ValueError("its distortion is not finite")
    return Frame(
        image=image,
        pose=rigid(camera["transform_matrix"]),
        intrinsics=rescaled(np.array(intrinsics, np.float64), (height, width), size),
        size=size,
        distortion=distortion,
        **{kind: _mask(folder, image, camera, *places) for kind, places in MASKS.items()},
    )


def _focal(camera: Mapping[str, Any], axis: str, extent: float) -> float | None:
    if f"fl_{axis}" in camera:
        return float(camera[f"fl_{axis}"])
    angle = camera.get(f"camera_angle_{axis}")
    return None if angle is None else extent / 2 / np.tan(float(angle) / 2)


def _mask(
    folder: Path, image: Path, camera: Mapping[str, Any], keys: tuple[str, ...], folders: tuple[str, ...]
) -> Path | None:
    for key in keys:
        if written := camera.get(key):
            return find(folder, written) or folder / written
    return mask_beside(folder, image, folders)


def mask_beside(folder: Path, image: Path, folders: tuple[str, ...]) -> Path | None:
    places = filter(None, (find(folder, name) for name in folders))
    names = (f"{image.stem}.png", f"{image.name}.png", f"{image.stem}.npy")
    return next(filter(None, (find(place, name) for place in places for name in names)), None)
