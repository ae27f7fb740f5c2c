import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from filelock import FileLock
from hypothesis import settings

from segnerf_ns.cli.main import main
from segnerf_ns.data.cache import stream
from segnerf_ns.data.dataset import Dataset
from segnerf_ns.data.scenes import open_scene

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30)
settings.load_profile("seeded")

SMALL_NETWORK = [
    *("--pipeline.model.pretrained", "False"),
    *("--pipeline.model.network.image-size", "48"),
    *("--pipeline.datamanager.episodes.objects", "4"),
    *("--pipeline.datamanager.episodes.source-counts", "1", "2", "4"),
]


def command(name, *arguments):
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


def run(name, *arguments, **environment):
    """Run one of the real commands."""
    return subprocess.run(command(name, *arguments), env=os.environ | environment, capture_output=True, text=True)


def batch_at(episodes, step=0):
    return next(stream(episodes, torch.device("cpu"), step))


def synth_chairs(tmp_path_factory, options):
    out = tmp_path_factory.mktemp("data") / "chairs"
    main(["synth", "chair", "--out", str(out), *options.split()])
    return Dataset.open(out)


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Runs a command that writes a folder, unless another of pytest's workers has done so."""
    root = tmp_path_factory.getbasetemp()
    root = root if worker_id == "master" else root.parent

    def make(name, *words):
        with FileLock(root / f"{name}.lock"):
            if not (root / f"{name}.done").exists():
                result = run(*words, root / name)
                assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
                (root / f"{name}.done").touch()
        return root / name

    return make


@pytest.fixture(scope="session")
def chair_data(made_once):
    options = "--count 60 --level 1 --views 16 --size 64 --out"
    return made_once("chairs", "segnerf", "synth", "chair", *options.split())


@pytest.fixture(scope="session")
def trained_run(chair_data, made_once):
    """The config.yml of a short run of the real `ns-train`."""
    options = ["--data", chair_data, "--timestamp", "run", "--max-num-iterations", 250, "--output-dir"]
    return made_once("objects", "ns-train", "segnerf", *SMALL_NETWORK, *options) / "chairs/segnerf/run/config.yml"


SMALL_FIELD = {"density_cells": 64, "colour_cells": 128, "table_size": 15, "rays": 1024, "samples": 12}


@pytest.fixture(scope="session")
def room(made_once):
    return made_once("room", "segnerf", "synth", "scene", "--views", 32, "--size", 96, "--count", 4, "--out")


@pytest.fixture(scope="module")
def scene(room):
    return open_scene(room)


@pytest.fixture(scope="module")
def views(scene):
    return scene.read_all(range(len(scene.frames)), 96)


@pytest.fixture(scope="session")
def scene_run(room, made_once):
    options = ["--data", room, "--timestamp", "run", "--max-num-iterations", 500, "--output-dir"]
    small = [f"--pipeline.model.network.{name.replace('_', '-')}={value}" for name, value in SMALL_FIELD.items()]
    return made_once("scenes", "ns-train", "pcff", *small, *options) / "room/pcff/run/config.yml"


def pytest_collection_modifyitems(items):
    """One worker trains the shared model first, while the other has tests that do not wait for it."""
    waiting = {item.path for item in items if "trained_run" in item.fixturenames}
    browsing = {item.path for item in items if "viewer" in item.path.name}
    items.sort(key=lambda item: (item.path.name != "test_viewer.py", item.path in waiting, item.path not in browsing))
