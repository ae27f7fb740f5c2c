"""Training batches: a few views of some objects, and rays through other views of them."""

import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Bool, Int

from segnerf_ns.data.batch import Batch, Targets, join, map_tensors, on_white, stored_sources, to_device
from segnerf_ns.data.dataset import Dataset, StoredObject
from segnerf_ns.errors import InputError
from segnerf_ns.geometry.projection import Pinhole, cast_rays

MAX_WORKERS = 14
BOX_PADDING = 0.15
FROM_BELOW = 0.15  # how often a source is taken from under the object, beside one from above


@dataclass
class EpisodeConfig:
    objects: int = 8
    """Objects in a batch."""
    rays: int = 512
    """Rays for each object."""
    source_counts: tuple[int, ...] = (1, 1, 1, 2, 3, 4)
    """Each batch has one of these numbers of source views, drawn at random."""
    target_views: int = 2
    """Views of each object through which the rays go."""
    on_parts: float = 0.4
    """The share of rays aimed at the object, and more at its small parts."""
    in_box: float = 0.5
    """The share of rays drawn around the object's 2D box. The rest fall anywhere."""
    box_steps: int | None = None
    """The step from which all rays fall anywhere."""


class Episodes(torch.utils.data.Dataset):
    """The batch of each step depends only on the seed, the step and the rank, so that a resumed run sees the same."""

    def __init__(self, dataset: Dataset, config: EpisodeConfig, *, seed: int = 0, rank: int = 0) -> None:
        self.dataset, self.config, self.seed, self.rank = dataset, config, seed, rank
        self.names = dataset.splits["train"]
        if not self.names:
            raise InputError(f"{dataset.root}: its train split has no objects")

    def __getitem__(self, step: int) -> Batch:
        config = self.config
        rng = np.random.default_rng([self.seed, step, self.rank])
        source_count = rng.choice(config.source_counts)
        aimed = config.box_steps is None or step < config.box_steps
        shares = (config.on_parts, config.in_box) if aimed else (0.0, 0.0)
        count = -(-config.rays // config.target_views)
        sources, draws = [], []
        for index in rng.choice(len(self.names), config.objects, replace=len(self.names) < config.objects):
            stored = self.dataset.object(self.names[index])
            sources.append(stored_sources(stored, _choose_sources(stored, source_count, rng), with_truth=True))
            for view in rng.integers(len(stored.poses), size=config.target_views):
                draws.append(_draw_from_view(stored, view, count, shares, rng))
        return Batch(join(sources), _as_targets(draws, stored.size, config))


def stream(
    episodes: Episodes, device: torch.device, first_step: int = 0, workers: int | None = None
) -> Iterator[Batch]:
    """Endless batches on the device. A GPU is fed by the spare cores; a CPU has none."""
    on_gpu = device.type == "cuda"
    if workers is None:
        workers = min(MAX_WORKERS, (os.cpu_count() or 1) // torch.cuda.device_count() - 1) if on_gpu else 0
    loader = torch.utils.data.DataLoader(
        _KeepErrors(episodes), None, sampler=itertools.count(first_step), num_workers=max(workers, 0), pin_memory=on_gpu
    )
    for batch in loader:
        if isinstance(batch, InputError):
            raise batch
        yield to_device(batch, device)


class _KeepErrors(torch.utils.data.Dataset):
    """A worker that raised would bury the message in its traceback."""

    def __init__(self, episodes: Episodes) -> None:
        self.episodes = episodes

    def __getitem__(self, step: int) -> Batch | InputError:
        try:
            return self.episodes[step]
        except InputError as error:
            return error


def _choose_sources(stored: StoredObject, count: int, rng: np.random.Generator) -> list[int]:
    positions = stored.poses[:, :3, 3]
    chance = np.where(positions[:, 2] > -0.15 * np.linalg.norm(positions, axis=1), 1, FROM_BELOW)
    return rng.choice(len(chance), count, replace=len(chance) < count, p=chance / chance.sum()).tolist()


def _draw_from_view(
    stored: StoredObject, view: int, count: int, shares: tuple[float, float], rng: np.random.Generator
) -> dict[str, np.ndarray]:
    rgba, labels = stored.rgba(view), stored.labels(view)
    labels = np.zeros(stored.size, np.int32) if labels is None else labels
    y, x = draw_pixels(rgba[..., 3] > 0, labels, count, *shares, rng)
    images = {"rgba": rgba, "labels": labels, "instances": stored.instances(view), "depth": stored.depth(view)}
    camera = {"pose": stored.poses[view], "intrinsics": stored.intrinsics[view], "pixels": np.stack([x, y], axis=-1)}
    return camera | {name: image[y, x] for name, image in images.items() if image is not None}


def _as_targets(draws: list[dict[str, np.ndarray]], size: tuple[int, int], config: EpisodeConfig) -> Targets:
    # Taking turns among the views keeps any leading share of an object's rays spread over all of them.
    def interleave(per_view: torch.Tensor) -> torch.Tensor:
        return per_view.unflatten(0, (config.objects, -1)).transpose(1, 2).flatten(1, 2)[:, : config.rays].contiguous()

    layers = set.intersection(*map(set, draws))
    drawn = {name: torch.from_numpy(np.stack([draw[name] for draw in draws])) for name in layers}
    cameras = Pinhole.from_pixels(drawn["pose"], drawn["intrinsics"], size)
    rays = cast_rays(cameras, (drawn["pixels"] + 0.5) / torch.tensor(size[::-1]))
    slant = -(rays.directions * cameras.rotation[:, None, :, 2]).sum(-1)
    return Targets(
        rays=map_tensors(interleave, rays),
        colour=interleave(on_white(drawn["rgba"])),
        opacity=interleave(drawn["rgba"][..., 3] / 255),
        labels=interleave(drawn["labels"].long()),
        view=torch.arange(config.rays).repeat(config.objects, 1) % config.target_views,
        instances=interleave(drawn["instances"].long()) if "instances" in drawn else None,
        distance=interleave(drawn["depth"] / slant) if "depth" in drawn else None,
    )


def draw_pixels(
    mask: Bool[np.ndarray, "height width"],
    labels: Int[np.ndarray, "height width"],
    count: int,
    on_parts: float,
    in_box: float,
    rng: np.random.Generator,
) -> tuple[Int[np.ndarray, " count"], Int[np.ndarray, " count"]]:
    """Rows and columns: first those on the object, then those near it, then those anywhere."""
    size = np.array(mask.shape)
    where = rng.random((count, 2))
    solid = np.flatnonzero(mask)
    if len(solid):
        parts_end, box_end = round(count * on_parts), round(count * (on_parts + in_box))
        extent = np.array([np.flatnonzero(mask.any(axis))[[0, -1]] + [0, 1] for axis in (1, 0)]) / size[:, None]
        padding = BOX_PADDING * np.ptp(extent, axis=1)
        low, high = np.maximum(extent[:, 0] - padding, 0), np.minimum(extent[:, 1] + padding, 1)
        where[parts_end:box_end] = low + where[parts_end:box_end] * (high - low)

        classes = labels.ravel()[solid]
        chance = np.cumsum(np.bincount(classes).clip(1).astype(np.float32)[classes] ** -0.5, dtype=np.float64)
        chosen = solid[np.searchsorted(chance, where[:parts_end, 0] * chance[-1])]
        where[:parts_end] = (np.stack(np.divmod(chosen, size[1]), axis=-1) + 0.5) / size
    rows, columns = (where * size).astype(np.intp).T
    return rows, columns
