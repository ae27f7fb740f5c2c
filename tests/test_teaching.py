"""From clicks and a few labels to a data set that trains, on generated tables whose true labels are known."""

import dataclasses
import json
import shutil

import numpy as np
import pytest
import trimesh
from browser import press, says, serve, visit, wait_for, where_shown
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from segnerf_ns import InputError
from segnerf_ns.cli.main import main
from segnerf_ns.data.dataset import Dataset
from segnerf_ns.data.episodes import EpisodeConfig, Episodes
from segnerf_ns.data.model_labels import check_current, open_for_training
from segnerf_ns.geometry.viewpoints import to_pixels
from segnerf_ns.palette import part_colours
from segnerf_ns.shapes.axes import facing_front
from segnerf_ns.teaching.annotation import Annotation
from segnerf_ns.teaching.clouds import SurfaceCloud
from segnerf_ns.teaching.marks import known_labels, read_marks

OPTIONS = ["--views", 12, "--size", 64, "--up", "+Z", "--front", "-Y", "--split", "train", "--workers", 1]


def stool(width, height):
    """A round top on a post."""
    top, post = trimesh.creation.cylinder(width, 0.16, 16), trimesh.creation.cylinder(0.15, height, 16)
    return top.apply_translation([0, 0, height / 2]), post


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    source = tmp_path_factory.mktemp("stools")
    for name, size in {"a": (0.6, 1.2), "b": (0.8, 1.0), "c": (0.5, 1.5)}.items():
        trimesh.util.concatenate(stool(*size)).export(source / f"{name}.ply")
    main(["prepare", str(source), "--out", str(out := source.with_name("stool-data")), *map(str, OPTIONS)])
    return out


@pytest.fixture
def data(unlabelled, tmp_path):
    return shutil.copytree(unlabelled, tmp_path / "data")


def top_and_post(points):
    """Masks of the points that are clearly on each."""
    below_top = points[:, 2].max() - points[:, 2]
    return below_top < 0.12, below_top > 0.3


def click_both(annotation):
    for x, y in ((0.3, 0), (-0.2, 0.25), (-0.2, -0.25)):
        annotation.click_surface("Top" if y > 0 else "top", np.array([x, y, 3]), np.array([0, 0, -1]))
    for z in (-0.5, -0.1, 0.25):
        annotation.click_surface("post", np.array([3, 0, z]), np.array([-1, 0, 0]))


def test_a_click_on_a_plate_reaches_its_underside(data):
    click_both(annotation := Annotation(Dataset.open(data)))
    cloud, classes = annotation.cloud, annotation.classes
    labels = known_labels(cloud, read_marks(annotation.dataset, "a"), classes)
    under = (cloud.normals[:, 2] < -0.9) & (cloud.points[:, 2] > 0.3)
    assert under.sum() > 500 and np.mean(labels[under] == classes.index("top") + 1) > 0.5
    assert not (labels[top_and_post(cloud.points)[1]] == classes.index("top") + 1).any()


def test_clicks_on_one_object_label_the_others_for_training_and_for_no_score(data):
    before = {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}
    click_both(Annotation(Dataset.open(data)))
    with pytest.raises(InputError, match="run `segnerf spread`"):
        check_current(open_for_training(data))
    main(["spread", str(data)])
    check_current(taught := open_for_training(data))

    assert taught.classes == ("post", "top") and all(path.read_bytes() == content for path, content in before.items())
    for name in "abc":
        points = taught.for_training(name).points()
        top, post = top_and_post(points.xyz)
        assert np.mean(points.labels[top] == 2) > 0.9 and np.mean(points.labels[post] == 1) > 0.9
        assert taught.object(name).labels(0) is None and taught.object(name).points().labels is None
    example = Episodes(taught, EpisodeConfig(), dense_points=500)[0]
    assert set(example.views.labels.unique().tolist()) == {0, 1, 2}

    again = Annotation(Dataset.open(data))
    doubts = json.loads((data / "model-labelled/labels.json").read_text())["doubt"]
    assert again.name == max(doubts, key=doubts.get)
    again.click_surface("post", np.array([3, 0, 0]), np.array([-1, 0, 0]))
    with pytest.raises(InputError, match="newer than its labels"):
        check_current(open_for_training(data))


def test_a_click_in_one_view_shows_in_the_others_and_is_saved_and_undone(data):
    annotation = Annotation(dataset := Dataset.open(data))
    stored = annotation.cloud.stored
    annotation.view = int(np.abs(stored.poses[:, 2, 2]).argmin())
    ((x, y),), _ = to_pixels(
        np.array([[0, 0, -0.3]]), stored.poses[annotation.view], stored.intrinsics[annotation.view]
    )
    with pytest.raises(InputError, match="First type the part's name"):
        annotation.click_image(" ", x / 64, y / 64)
    annotation.click_image("post", x / 64, y / 64)
    (own, _), (top, post) = Annotation(dataset).labels(), top_and_post(annotation.cloud.points)
    assert np.mean(own[post] == 1) > 0.4 and np.mean(own[top] == 1) < 0.1
    annotation.undo()
    assert read_marks(dataset, "a") == []
    annotation.redo()
    assert [mark.part for mark in read_marks(dataset, "a")] == ["post"]


def test_a_short_name_means_the_class_that_the_data_has(data):
    classes = ("stool/seat", "bench/seat", "stool/base/centre_post")
    annotation = Annotation(dataclasses.replace(Dataset.open(data), classes=classes))
    with pytest.raises(InputError, match="may be stool/seat or bench/seat"):
        annotation.click_surface("seat", np.array([0, 0, 3]), np.array([0, 0, -1]))
    annotation.click_surface("Centre post", np.array([3, 0, 0]), np.array([-1, 0, 0]))
    annotation.click_surface("knob", np.array([0, 0, 3]), np.array([0, 0, -1]))
    assert [mark.part for mark in read_marks(annotation.dataset, "a")] == ["stool/base/centre_post", "knob"]


def test_without_depth_the_surface_is_the_visual_hull(data):
    with_depth = SurfaceCloud(Dataset.open(data).object("a"))
    meta = json.loads((path := data / "a/transforms.json").read_text())
    path.write_text(json.dumps(meta | {"layers": ["images"]}))
    assert np.median(with_depth.tree.query(SurfaceCloud(Dataset.open(data).object("a")).points)[0]) < 0.07


@pytest.mark.parametrize(
    "content", ["{", '{"format_version": 2, "marks": []}', '{"format_version": 1, "marks": [{"part": 1}]}']
)
def test_a_damaged_file_of_clicks_is_named(data, content):
    (data / "annotations").mkdir()
    (data / "annotations/b.json").write_text(content)
    with pytest.raises(SystemExit, match=r"b\.json: "):
        main(["spread", str(data)])


def test_spreading_needs_a_label(data):
    with pytest.raises(SystemExit, match="no training object has labels"):
        main(["spread", str(data)])


@settings(max_examples=6)
@given(st.integers(0, 359))
def test_a_chair_is_turned_to_face_the_front(degrees):
    rng = np.random.default_rng(0)
    seat, back = (
        rng.uniform((-0.5, -0.5, -0.4), (0.5, 0.5, -0.3), (600, 3)),
        rng.uniform((-0.5, 0.4, -0.3), (0.5, 0.5, 0.6), (600, 3)),
    )
    turn = Rotation.from_euler("z", degrees, degrees=True).as_matrix()
    assert (facing_front(np.vstack([seat, back]) @ turn.T, np.array([0, -1, 0])) @ turn)[1, 1] > 0.99
    from_behind = facing_front(np.vstack([seat, back]) @ turn.T, turn @ [0, 1, 0], may_reverse=False)
    assert (from_behind @ turn)[1, 1] < -0.99


def test_the_page_saves_a_click_and_shows_it(data):
    with serve("segnerf", "annotate", data, "--port") as address, visit(address) as page:
        says(page, "Open a view to click in it")
        page.locator(".mantine-TextInput-input:visible").first.fill("<b>post")
        page.wait_for_timeout(1500)  # for the camera to arrive
        page.mouse.click(480, 420)
        says(page, "<b>post")
        wait_for(lambda: where_shown(page, part_colours(1)[1:], 0.25).sum() > 500)
        assert len(read_marks(Dataset.open(data), "a")) == 1
        press(page, "Undo")
        wait_for(lambda: not (data / "annotations/a.json").exists())
