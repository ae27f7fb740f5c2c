"""nerfstudio's commands, on a short real run. Those that would cost seconds to start are called in process."""

import json
import sys

import numpy as np
import pytest
import trimesh
from conftest import run
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from segnerf_ns import SegNeRF
from segnerf_ns.data.batch import stored_sources
from segnerf_ns.data.dataset import Dataset
from segnerf_ns.data.ply import read_ply
from segnerf_ns.evaluation.metrics import surface_scores
from segnerf_ns.evaluation.views import source_views
from segnerf_ns.palette import part_colours


def test_a_short_run_really_learns(trained_run, tmp_path):
    result = run("ns-eval", "--load-config", trained_run, "--output-path", tmp_path / "scores.json")
    assert result.returncode == 0, result.stderr
    scores = json.loads((tmp_path / "scores.json").read_text())["results"]["views"]
    assert list(scores) == ["1", "2", "4"]
    assert scores["4"]["miou_3d"] > 45 and scores["4"]["miou_2d"] > 35
    assert scores["4"]["fscore"] > max(50, scores["1"]["fscore"])


def test_tensorboard_has_losses_scores_and_pictures(trained_run):
    tags = EventAccumulator(str(trained_run.parent)).Reload().Tags()
    assert {"Train Loss", "Validation/fscore/4 views"} <= set(tags["scalars"])
    assert tags["images"]


def test_marching_cubes_writes_named_parts_of_the_chosen_object(trained_run, chair_data, tmp_path):
    options = ["--load-config", trained_run, "--output-dir", tmp_path, "--target-num-faces", "None"]
    result = run("ns-export", "marching-cubes", *options, SEGNERF_OBJECT="00021")
    assert result.returncode == 0, result.stderr
    mesh, dataset = read_ply(tmp_path / "mesh.ply"), Dataset.open(chair_data)
    assert mesh.classes == dataset.classes and len(mesh.faces) > 1000
    stored = dataset.object("00021")
    expected = SegNeRF.load(trained_run).from_sources(stored_sources(stored, source_views(stored, 4))).mesh()
    assert surface_scores(expected.vertices, mesh.xyz[::5]).fscore > 97
    assert surface_scores(stored.points().xyz, mesh.xyz[::5]).fscore > 40

    parts = trimesh.load(tmp_path / "mesh.glb")
    assert {"chair_back_1", "chair_seat_1", "chair_base_1"} <= set(parts.graph.nodes_geometry)
    heights = {part.metadata["name"]: part.centroid[1] for part in parts.dump()}
    assert heights["chair_back_1"] > heights["chair_seat_1"] > heights["chair_base_1"]


@pytest.mark.parametrize(
    ("exporter", "options", "file"),
    [
        ("ExportPointCloud", {"num_points": 5000}, "point_cloud.ply"),
        ("ExportPoissonMesh", {"num_points": 3000}, "mesh.ply"),
        ("ExportTSDFMesh", {"resolution": 48, "downscale_factor": 6}, "mesh.ply"),
    ],
)
def test_the_other_exporters_give_part_colours(trained_run, chair_data, tmp_path, exporter, options, file):
    from nerfstudio.scripts import exporter as module

    getattr(module, exporter)(trained_run, tmp_path, **options).main()
    found = trimesh.load(tmp_path / file)
    errors = np.abs(found.visual.vertex_colors[:, None, :3].astype(int) - part_colours(5)).max(-1)
    assert np.mean(errors.min(1) <= 2) > 0.99 and len(set(errors.argmin(1))) >= 3
    assert surface_scores(Dataset.open(chair_data).object("00001").points().xyz, found.vertices).fscore > 35


def test_the_exporter_still_has_the_names_that_are_rebound():
    from nerfstudio.scripts import exporter as module

    from segnerf_ns.plugin.exporter import SEAMS

    used = {*module.ExportMarchingCubesMesh.main.__code__.co_names, *module.ExportPoissonMesh.main.__code__.co_names}
    assert set(SEAMS) <= used


def test_render_draws_the_parts(trained_run, tmp_path):
    from nerfstudio.scripts.render import SpiralRender

    options = {"output_format": "images", "seconds": 1, "frame_rate": 2, "image_format": "png"}
    SpiralRender(trained_run, tmp_path / "turn.mp4", rendered_output_names=["semantics_rgb"], **options).main()
    frames = [np.array(Image.open(path).convert("RGB")) for path in (tmp_path / "turn").iterdir()]
    assert len(frames) == 2 and 0.02 < np.mean(frames[0].min(-1) < 200) < 0.7


def test_a_missing_data_set_is_named_and_leaves_no_run(tmp_path):
    result = run("ns-train", "segnerf", "--data", tmp_path / "nothing", "--output-dir", tmp_path / "outputs")
    assert result.returncode == 1
    assert "nothing: no such folder" in result.stderr and "Traceback" not in result.stderr
    assert not (tmp_path / "outputs").exists()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("SEGNERF_OBJECT", "sofa", "no object 'sofa'"), ("SEGNERF_VIEWS", "1,99", "no view '99'")],
)
def test_an_unknown_object_or_view_is_named(trained_run, monkeypatch, name, value, message):
    from nerfstudio.utils.eval_utils import eval_setup

    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit, match=message):
        eval_setup(trained_run)


@pytest.mark.parametrize(("words", "host"), [([], "127.0.0.1"), (["--viewer.websocket-host", "0.0.0.0"], "0.0.0.0")])
def test_the_viewer_is_private_unless_a_host_is_named(monkeypatch, words, host):
    from nerfstudio.configs.base_config import ViewerConfig

    from segnerf_ns.plugin.methods import specify

    monkeypatch.setattr(sys, "argv", ["ns-viewer", *words])
    config = specify("segnerf").config
    assert config.viewer.websocket_host == "127.0.0.1"
    config.viewer = ViewerConfig()
    assert config.viewer.websocket_host == host
