"""`segnerf synth`, through the real command."""

import json

import pytest

from segnerf_ns.cli.main import main


def synth(out, *options, category="chair"):
    main(["synth", category, "--out", str(out), "--size", "24", "--views", "2", "--workers", "1", *options])
    return json.loads((out / "dataset.json").read_text())


def transforms(out, name):
    return json.loads((out / name / "transforms.json").read_text())


def test_splits_views_and_lenses(tmp_path):
    index = synth(tmp_path, "--count", "10", "--train-views", "3", "--level", "1")
    assert {split: len(names) for split, names in index["splits"].items()} == {"train": 8, "val": 1, "test": 1}
    assert index["classes"][1] == "chair/chair_back"
    for split, views in (("train", 3), ("test", 2)):
        assert len(transforms(tmp_path, index["splits"][split][0])["frames"]) == views
    assert len({transforms(tmp_path, name)["fl_x"] for name in index["splits"]["train"]}) == 8


@pytest.mark.parametrize("category", ["chair", "table", "cabinet"])
def test_a_shape_depends_on_the_seed_and_not_on_the_count(tmp_path, category):
    def picture(folder, *options):
        synth(tmp_path / folder, *options, category=category)
        return (tmp_path / folder / "00001" / "images").iterdir()

    few, more, other = (
        sorted(path.read_bytes() for path in picture(folder, "--count", count, "--seed", seed))
        for folder, count, seed in (("few", "2", "0"), ("more", "3", "0"), ("other", "2", "1"))
    )
    assert few == more != other


def test_a_higher_count_adds_to_a_data_set(tmp_path):
    synth(tmp_path, "--count", "1", "--split", "test")
    written = (tmp_path / "00000" / "points.ply").stat().st_mtime_ns
    assert synth(tmp_path, "--count", "2", "--split", "test")["splits"]["test"] == ["00000", "00001"]
    assert (tmp_path / "00000" / "points.ply").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    "options", [("--count", "0"), ("--count", "2000000"), ("--fov-range", "60", "30"), ("--seed", "-1")]
)
def test_bad_options_are_named_and_write_nothing(tmp_path, options):
    with pytest.raises(SystemExit, match=options[0]):
        synth(tmp_path / "out", *options)
    assert not (tmp_path / "out").exists()
