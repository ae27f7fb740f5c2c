"""`ns-viewer` on a model of objects, in headless Chromium."""

import http.client
import os
import shlex

import numpy as np
import pytest
import trimesh
from browser import choose, download, drop, field, pick, press, says, screenshot, serve, visit, wait_for, where_shown
from nerfstudio.scripts.exporter import ExportMarchingCubesMesh

from segnerf_ns.palette import part_colours
from segnerf_ns.viewer.legend import Entry
from segnerf_ns.viewer.page import TEMPLATES


@pytest.fixture(scope="module")
def address(trained_run):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEGNERF_OBJECT", "00001")  # so bulky that a short run finds all its parts
        with serve("ns-viewer", "--load-config", trained_run, "--viewer.websocket-port") as address:
            yield address


@pytest.fixture(scope="module")
def page(address):
    with visit(address) as page:
        yield page


def part_masks(page):
    """Where the back, the base and the seat are drawn."""
    return where_shown(page, part_colours(5)[[2, 4, 5]])


def shows_parts(page):
    return (part_masks(page).sum((0, 1)) > 300).all()


def stands_out(pixels, mask):
    differs = np.abs(pixels - np.median(pixels[~mask], axis=0)).max(-1) > 20
    return differs[mask].mean() > 0.8 and differs[~mask].mean() < 0.2


def test_it_listens_on_this_machine_only(address):
    assert address.ip == "127.0.0.1"


def test_it_shows_parts_colour_and_depth_with_a_legend(page):
    says(page, "chair seat")
    says(page, "Step: 250")
    assert page.locator("#segnerf .parts b").inner_text() == "Parts"  # it knows one category, and has not chosen
    pictures = []
    wait_for(lambda: shows_parts(page))
    for output in ("Colour", "Depth"):
        chair, parts = part_masks(page).any(-1), screenshot(page)

        def changed(chair=chair, parts=parts):
            return np.abs(screenshot(page) - parts)[chair].mean() > 20

        choose(page, "Show", output)
        # The chair must be drawn where it was, and differ from what lies around it.
        wait_for(lambda chair=chair: changed() and stands_out(screenshot(page), chair))
        pictures.append(screenshot(page))
        choose(page, "Show", "Parts")
        wait_for(lambda: not changed())
    assert np.abs(pictures[0] - pictures[1])[chair].mean() > 20


def test_a_part_is_clicked_removed_and_exported(page, trained_run, tmp_path, monkeypatch):
    wait_for(lambda: shows_parts(page))
    back = part_masks(page)[..., 0]
    assert pick(page, back).startswith("chair_back")
    press(page, "Apply")
    wait_for(lambda: (left := part_masks(page).sum((0, 1)))[0] < 0.1 * back.sum() and left[2] > 300)

    page.get_by_role("tab", name="Export").click()
    press(page, "Generate Command")
    *settings, _ = shlex.split(
        page.get_by_text("ns-export marching-cubes").inner_text().partition(" marching-cubes")[0]
    )
    assert page.locator("[role=dialog] pre").evaluate("box => box.scrollWidth <= box.clientWidth")
    press(page, "Close")
    page.get_by_role("tab", name="Control").click()
    for setting in settings:
        monkeypatch.setenv(*setting.split("=", 1))
    assert os.environ["SEGNERF_OBJECT"] == "00001"
    ExportMarchingCubesMesh(trained_run, tmp_path / "out", resolution=128).main()
    page.get_by_text("Download", exact=True).first.click()  # opens its folder
    exported, downloaded = map(trimesh.load, (tmp_path / "out/mesh.glb", download(page, "Download", tmp_path)))
    for mesh in (exported, downloaded):
        areas = {name: part.area for name, part in mesh.geometry.items()}
        assert areas.get("chair_back_1", 0) < 0.1 * areas["chair_seat_1"]
    press(page, "Undo")
    wait_for(lambda: part_masks(page)[..., 0].sum() > 0.8 * back.sum())


def test_another_object_and_other_views_can_be_chosen(page):
    wait_for(lambda: shows_parts(page))
    before = part_masks(page)
    choose(page, "Object", "00021")
    wait_for(lambda: shows_parts(page) and (part_masks(page) != before).sum() > 0.4 * before.sum())

    views = page.locator(".mantine-TextInput-input:visible").first
    choose(page, "Source count", "1")
    wait_for(lambda: len(views.input_value().split()) == 1)
    views.fill("400")
    says(page, "it has no view '400'")
    views.fill("3 5 7")
    wait_for(lambda: field(page, "Source count").input_value() == "3")
    choose(page, "Split", "train")
    wait_for(lambda: field(page, "Object").input_value() not in ("00021", ""))
    press(page, "Undo")
    wait_for(lambda: (field(page, "Split").input_value(), views.input_value()) == ("test", "3 5 7"))
    choose(page, "Output type", "rgb")
    wait_for(lambda: field(page, "Show").input_value() == "Colour")
    choose(page, "Show", "Parts")


def test_a_dropped_photo_takes_the_objects_place(page, chair_data):
    before = part_masks(page)
    drop(
        page, {"a.png": max((chair_data / "00031/images").iterdir(), key=lambda path: path.stat().st_size).read_bytes()}
    )
    wait_for(lambda: field(page, "Object").input_value() == "(your photos)")
    wait_for(lambda: part_masks(page).sum() > 900 and (part_masks(page) != before).sum() > 0.3 * before.sum())


def test_class_names_stay_text_in_the_list():
    html = TEMPLATES.get_template("panel.html").module.parts("<b>", [Entry('"><img src=x onerror=alert(1)>', None)], ())
    assert "<img" not in html and html.count("<b>") == 1


def test_the_server_gives_no_file_beyond_the_page(address):
    (connection := http.client.HTTPConnection(*address)).request("GET", "/../../_viser.py")
    assert connection.getresponse().status == 404
