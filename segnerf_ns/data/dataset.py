"""Reading a rendered data set. docs/formats.md describes the files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float, Int, UInt8

from segnerf_ns.data.images import DEPTH_UNITS, read_png
from segnerf_ns.data.ply import LabelledPoints, read_ply
from segnerf_ns.errors import InputError, check_version, reading
from segnerf_ns.shapes.files import read_json

FORMAT_VERSION = 1
SPLITS = ("train", "val", "test")
INDEX = "dataset.json"
PLAN = "unfinished.json"
INTRINSICS = ("fl_x", "fl_y", "cx", "cy")


def view_file(layer: str, index: int) -> str:
    return f"{layer}/{index:04d}.png"


@dataclass(frozen=True, eq=False)
class StoredObject:
    """One object's cameras. Its images are read when they are asked for."""

    folder: Path
    poses: Float[np.ndarray, "views 4 4"]
    intrinsics: Float[np.ndarray, "views 4"]
    size: tuple[int, int]
    """Height and width."""
    layers: frozenset[str]
    """Which of images, semantics, instances, depth and points it has."""
    source_to_object: Float[np.ndarray, "4 4"]

    @classmethod
    def open(cls, folder: Path) -> "StoredObject":
        path = folder / "transforms.json"
        with reading(path, "an object made by `segnerf prepare`"):
            meta = read_json(path)
            frames = meta["frames"]
            if "fl_x" in meta:
                intrinsics = np.tile(np.array([meta[key] for key in INTRINSICS], np.float32), (len(frames), 1))
            else:
                intrinsics = np.array([[frame[key] for key in INTRINSICS] for frame in frames], np.float32)
            numbers = [number for frame in frames for row in frame["transform_matrix"] for number in row]
            poses = np.array(numbers, np.float32).reshape(len(frames), 4, 4)
            size = (meta["h"], meta["w"])
            return cls(folder, poses, intrinsics, size, frozenset(meta["layers"]), np.array(meta["source_to_object"]))

    @property
    def name(self) -> str:
        return self.folder.name

    def rgba(self, index: int) -> UInt8[np.ndarray, "height width 4"]:
        return self._read("images", index, (*self.size, 4))

    def labels(self, index: int) -> Int[np.ndarray, "height width"] | None:
        return self._read("semantics", index, self.size).astype(np.int32) if "semantics" in self.layers else None

    def instances(self, index: int) -> Int[np.ndarray, "height width"] | None:
        return self._read("instances", index, self.size).astype(np.int32) if "instances" in self.layers else None

    def depth(self, index: int) -> Float[np.ndarray, "height width"] | None:
        """Along the camera's axis, and 0 on the background."""
        if "depth" not in self.layers:
            return None
        return self._read("depth", index, self.size).astype(np.float32) / np.float32(DEPTH_UNITS)

    def points(self) -> LabelledPoints | None:
        return read_ply(self.folder / "points.ply") if "points" in self.layers else None

    def _read(self, layer: str, index: int, shape: tuple[int, ...]) -> np.ndarray:
        path = f"{self.folder}/{view_file(layer, index)}"
        image = read_png(path)
        if image.shape != shape:
            raise InputError(f"{path}: its shape is {image.shape}, but transforms.json needs {shape}")
        return image


@dataclass(frozen=True)
class Dataset:
    root: Path
    classes: tuple[str, ...]
    """Names of labels 1..K."""
    splits: dict[str, tuple[str, ...]]

    @classmethod
    def open(cls, root: Path) -> "Dataset":
        path = root / INDEX
        if not path.is_file():
            raise InputError(_why_not(root))
        with reading(path, "a data set's index"):
            index = read_json(path)
            check_version(path, index["format_version"], FORMAT_VERSION)
            splits = {split: tuple(index["splits"].get(split, ())) for split in SPLITS}
            return cls(root, tuple(index["classes"]), splits)

    def object(self, name: str) -> StoredObject:
        if not (self.root / name).is_dir():
            raise InputError(f"{self.root}: it has no object {name!r}; {INDEX} lists those that it should have")
        return StoredObject.open(self.root / name)


def _why_not(root: Path) -> str:
    if (root / PLAN).is_file():
        return f"{root}: this data set is unfinished; run the command that began it again, and it will resume"
    cause = f"it has no {INDEX}" if root.is_dir() else "no such folder"
    return (
        f"{root}: {cause}. Make a data set from your shapes with `segnerf prepare SOURCE --out {root}`, "
        f"or from generated ones with `segnerf synth chair --out {root}`"
    )
