"""Objects in captures that have a background and no masks, as `ns-process-data` leaves them.

SAM outlines the object in a few frames. A scene field gives every pixel its place in 3D, and the pixel belongs to the
object if that place lies within most of those outlines. So all views agree, and all have depth.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy import ndimage

from segnerf_ns.console import console
from segnerf_ns.containers import evenly
from segnerf_ns.data.jobs import Job, Rendering, write_views
from segnerf_ns.data.placement import place, upright, with_stereo_depth
from segnerf_ns.data.scenes import Scene, open_scene
from segnerf_ns.data.scenes.camera_check import check_cameras
from segnerf_ns.data.training_images import gather_images
from segnerf_ns.errors import InputError, NothingFound
from segnerf_ns.export.atlas import filled
from segnerf_ns.fields.presets import scene_preset
from segnerf_ns.fields.training import TrainingStep
from segnerf_ns.files import digest, find
from segnerf_ns.geometry.silhouettes import Silhouette
from segnerf_ns.geometry.viewpoints import to_pixels, unproject_depth
from segnerf_ns.prepare.sources.posed import PosedJob, framing_cameras, read_capture
from segnerf_ns.reconstruction.camera import Camera
from segnerf_ns.reconstruction.inputs import silhouette
from segnerf_ns.reconstruction.observations import isolate, looked_at
from segnerf_ns.reconstruction.pictures import Picture
from segnerf_ns.reconstruction.scans import without_strays
from segnerf_ns.reconstruction.scene import scene_shape
from segnerf_ns.reconstruction.shape import Shape
from segnerf_ns.shapes.axes import facing_front, into_unit_sphere, transformed
from segnerf_ns.shapes.render import BACKGROUND, ImageLayers

OUTLINES, AGREEMENT = 10, 0.7
FEWEST_FRAMES, MOST_FRAMES, STEPS = 8, 100, 1200
SURVEY = 96  # pixels a side of the pictures in which the object is first sought
SPECK, PINHOLE = 0.02, 0.01  # of an outline's area
ONE_SIDED = 0.4  # how far the cameras' mean lies from the object, beside how far they do
WITNESSES = 0.06  # of the views
MARGIN = 0.05  # round the unit sphere; twice that round the object's box, which leaves out thin tips

Depth = Float[np.ndarray, "height width"]


def with_captures(jobs: Sequence[Job], *, axes_given: bool) -> list[Job]:
    jobs = [
        CaptureJob(job, axes_given) if isinstance(job, PosedJob) and _has_background(job.source) else job
        for job in jobs
    ]
    if count := sum(isinstance(job, CaptureJob) for job in jobs):
        turned = "" if axes_given else ", and turned by its own cameras"
        console.print(f"{count} without masks: each will be cut out{turned}, which takes a few minutes")
    return list(jobs)


@dataclass(frozen=True)
class CaptureJob:
    posed: PosedJob
    axes_given: bool
    """Or else up is the cameras' own, and the front is guessed."""

    @property
    def name(self) -> str:
        return self.posed.name

    @property
    def split(self) -> str:
        return self.posed.split

    def stamp(self) -> str:
        return digest([self.posed.stamp(), self.axes_given])

    def view_count(self, rendering: Rendering) -> int:
        return self.posed.view_count(rendering)

    def write(self, folder: Path, classes: Sequence[str], rendering: Rendering) -> dict[str, Any]:
        scene = open_scene(self.posed.source, "none")
        outlines, shape = _outlines(scene), _trained(scene)
        points = _object_points(scene, shape, outlines)
        matrix = into_unit_sphere(points, self.posed.turn if self.axes_given else _turn(scene, points))
        frames = evenly(scene.frames, (self.split == "train" and rendering.train_views) or len(scene.frames))
        poses, lenses = framing_cameras(frames, matrix, rendering.size)

        cameras = [Camera(pose, lens, (rendering.size,) * 2) for pose, lens in zip(poses, lenses, strict=True)]
        back, pictures = np.linalg.inv(matrix), shape.moved(matrix).render_all(cameras)
        reach = np.abs(transformed(points, matrix)).max(0) + 2 * MARGIN
        depths = [_object_depth(*view, back, outlines, reach) for view in zip(pictures, cameras, strict=True)]
        surface = _confirmed(depths, cameras)

        def views() -> Iterator[ImageLayers]:
            for frame, camera, picture, own in zip(frames, cameras, pictures, depths, strict=True):
                depth = _completed(own, surface, camera)
                rgba = frame.resampled(frame.read(), camera.moved(back).matrix, camera.intrinsics, camera.size).rgba
                # Where the photo ends, the field shows the rest.
                beyond = ndimage.binary_dilation(rgba[..., 3] == 0)
                rgba[beyond] = np.dstack([255 * picture.colour, np.full(depth.shape, 255)])[beyond]
                rgba[depth == 0] = BACKGROUND
                yield ImageLayers(rgba, depth=depth)

        return write_views(folder, views(), poses, lenses, matrix) | {"missing_images": scene.missing}


def _has_background(folder: Path) -> bool:
    with suppress(InputError):  # a broken object is reported when its turn comes
        frames = evenly(read_capture(folder).frames, 3) if find(folder, "transforms.json") else []
        return bool(frames) and all(not each.labels and each.read().rgba[..., 3].min() > 127 for each in frames)
    return False


def _outlines(scene: Scene) -> list[Silhouette]:
    if len(scene.frames) < FEWEST_FRAMES or (focus := looked_at(scene.frames)) is None:
        raise InputError(f"{scene.root}: without masks it needs {FEWEST_FRAMES} frames or more, from around one object")
    check_cameras(scene, with_depth=False)
    outlines = []
    for frame in evenly(scene.frames, OUTLINES):
        with suppress(NothingFound):
            outlines.append(silhouette(*isolate(frame, focus)))
    return outlines


def _trained(scene: Scene) -> Shape:
    preset = scene_preset("cpu")
    views = with_stereo_depth(scene.read_all(evenly(range(len(scene.frames)), MOST_FRAMES), preset.longest_side))
    placement = place(views, scene.up)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network, images = preset.network.build(0), gather_images(views, placement.to_scene)
        network.start(placement, images, frozenset())
        step = TrainingStep(network, preset.training.make_optimizer(network.parameters()), preset.training)
        for number in range(STEPS):
            step(images, number / STEPS)
    return scene_shape(network.eval(), ())


def _object_points(scene: Scene, shape: Shape, outlines: Sequence[Silhouette]) -> Float[np.ndarray, "n 3"]:
    found = [np.zeros((0, 3))]
    for mask, pose, intrinsics in outlines:
        scale = SURVEY / min(mask.shape)
        camera = Camera(pose, intrinsics * scale, (round(scale * len(mask)), round(scale * mask.shape[1])))
        seen = unproject_depth(shape.render(camera).depth, pose, camera.intrinsics)
        found.append(seen[_within(seen, outlines)])
    if len(points := np.vstack(found)) < 10 * OUTLINES:
        raise InputError(f"{scene.root}: its frames do not agree on one object in their middle; give it masks")
    points = without_strays(points)
    low, high = np.quantile(points, (0.002, 0.998), axis=0)
    return points[((points >= low) & (points <= high)).all(1)]


def _within(points: Float[np.ndarray, "n 3"], outlines: Sequence[Silhouette]) -> Bool[np.ndarray, " n"]:
    inside, framed = np.zeros((2, len(points)))
    for mask, pose, intrinsics in outlines:
        pixels, depth = to_pixels(points, pose, intrinsics)
        shown = (depth > 0) & ((pixels >= 0) & (pixels < mask.shape[::-1])).all(1)
        inside[shown] += mask[tuple(pixels[shown].astype(int).T[::-1])]
        framed += shown
    return inside >= AGREEMENT * framed.clip(len(outlines) / 2)


def _object_depth(
    picture: Picture, camera: Camera, back: np.ndarray, outlines: Sequence[Silhouette], reach: Float[np.ndarray, "3"]
) -> Depth:
    """Outlines from one side admit what lies behind the object too, so it must also be in the object's box."""
    seen, solid = unproject_depth(picture.depth, camera.matrix, camera.intrinsics), picture.mask
    near = (np.abs(seen) < reach).all(1) & (np.linalg.norm(seen, axis=1) < 1 + MARGIN)
    solid[picture.mask] = near & _within(transformed(seen, back), outlines)
    return picture.depth * solid


def _confirmed(depths: Sequence[Depth], cameras: Sequence[Camera]) -> Float[np.ndarray, "n 3"]:
    """The centres of the cells in which several views see the object."""
    cell = 2 / len(depths[0])
    seen = [unproject_depth(depth, each.matrix, each.intrinsics) for depth, each in zip(depths, cameras, strict=True)]
    cells, counts = np.unique(
        np.vstack([np.unique(np.rint(each / cell), axis=0) for each in seen]), axis=0, return_counts=True
    )
    return cell * cells[counts >= max(WITNESSES * len(depths), 2)]


def _completed(depth: Depth, surface: Float[np.ndarray, "n 3"], camera: Camera) -> Depth:
    """Where the field is clear from this side and other views have seen a surface, that fills the hole."""
    pixels, distances = to_pixels(surface, camera.matrix, camera.intrinsics)
    nearest = np.full(depth.shape, np.inf, np.float32)
    np.minimum.at(nearest, tuple(pixels.astype(int).clip(0, len(depth) - 1).T[::-1]), distances)
    covered = ndimage.binary_erosion(ndimage.binary_closing(np.isfinite(nearest)))
    depth = np.where((depth == 0) & covered, ndimage.minimum_filter(nearest, 3), depth)
    solid = depth > 0
    for value, share in ((True, SPECK), (False, PINHOLE)):
        pieces, _ = ndimage.label(solid == value)
        solid = solid ^ ((pieces > 0) & (np.bincount(pieces.ravel())[pieces] < share * solid.sum()))
    return filled(depth, depth > 0) * solid


def _turn(scene: Scene, points: Float[np.ndarray, "n 3"]) -> Float[np.ndarray, "3 3"]:
    """An object that was filmed from one side faces that, whichever way it leans."""
    poses = np.array([frame.pose for frame in scene.frames])
    matrix = into_unit_sphere(points, level := upright(poses, scene.up)[:3, :3])
    cameras = transformed(poses[:, :3, 3], matrix)
    all_round = bool(np.linalg.norm(cameras[:, :2].mean(0)) < ONE_SIDED * np.linalg.norm(cameras[:, :2], axis=1).mean())
    onlooker = cameras[0] if all_round else cameras.mean(0)
    return facing_front(transformed(points[::4], matrix), onlooker, may_reverse=all_round) @ level
