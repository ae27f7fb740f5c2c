"""The data set on disk, and long jobs: workers, resuming and other people's files."""

import json
import subprocess
import sys
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from sample_files import CLASSES, contents, index_of, prepare, write, write_chairs
from scipy.spatial import KDTree

from segnerf_ns.data import writer
from segnerf_ns.data.dataset import Dataset
from segnerf_ns.data.images import read_png, write_png
from segnerf_ns.data.ply import read_ply, write_ply
from segnerf_ns.errors import InputError
from segnerf_ns.geometry.viewpoints import pixel_directions

quick = settings(derandomize=True, max_examples=25, deadline=None)


@pytest.fixture
def source(tmp_path):
    return write_chairs(tmp_path / "in", "abcd")


def test_depth_labels_and_points_describe_one_surface(source, tmp_path):
    dataset = prepare(source, tmp_path / "out", "--train-views", 3, "--size", 48)
    assert {len(dataset.object(name).poses) for name in dataset.splits["train"]} == {3}
    stored = dataset.object(dataset.splits["test"][0])
    points = stored.points()
    assert len(stored.poses) == 4 and len(points.xyz) == 10_000 and points.classes == CLASSES
    for view, pose in enumerate(stored.poses):
        depth, solid = stored.depth(view), stored.rgba(view)[..., 3] > 0
        assert np.array_equal(depth > 0, solid) and np.array_equal(stored.instances(view) > 0, solid)
        local = (pixel_directions(stored.intrinsics[view], stored.size) * depth[..., None])[solid]
        distance, nearest = KDTree(points.xyz).query(local @ pose[:3, :3].T + pose[:3, 3])
        assert distance.max() < 0.04
        assert np.mean(points.labels[nearest] == stored.labels(view)[solid]) > 0.95


def test_an_object_opens_in_stock_nerfstudio(source, tmp_path):
    from nerfstudio.data.dataparsers.nerfstudio_dataparser import NerfstudioDataParserConfig
    from nerfstudio.data.datasets.depth_dataset import DepthDataset

    stored = prepare(source, tmp_path / "out").object("a")
    unmoved = {"orientation_method": "none", "center_method": "none", "auto_scale_poses": False}
    outputs = NerfstudioDataParserConfig(data=stored.folder, **unmoved).setup().get_dataparser_outputs()
    rays = outputs.cameras.generate_rays(1)
    ours = pixel_directions(stored.intrinsics[1], stored.size) @ stored.poses[1, :3, :3].T
    assert np.allclose(rays.directions * rays.metadata["directions_norm"], ours, atol=1e-4)
    assert np.allclose(DepthDataset(outputs).get_data(1)["depth_image"][..., 0], stored.depth(1), atol=1e-5)


def test_files_are_the_same_on_one_core_two_cores_and_dask(source, tmp_path):
    distributed = pytest.importorskip("distributed")
    expected = contents(prepare(source, tmp_path / "one").root)
    assert contents(prepare(source, tmp_path / "two", "--workers", 2).root) == expected
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        assert contents(prepare(source, tmp_path / "dask", "--dask", cluster.scheduler_address).root) == expected


def test_a_killed_run_resumes(tmp_path):
    source, out = write_chairs(tmp_path / "in", "abcdefgh"), tmp_path / "out"
    options = ["--views", "100", "--size", "16", "--workers", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "segnerf_ns.cli.main", "prepare", source, "--out", out, *options]
    ) as run:
        while run.poll() is None and not (out / "a").exists():
            time.sleep(0.002)
        run.kill()
    with pytest.raises(InputError, match="unfinished"):
        Dataset.open(out)
    written = (out / "a/transforms.json").stat().st_mtime_ns
    assert contents(prepare(source, out, *options).root) == contents(prepare(source, tmp_path / "whole", *options).root)
    assert (out / "a/transforms.json").stat().st_mtime_ns == written


def test_a_second_run_renews_edited_shapes_and_retries_skipped_ones(source, tmp_path):
    write(source / "a.seg", "1")
    assert index_of(prepare(source, tmp_path / "out"))["skipped"].keys() == {"a"}
    for name in "ab":
        write(source / f"{name}.seg", "2\n" * 72)
    dataset = prepare(source, tmp_path / "out")
    assert not index_of(dataset)["skipped"]
    assert [set(dataset.object(name).points().labels) for name in "abc"] == [{2}, {2}, {1, 2, 3}]


def test_other_data_is_never_overwritten(source, tmp_path):
    out = prepare(source, tmp_path / "out").root
    write(write_chairs(source, "e").parent / "out/e/notes.txt", "mine")
    before = contents(tmp_path)
    for arguments, message in [
        ((source, out, "--size", 16), "size was 32 and is now 16"),
        ((source, out, "--split", "val"), "split was None and is now val"),
        ((source, out), "e: is damaged or was not written by this command"),
        ((source, source), "holds other files"),
        ((source, source / "a.obj"), "is a file"),
    ]:
        with pytest.raises(SystemExit, match=message):
            prepare(*arguments)
    assert contents(tmp_path) == before


def test_disk_is_checked_beforehand(source, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(writer, "free_bytes", lambda _: 1000)
    with pytest.raises(SystemExit, match="not enough disk"):
        prepare(source, tmp_path / "out")
    assert "16 views: about 1.3 MB of disk" in capsys.readouterr().out and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "option", [("--views", 0), ("--size", 10**6), ("--fov", "nan"), ("--workers", 0), ("--seed", -1)]
)
def test_numbers_out_of_range_are_refused(source, tmp_path, option):
    with pytest.raises(SystemExit, match=f"{option[0]} .*must be"):
        prepare(source, tmp_path / "out", *option)


def test_missing_and_empty_folders_are_explained(tmp_path):
    for folder, cause in ((tmp_path / "absent", "no such folder"), (tmp_path, "has no")):
        with pytest.raises(SystemExit, match=cause):
            prepare(folder, tmp_path / "out")
        with pytest.raises(InputError, match=f"{cause}.*segnerf prepare"):
            Dataset.open(folder)


def test_newer_and_damaged_data_sets_are_refused(source, tmp_path):
    dataset = prepare(source, tmp_path / "out")
    image = dataset.root / "a/images/0000.png"
    image.write_bytes(image.read_bytes()[:100])
    with pytest.raises(InputError, match=r"0000\.png: .*damaged"):
        dataset.object("a").rgba(0)
    write(dataset.root / "dataset.json", json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="format version 2 is newer"):
        Dataset.open(dataset.root)


def test_help_and_prepare_load_nothing_heavy():
    code = (
        "import sys; from segnerf_ns.cli.main import main; main(['--help']); assert 'numpy' not in sys.modules;"
        "from segnerf_ns.cli import pack, predict, prepare, run; assert 'torch' not in sys.modules"
    )
    assert "prepare" in subprocess.check_output([sys.executable, "-c", code], text=True)


@quick
@given(arrays(np.uint8, (5, 3, 4)) | arrays(np.uint16, (2, 7)) | arrays(int, (4, 1), elements=st.integers(0, 999)))
def test_any_decoder_reads_our_pngs_back(tmp_path_factory, image):
    path = tmp_path_factory.getbasetemp() / "any.png"
    write_png(path, image)
    with Image.open(path) as opened:
        assert np.array_equal(opened, image) and np.array_equal(read_png(str(path)), image)


@quick
@given(st.lists(st.text(min_size=1, max_size=6), min_size=2, max_size=4))
def test_a_ply_keeps_its_labels_faces_and_any_class_names(tmp_path_factory, classes):
    path = tmp_path_factory.getbasetemp() / "any.ply"
    write_ply(path, np.eye(3), np.arange(3), classes, instances=np.array([7, 8, 900]), faces=np.array([[2, 0, 1]]))
    read = read_ply(path)
    assert read.classes == tuple(classes) and read.faces.tolist() == [[2, 0, 1]] and np.array_equal(read.xyz, np.eye(3))
    assert read.labels.tolist() == [0, 1, 2] and read.instances.tolist() == [7, 8, 900]
