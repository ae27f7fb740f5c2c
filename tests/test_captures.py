"""A capture with a background and no masks, of a generated scene whose truth is known."""

import json
from types import SimpleNamespace

import numpy as np
import trimesh
from PIL import Image

from segnerf_ns import Camera
from segnerf_ns.cli.main import main
from segnerf_ns.data.dataset import Dataset
from segnerf_ns.geometry.silhouettes import Silhouette
from segnerf_ns.geometry.viewpoints import look_at_origin, pinhole, unproject_depth
from segnerf_ns.shapes.axes import transformed
from segnerf_ns.shapes.rasterizers import rasterizer
from segnerf_ns.teaching import captures

SIZE = 128


def test_the_object_that_the_cameras_circle_is_cut_out_with_its_depth(tmp_path, monkeypatch):
    monkeypatch.setattr(captures, "STEPS", 150)
    monkeypatch.setattr(captures, "OUTLINES", 4)
    ball, room = trimesh.creation.icosphere(3, 0.5), trimesh.creation.box((8, 8, 6)).apply_translation([0, 0, 2.2])
    scene, poses, lens = ball + room, look_at_origin(np.arange(24) * 15, 30, 2.5), pinhole(50, SIZE)
    (source := tmp_path / "ball/images").mkdir(parents=True)
    turn = np.eye(4)[[0, 2, 1, 3]] * [[1], [-1], [1], [1]]  # as from COLMAP, whose Y points down
    for index, seen in enumerate(rasterizer("embree")(scene.vertices, scene.faces, poses, lens, SIZE)):
        points = np.einsum("nk,nkc->nc", seen.barycentrics, scene.triangles[seen.faces])
        mottle = (
            1 + 0.25 * np.sin(11 * points).prod(1, keepdims=True) + 0.15 * np.sin(5 * points).sum(1, keepdims=True) / 3
        )
        image = np.zeros((SIZE * SIZE, 3), np.uint8)
        image[seen.pixels] = mottle * np.where(seen.faces[:, None] < len(ball.faces), (180, 50, 30), (110, 130, 150))
        Image.fromarray(image.reshape(SIZE, SIZE, 3)).save(source / f"{index:02d}.png")
    frames = [
        {"file_path": f"images/{i:02d}.png", "transform_matrix": (turn @ pose).tolist()} for i, pose in enumerate(poses)
    ]
    meta = dict(zip(("fl_x", "fl_y", "cx", "cy"), lens.tolist(), strict=True)) | {
        "w": SIZE,
        "h": SIZE,
        "frames": frames,
    }
    (source.parent / "transforms.json").write_text(json.dumps(meta))

    main(["prepare", str(source.parent), "--out", str(tmp_path / "data"), "--size", "48", "--workers", "1"])
    stored = Dataset.open(tmp_path / "data").object("ball")
    assert (stored.poses[:, 2, 3] > 0).all()  # the cameras are above it
    for view in range(24):
        rgba = stored.rgba(view)
        solid = rgba[..., 3] > 0
        points = unproject_depth(stored.depth(view), stored.poses[view], stored.intrinsics[view])
        radii = np.linalg.norm(transformed(points, np.linalg.inv(stored.source_to_object)), axis=1)
        assert solid.mean() > 0.4 and np.mean(rgba[solid, 0] > rgba[solid, 2]) > 0.9
        assert np.median(np.abs(radii - 0.5)) < 0.06


def test_what_lies_behind_the_object_is_left_out_though_every_outline_admits_it():
    front, side = Camera.orbit(0, 0, size=32), Camera.orbit(90, 0, size=32)
    outlines = [Silhouette(np.ones((32, 32), bool), front.matrix, front.intrinsics)]
    depth = np.zeros((32, 32), np.float32)
    depth[15:17, [15, 16, 27]] = np.linalg.norm(side.matrix[:3, 3])
    wide, narrow = (
        captures._object_depth(SimpleNamespace(depth=depth, mask=depth > 0), side, np.eye(4), outlines, reach)
        for reach in (np.ones(3), np.full(3, 0.5))
    )
    assert wide[15, 27] > 0 and narrow[15, 27] == 0 and (narrow[15:17, 15:17] > 0).all()
