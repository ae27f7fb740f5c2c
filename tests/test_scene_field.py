"""The parts of a scene's field, and of its scores, against brute force."""

import dataclasses

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from torchmetrics.functional.detection import panoptic_quality as reference_quality

from segnerf_ns.data.placement import place, with_stereo_depth
from segnerf_ns.data.training_images import depth_views, gather_images
from segnerf_ns.evaluation.scenes.panoptic import panoptic_quality
from segnerf_ns.fields.presets import scene_preset
from segnerf_ns.fields.scene.config import SceneConfig
from segnerf_ns.fields.scene.contraction import Contraction, cube_grid
from segnerf_ns.fields.scene.hash_grid import HashGrid
from segnerf_ns.fields.scene.ray_sampling import TILES, paired_rays, sample_rays
from segnerf_ns.fields.scene.supervision import distortion_loss
from segnerf_ns.fields.scene.tracing import trace
from segnerf_ns.fields.training import TrainingStep
from segnerf_ns.geometry.projection import Rays, lift
from segnerf_ns.instances.linking import Segments, link_ids

seeds = st.integers(0, 2**31)
TINY = SceneConfig(density_cells=16, colour_cells=32, table_size=12, rays=256, samples=6)


def shuffled(views):
    rng = np.random.default_rng(1)
    return [view._replace(instances=np.append(0, 1 + rng.permutation(99))[view.instances]) for view in views]


def train(scene, views, config, steps):
    torch.manual_seed(0)
    placement, training = place(views, scene.up), scene_preset("cpu").training
    images, network = gather_images(views, placement.to_scene), config.build(len(scene.classes))
    network.start(placement, images, scene.stuff)
    training = dataclasses.replace(training, lr=1e-3) if config.backbone == "mlp" else training
    step = TrainingStep(network, training.make_optimizer(network.parameters()), training)
    return network, [step(images, number / steps) for number in range(steps)]


@given(seeds)
def test_levels_interpolate_as_torch_does(seed):
    torch.manual_seed(seed)
    levels, points = HashGrid([2, 8], 3), 2 * torch.rand(50, 3) - 1
    levels.table.data.normal_()
    expected = F.grid_sample(levels.total()[None], points.flip(-1).view(1, 1, 1, -1, 3), align_corners=True)
    torch.testing.assert_close(levels(points).sum(1), expected.view(3, -1), atol=1e-4, rtol=0)


def test_a_hashed_level_is_continuous():
    levels = HashGrid([50], 1, most_entries=256)
    levels.table.data.uniform_()
    line = torch.linspace(-1, 1, 5001)[:, None] * torch.tensor([1, 0.7, -0.4])
    assert levels(line).flatten().diff().abs().max() < 0.03 < levels(line).std()


@given(seeds, st.floats(0.1, 8))
def test_all_of_space_fits_in_the_cube_and_comes_back(seed, reach):
    torch.manual_seed(seed)
    contraction, points = Contraction(0.3 + 0.7 * torch.rand(3)), reach * (2 * torch.rand(40, 3) - 1)
    assert contraction.contract(1e9 * points).abs().max() <= 1
    torch.testing.assert_close(contraction.uncontract(contraction.contract(points)), points, rtol=1e-3, atol=1e-5)


@given(seeds)
def test_rays_stop_at_a_wall(seed):
    torch.manual_seed(seed)
    contraction = Contraction(torch.ones(3))
    wall = cube_grid((200 * (torch.linspace(-1, 1, 65) - 0.425)).clamp(-12, 30).expand(65, 65, 65).contiguous())
    rays = Rays(0.1 * torch.randn(20, 3), F.normalize(0.2 * torch.randn(20, 3) + torch.tensor([0, 0, 1.0]), dim=-1))
    found = trace(contraction, rays, wall, wall.sample, 16, jitter=False)
    np.testing.assert_allclose(rays.at(contraction.distances(rays, found.middle()))[:, 0, 2], 0.5, atol=0.03)
    assert found.weights.sum(-1).min() > 0.99

    middles, weights = (found.edges[:, 1:] + found.edges[:, :-1]) / 2, found.weights
    pairs = weights[:, None] * weights[..., None] * (middles[:, None] - middles[..., None]).abs()
    expected = pairs.sum((1, 2)) + (weights**2 * found.edges.diff()).sum(1) / 3
    assert float(distortion_loss(found)) == pytest.approx(float(expected.mean()), abs=1e-6)


def test_stereo_finds_the_true_depth(views):
    found, true = (np.stack([view.depth for view in each]) for each in (with_stereo_depth(views), views))
    assert np.mean(found > 0) > 0.25 and np.median(np.abs(found / true - 1)[found > 0]) < 0.03


def test_rays_come_in_pairs_and_go_where_labels_are_difficult(views):
    images, difficulty = gather_images(views, np.eye(4)), torch.zeros(len(views), TILES**2)
    difficulty[:, 5] = 1000
    torch.manual_seed(0)
    drawn = sample_rays(images, 2048, difficulty)
    paired = drawn.instances[:, : paired_rays(128)]
    assert torch.equal(paired[:, ::2], paired[:, 1::2]) and len(paired.unique()) > 3
    assert (drawn.tile % TILES**2 == 5).float().mean() > 0.08
    surfaces = torch.cat([lift(*view) for view in depth_views(images)])
    hits = drawn.rays.at(drawn.distance[..., None]).view(-1, 3)[::50]
    assert torch.cdist(hits, surfaces, compute_mode="donot_use_mm_for_euclid_dist").amin(1).max() < 1e-4


def test_training_ignores_how_each_view_numbers_its_instances(scene, views):
    (plain, _), (other, _) = (train(scene, each, TINY, 3) for each in (views, shuffled(views)))
    torch.testing.assert_close(plain.state_dict(), other.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    "changes",
    [
        {"backbone": "mlp"},
        {"instance_loss": "triplet", "labels_before_colour": False, "regional_refinement": False},
    ],
)
def test_the_papers_network_and_the_ablations_learn(scene, views, changes):
    _, losses = train(scene, views, dataclasses.replace(TINY, **changes), 40)
    for name in ("colour", "labels"):
        assert np.mean([step[name] for step in losses[-5:]]) < 0.9 * losses[0][name]


@given(seeds)
def test_panoptic_quality_is_that_of_torchmetrics(seed):
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.column_stack([rng.integers(0, 4, 12), rng.integers(1, 3, 12)]), 10, axis=0)
    noise = np.column_stack([rng.integers(1, 4, 120), rng.integers(1, 3, 120)])
    predicted = np.where(rng.random((120, 1)) < 0.25, noise, truth)
    for side in (truth, predicted):
        side[side[:, 0] == 3, 1] = 0
    known = [torch.tensor(side[truth[:, 0] > 0])[None] for side in (predicted, truth)]
    expected = 100 * float(reference_quality(*known, things={1, 2}, stuffs={3}))
    assert panoptic_quality([(Segments(*predicted.T), Segments(*truth.T))]) == pytest.approx(expected, abs=1e-3)


def test_true_ids_are_linked_only_where_they_disagree(views):
    def segments(each):
        return [Segments(view.labels.ravel(), view.instances.ravel()) for view in each]

    def quality(frames):
        return panoptic_quality([tuple(Segments(*np.hstack(each)) for each in (frames, segments(views)))])

    points = [lift(*view).numpy() for view in depth_views(gather_images(views, np.eye(4)))]
    assert link_ids(segments(views), points) is None
    assert quality(segments(shuffled(views))) < 65
    assert quality(link_ids(segments(shuffled(views)), points)) == pytest.approx(100)
