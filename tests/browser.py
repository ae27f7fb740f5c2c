"""The real viewers, in headless Chromium."""

import base64
import io
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import numpy as np
import psutil
from conftest import command
from PIL import Image
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SCENE = {"x": 245, "y": 10, "width": 700, "height": 650}
# viser draws without pause, which in software takes a core from the command under test.
FEW_FRAMES = """
window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 250);
window.cancelAnimationFrame = timer => clearTimeout(timer);
"""
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, content] of files)
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), letter => letter.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return result


@contextmanager
def serve(*words, port=0):
    """Yields the address of a command whose last word is the option for its port."""
    with socket.create_server(("127.0.0.1", port)) as free:
        port = free.getsockname()[1]
    server = psutil.Popen(command(*words, port), stdout=subprocess.DEVNULL)
    try:
        yield wait_for(lambda: [link.laddr for link in server.net_connections() if link.status == "LISTEN"])[0]
    finally:
        server.kill()
        server.wait()


@contextmanager
def visit(address):
    with sync_playwright() as playwright:
        executable = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=executable, args=[*QUIET, "--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(60_000)
        page.add_init_script(FEW_FRAMES)
        foreign = []
        page.route(lambda url: "127.0.0.1" not in url, lambda route: (foreign.append(route.request.url), route.abort()))
        page.goto(f"http://127.0.0.1:{address.port}")
        yield page
        browser.close()
        assert foreign == []  # no page asks another host for anything


def screenshot(page):
    return np.array(Image.open(io.BytesIO(page.screenshot(clip=SCENE))).convert("RGB"), float)


def where_shown(page, colours, tolerance=0.07):
    """A mask for each colour, however brightly it is lit."""
    pixels = screenshot(page) + 1
    hues, wanted = (rgb / rgb.max(-1, keepdims=True) for rgb in (pixels, np.asarray(colours)))
    return np.abs(hues[:, :, None] - wanted).max(-1) < tolerance


def says(page, text):
    expect(page.get_by_text(text).first).to_be_visible(timeout=60_000)


def press(page, label):
    page.get_by_role("button", name=label, exact=True).first.click()


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    page.get_by_role("option", name=option, exact=True).click()


def pick(page, mask):
    """Click deep inside a mask from `where_shown`, and return the name of what is then selected."""
    from scipy.ndimage import distance_transform_edt

    y, x = np.unravel_index(distance_transform_edt(mask).argmax(), mask.shape)
    page.mouse.click(SCENE["x"] + int(x), SCENE["y"] + int(y))
    chosen = page.locator("#segnerf [aria-pressed=true]").last
    return chosen.get_attribute("data-part")


def download(page, label, folder):
    with page.expect_download() as started:
        press(page, label)
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def drop(page, files):
    page.evaluate(DROP, [[name, base64.b64encode(content).decode()] for name, content in files.items()])


def listed(page):
    """The names in the list of parts."""
    return set(page.locator("#segnerf [data-part]").evaluate_all("all => all.map(each => each.dataset.part)"))


def field(page, label):
    return page.get_by_label(label, exact=True).first
