"""`ns-viewer` in headless Chromium."""

import io
import os
import shutil
import socket
import subprocess
import time

import numpy as np
import psutil
import pytest
from conftest import command
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from segnerf_ns.viewer.markdown import legend
from segnerf_ns.palette import part_colours

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SCENE = {"x": 0, "y": 60, "width": 520, "height": 640}


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return result


@pytest.fixture(scope="module")
def address(trained_run):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = psutil.Popen(
        command("ns-viewer", "--load-config", trained_run, "--viewer.websocket-port", port), stdout=subprocess.DEVNULL
    )
    try:
        yield wait_for(lambda: [link.laddr for link in server.net_connections() if link.status == "LISTEN"])[0]
    finally:
        server.kill()


@pytest.fixture(scope="module")
def page(address):
    with sync_playwright() as playwright:
        executable = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=executable, args=[*QUIET, "--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 860, "height": 700})
        page.route(lambda url: "127.0.0.1" not in url, lambda route: route.abort())  # nerfstudio's logo
        page.goto(f"http://127.0.0.1:{address.port}")
        yield page
        browser.close()


def part_masks(page):
    """Where the back, the base and the seat are drawn."""
    pixels = np.array(Image.open(io.BytesIO(page.screenshot(clip=SCENE))).convert("RGB")) + 1.0
    hues, wanted = (rgb / rgb.max(-1, keepdims=True) for rgb in (pixels, part_colours(5)[[2, 4, 5]]))
    return np.abs(hues[:, :, None] - wanted).max(-1) < 0.07


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def shows_parts(page):
    return (part_masks(page).sum((0, 1)) > 300).all()


def test_it_listens_on_this_machine_only(address):
    assert address.ip == "127.0.0.1"


def test_it_shows_parts_colour_and_depth_with_a_legend(page):
    expect(page.get_by_text("chair_seat")).to_be_visible(timeout=60_000)
    for output in ("Colour", "Depth"):
        wait_for(lambda: shows_parts(page))
        choose(page, "Show", output)
        wait_for(lambda: not shows_parts(page))
        choose(page, "Show", "Parts")


def test_another_object_and_other_views_can_be_chosen(page):
    wait_for(lambda: shows_parts(page))
    before = part_masks(page)
    choose(page, "Object", "00021")
    wait_for(lambda: shows_parts(page) and (part_masks(page) != before).sum() > 0.4 * before.sum())

    views = page.locator(".mantine-TextInput-input:visible").first
    choose(page, "Source count", "1")
    wait_for(lambda: len(views.input_value().split()) == 1)
    views.fill("400")
    expect(page.get_by_text("it has no view '400'")).to_be_visible(timeout=30_000)


def test_class_names_stay_text_in_the_legend():
    text = legend(["<img src=x onerror=alert(1)>", "{fetch(1)}"])
    assert "<img" not in text and "{fetch" not in text and "onerror" in text
