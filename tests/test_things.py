"""From masks that disagree to named things. SAM and SigLIP are stood in for by a generated room's own labels."""

import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from segnerf_ns.cli.main import main
from segnerf_ns.data.consensus import find_consensus, join
from segnerf_ns.data.placement import strays
from segnerf_ns.data.scenes import open_scene
from segnerf_ns.evaluation.scenes.panoptic import named_rightly, panoptic_quality
from segnerf_ns.geometry.inpainting import inpaint
from segnerf_ns.geometry.planes import find_planes
from segnerf_ns.instances.linking import Segments
from segnerf_ns.instances.things import Anchors, Samples, divide
from segnerf_ns.segmenters import sam, siglip
from segnerf_ns.segmenters.labelling import open_vocabulary
from segnerf_ns.segmenters.labelling.everything import outline_everything

seeds = st.integers(0, 2**31)


def segments(views):
    return Segments(*np.hstack([[view.labels.clip(0).ravel(), view.instances.ravel()] for view in views]))


def spoilt(view, rng):
    """Three masks in four are split, merged with another, dropped or misnamed, and all get new ids."""
    labels, ids = view.labels.copy(), view.instances.copy()
    for thing in (things := np.unique(ids)[1:]):
        own, other = view.instances == thing, tuple(np.argwhere(view.instances == rng.choice(things))[0])
        match rng.integers(4) if rng.random() < 0.75 else None:
            case 0:
                ids[own & (np.arange(view.size[1]) > np.nonzero(own)[1].mean())] += 10
            case 1:
                labels[own], ids[own] = labels[other], ids[other]
            case 2:
                labels[own] = ids[own] = 0
            case 3:
                labels[own] = 4 + labels[own] % 3
    return view._replace(labels=labels, instances=np.append(0, 1 + rng.permutation(99))[ids])


def test_spoilt_masks_are_made_to_agree(scene, views):
    rng = np.random.default_rng(0)
    noisy = [spoilt(view, rng) for view in views]
    agreed, things, _ = find_consensus(noisy, scene.stuff)
    kept = [view._replace(labels=view.labels * (own.labels > 0)) for view, own in zip(views, agreed, strict=True)]
    assert np.mean(segments(kept).labels > 0) > 0.85
    assert panoptic_quality([(segments(noisy), segments(views))]) < 60
    assert panoptic_quality([(segments(agreed), segments(kept))]) > 95
    assert things.owners.max() == 3 + 4


def test_ids_leave_no_trace_and_a_view_without_depth_is_kept(scene, views):
    views = [views[0]._replace(depth=None), *views[1:8]]
    renumbered = [view._replace(instances=(50 - view.instances) * (view.instances > 0)) for view in views]
    first, second = (find_consensus(each, scene.stuff).views for each in (views, renumbered))
    assert first[0] is views[0] and (segments(first[1:]).ids == segments(second[1:]).ids).all()


@given(seeds)
def test_masks_that_are_right_give_back_their_things(seed):
    rng = np.random.default_rng(seed)
    things = np.repeat(np.arange(5), rng.integers(3, 9, 5))
    masks = np.array([np.where(rng.random(len(things)) < 0.8, 1 + rng.permutation(5)[things], -1) for _ in range(8)])
    assert (join(masks) == things).all()


def test_parts_that_touch_need_fewer_views():
    masks = np.repeat([[1, 1]] * 4 + [[1, 2]] * 6, 5, axis=1)
    assert join(masks).max() == 1 and join(masks, np.ones((10, 10), bool)).max() == 0


def strip_of_three():
    """Along a line: a thing, the floor, and a thing with just the same embedding."""
    kinds, points = np.repeat([0, 1, 0], 100), np.linspace(0, 3, 300)[:, None] * [1, 0, 0]
    return Samples(points, np.eye(3)[kinds + 1], np.eye(2)[kinds]), np.column_stack([np.arange(299), np.arange(1, 300)])


def test_like_things_are_told_apart_by_their_anchors():
    vertices, edges = strip_of_three()
    vertices.unit[40], vertices.chances[40] = vertices.unit[150], vertices.chances[150]  # a crumb of floor
    at = np.array([20, 50, 80, 150, 120, 150, 180, 220, 250, 280])  # the fourth has missed its thing
    anchors = Anchors(vertices.only(at), np.repeat([1, 2, 3], [4, 3, 3]), np.repeat([1, 2, 1], [4, 3, 3]))
    parts = divide(vertices, edges, anchors, np.array([False, False, True]))
    assert (parts.instances == np.repeat([1, 2, 3], 100)).all() and (parts.labels == np.repeat([1, 2, 1], 100)).all()


def test_what_is_far_from_a_thing_is_not_that_thing():
    vertices, edges = strip_of_three()
    at = np.array([20, 40, 50, 60, 80, 290])  # the last has missed it, and hit something like it
    parts = divide(vertices, edges, Anchors(vertices.only(at), np.ones(6, int), np.ones(6, int)), np.zeros(3, bool))
    assert parts.labels[:100].all() and not parts.labels[130:].any()


def test_cameras_that_have_drifted_are_found(views):
    def far(view, matched):
        return view._replace(pose=view.pose + 50 * np.eye(4, k=3), depth=view.depth * matched)

    assert np.flatnonzero(strays([*views, far(views[0], False), far(views[1], True)])).tolist() == [len(views)]


@given(seeds)
def test_planes_are_found_among_clutter(seed):
    rng = np.random.default_rng(seed)
    points = rng.uniform(-1, 1, (900, 3))
    points[:500, 2], points[500:750, 0] = -1, 1
    planes = find_planes(points, 0.005, np.zeros(3), fewest=100)
    np.testing.assert_allclose(planes, [[0, 0, 1, 1], [-1, 0, 0, 1]], atol=0.01)


def test_a_pattern_is_continued_through_a_hole():
    rows, columns = np.indices((90, 120))
    picture = np.dstack([(rows // 5 + columns // 6) % 2 / 2 + columns / 400] * 3).astype(np.float32)
    hole = np.hypot(rows - 30, columns - 40) < 15
    assert np.abs(inpaint(picture * ~hole[..., None], ~hole, hole) - picture).max() < 0.02


def test_prompts_go_where_there_is_no_mask_yet(monkeypatch):
    regions = np.zeros((256, 256), int)
    regions[:, 128:], regions[60:70, 60:70] = 1, 2  # the last lies between the points of the grid

    def ask(model, embeddings, points):
        own = regions == regions[tuple((256 * np.array(points[0][0][::-1])).astype(int))]
        return np.float32([10 * own - 5.0] * 3), np.array([0.9, 0.8, 0.1])

    monkeypatch.setattr(sam, "load", lambda advice, device: None)
    monkeypatch.setattr(sam, "embed", lambda model, image: None)
    monkeypatch.setattr(sam, "ask", ask)
    shares = outline_everything(Image.new("RGB", (80, 60))).mean((1, 2))
    np.testing.assert_allclose(sorted(shares), sorted(np.bincount(regions.ravel()) / regions.size), atol=0.001)


@pytest.fixture
def outlined(scene, views, monkeypatch):
    """SAM's stand-in gives the true masks, their halves, all things as one, and a blot. It counts its calls."""
    by_picture, calls = {view.rgb.tobytes(): view for view in views}, []
    known = ["floor", "wall", "ceiling", "chair", "table", "cabinet"]

    def outline(image):
        calls.append(view := by_picture[image.tobytes()])
        ids = 100 * view.labels + view.instances
        wholes, (rows, columns) = ids == np.unique(ids)[:, None, None], np.indices(view.size)
        halves = [mask & (rows > np.nonzero(mask)[0].mean()) for mask in wholes if view.instances[mask].any()]
        return np.array([*wholes, *halves, view.instances > 0, (rows > 64) & (columns < 8)])

    def embed_thing(sightings):
        # What stands before a thing is painted out, so its view is the one that is most alike.
        seen = [min(views, key=lambda view: (view.rgb != picture).mean()) for picture, _ in sightings]
        labels = np.concatenate([view.labels[mask] for view, (_, mask) in zip(seen, sightings, strict=True)])
        return 0.1 * np.eye(7)[known.index(scene.classes[np.bincount(labels).argmax() - 1])]

    monkeypatch.setattr(open_vocabulary, "outline_everything", outline)
    monkeypatch.setattr(siglip, "load", lambda: None)
    monkeypatch.setattr(siglip, "embed_thing", embed_thing)
    monkeypatch.setattr(siglip, "embed_texts", lambda texts: np.eye(7)[[[*known, each].index(each) for each in texts]])
    return calls


def test_the_default_labels_are_whole_named_things(room, views, outlined, tmp_path, capsys):
    root = shutil.copytree(room, tmp_path / "room")
    main(["label", str(root), "--frames", "12"])
    main(["label", str(root), "--frames", "12"])
    assert len(outlined) == 12 and "Nothing is left to do" in capsys.readouterr().out
    inferred = open_scene(root, "inferred")
    assert inferred.classes == open_scene(root).classes and inferred.stuff == {1, 2, 3}
    pairs = [pair for pair in zip(inferred.read_all(range(32), 96), views, strict=True) if pair[0].labels.any()]
    found, true = map(segments, zip(*pairs, strict=True))
    assert len(pairs) == 12 and panoptic_quality([(found, true)]) > 90 and named_rightly(found, true) == 100

    main(["label", str(root), "--frames", "12", "--classes", "cabinet", "Chair", "chair", "table"])
    assert len(outlined) == 12 and open_scene(root, "inferred").classes[3:] == ("cabinet", "chair", "table")
    for options, cause in ((["--classes", "other"], "means no class"), (["--frames", "1"], "must be from 2")):
        with pytest.raises(SystemExit, match=cause):
            main(["label", str(root), *options])
