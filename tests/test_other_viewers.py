"""`segnerf view`, and `ns-viewer` on a scene, in headless Chromium."""

import io

import numpy as np
import trimesh
from browser import choose, download, drop, pick, press, says, serve, visit, wait_for, where_shown
from conftest import synth_chairs
from PIL import Image

from segnerf_ns import SegNeRF, load_scene
from segnerf_ns.palette import part_colours


def test_a_photo_is_uploaded_edited_and_downloaded(tmp_path_factory, tmp_path):
    rgba = synth_chairs(tmp_path_factory, "--count 3 --seed 77 --views 16 --split test").object("00002").rgba(12)
    Image.fromarray(rgba).save(photo := io.BytesIO(), "png")
    shape = SegNeRF.load().reconstruct([rgba])
    with serve("segnerf", "view", "--port") as address, visit(address) as page:
        assert address.ip == "127.0.0.1"
        says(page, "Or drop one on the page")
        drop(page, b"not a picture", "{notes}<b>.jpg")
        says(page, "{notes}<b>.jpg: cannot be read")

        page.locator("input[type=file]").first.set_input_files(
            {"name": "chair.png", "mimeType": "image/png", "buffer": photo.getvalue()}
        )

        def drawn():
            return ~where_shown(page, [(255, 255, 255)])[..., 0] & (np.arange(640) > 60)[:, None]

        wait_for(lambda: drawn().sum() > 5000)
        name = pick(page, drawn())
        choose(page, "Action", "Isolate")
        press(page, "Apply")
        says(page, "Nothing is selected")
        parts = trimesh.load(download(page, "GLB", tmp_path)).geometry
        expected = shape.edited(download(page, "edits", tmp_path)).parts()
    assert name in parts and set(parts) == set(expected) < set(shape.parts())
    np.testing.assert_allclose(parts[name].bounds, expected[name].bounds, atol=1e-3)


def test_a_thing_in_a_scene_is_clicked_and_removed(scene_run, tmp_path):
    shape = load_scene(scene_run)
    chair = part_colours(len(shape.classes))[[shape.classes.index("chair") + 1]]
    with serve("ns-viewer", "--load-config", scene_run, "--viewer.websocket-port") as address, visit(address) as page:
        choose(page, "Show", "Parts")
        wait_for(lambda: where_shown(page, chair).sum() > 2000)
        before = where_shown(page, chair)[..., 0]
        name = pick(page, before)
        press(page, "Apply")
        says(page, "Nothing is selected")
        wait_for(lambda: where_shown(page, chair).sum() < 0.7 * before.sum())
        left = shape.edited(download(page, "edits", tmp_path)).parts()
    assert name.startswith("chair_") and len(left.get(name, trimesh.Trimesh()).faces) < 0.2 * len(
        shape.parts()[name].faces
    )
