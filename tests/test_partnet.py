"""PartNet's classes and splits, and colour from ShapeNet."""

import shutil

import numpy as np
import pytest
import trimesh
from sample_files import chair, index_of, obj_text, prepare, write, write_partnet


def counts(stored):
    """The number of instances of each label."""
    points = stored.points()
    return {label: len(set(points.instances[points.labels == label])) for label in set(points.labels)}


def write_shapenet(path, degrees):
    """The chair with a red back and the rest blue, at another scale and turned about Y."""
    matrix = trimesh.transformations.rotation_matrix(np.radians(degrees), [0, 1, 0]) @ np.diag([0.3, 0.3, 0.3, 1])
    boxes = [
        f"usemtl {name == 'back'}\n{obj_text(box.apply_transform(matrix), 8 * i)}"
        for i, (name, box) in enumerate(chair())
    ]
    write(path, "mtllib model.mtl\n" + "".join(boxes))
    write(path.with_name("model.mtl"), "newmtl True\nKd 1 0 0\nnewmtl False\nKd 0 0 1\n")


def test_labels_are_line_numbers_and_instances_follow_the_level(tmp_path):
    source = write_partnet(tmp_path / "in", {"1": "m1"})
    fine, coarse = prepare(source, tmp_path / "fine"), prepare(source, tmp_path / "coarse", "--level", 1)
    assert fine.classes == ("chair/back", "chair/base/leg")
    assert counts(fine.object("1")) == {0: 1, 1: 1, 2: 4}
    assert counts(coarse.object("1")) == {0: 1, 1: 1, 2: 1}
    stored = fine.object("1")
    assert any(((stored.labels(view) == 0) & (stored.rgba(view)[..., 3] == 255)).any() for view in range(4))


def test_no_model_is_on_both_sides_of_a_split(tmp_path):
    source = write_partnet(tmp_path / "in", {"1": "m1", "2": "m2", "3": "m1", "4": "m2", "5": "new"})
    dataset = prepare(source / "data_v0", tmp_path / "out", "--category", "chair")
    assert dataset.splits == {"train": ("1", "3", "5"), "val": (), "test": ("2",)}
    assert "another annotation of its model is in test" in index_of(dataset)["skipped"]["4"]
    assert len(prepare(source, tmp_path / "all", "--split", "test").splits["test"]) == 5


def test_broken_shapes_are_skipped_with_their_reasons(tmp_path):
    source = write_partnet(tmp_path / "in", {"1": "m1", "2": "m2", "3": "m3"})
    (source / "data_v0/2/objs/new-3.obj").unlink()
    write(source / "data_v0/3/result.json", "[{")
    skipped = index_of(prepare(source, tmp_path / "out"))["skipped"]
    assert skipped.keys() == {"2", "3"}
    assert skipped["2"].endswith("new-3.obj: no such file") and "result.json: cannot be read" in skipped["3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--category", "Sofa"], "--category Sofa: .* has only Chair"),
        (["--level", 2], "the levels of Chair are 1, 3"),
        (["--stats", "nowhere"], "git clone .*partnet_dataset"),
        (["--shapenet", "nowhere"], "nowhere: no such folder"),
        (["--first-label", 0], "--first-label does not apply"),
    ],
)
def test_wrong_options_are_explained(tmp_path, options, message):
    with pytest.raises(SystemExit, match=message):
        prepare(write_partnet(tmp_path / "in", {"1": "m1"}), tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()


def test_missing_stats_get_the_command_that_fetches_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(write_partnet(tmp_path / "in", {"1": "m1"}) / "stats")
    with pytest.raises(SystemExit, match="git clone"):
        prepare(tmp_path / "in", tmp_path / "out")


@pytest.mark.parametrize(
    ("file", "degrees"), [("models/model_normalized.obj", 180), ("model.obj", 90), ("model.obj", -90)]
)
def test_shapenet_gives_colour_and_leaves_labels_alone(tmp_path, file, degrees):
    source = write_partnet(tmp_path / "in", {"2": "m2"})
    write_shapenet(tmp_path / "shapenet/03001627/m2" / file, degrees)
    plain = prepare(source, tmp_path / "plain").object("2")
    stored = prepare(source, tmp_path / "out", "--shapenet", tmp_path / "shapenet").object("2")
    for view in range(4):
        rgba, labels = stored.rgba(view), stored.labels(view)
        assert np.array_equal(labels, plain.labels(view))
        assert np.mean(((rgba[..., 0] > rgba[..., 2]) == (labels == 1))[rgba[..., 3] > 0]) > 0.97


def test_models_that_are_absent_or_do_not_align_are_skipped(tmp_path):
    source = write_partnet(tmp_path / "in", {"1": "m1", "2": "m2", "3": "m3"})
    write_shapenet(tmp_path / "shapenet/m1/model.obj", 90)
    write_shapenet(tmp_path / "shapenet/m2/model.obj", 30)
    skipped = index_of(prepare(source, tmp_path / "out", "--shapenet", tmp_path / "shapenet"))["skipped"]
    assert skipped.keys() == {"2", "3"} and "does not align" in skipped["2"] and "has no model m3" in skipped["3"]
