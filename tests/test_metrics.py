import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from segnerf_ns.evaluation import metrics

pairs = st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=60)


@given(st.lists(pairs, min_size=1, max_size=4))
def test_pooled_miou_equals_counting_sets(shapes):
    points = [pair for shape in shapes for pair in shape]
    scores = []
    for label in {true for true, _ in points}:
        truth, predicted = ({index for index, pair in enumerate(points) if pair[side] == label} for side in (0, 1))
        scores.append(100 * len(truth & predicted) / len(truth | predicted))
    pooled = sum(metrics.confusion(*np.array(shape).T, class_count=5) for shape in shapes)
    assert metrics.mean_iou(pooled) == pytest.approx(np.mean(scores))


@given(st.integers(0, 2**31))
def test_fscore_equals_comparing_every_pair(seed):
    truth, predicted = np.random.default_rng(seed).random((2, 60, 3)) * 0.2
    close = np.linalg.norm(truth[:, None] - predicted, axis=-1) < 0.04
    precision, recall = close.any(0).mean(), close.any(1).mean()
    assert metrics.surface_scores(truth, predicted).fscore == pytest.approx(200 / (1 / precision + 1 / recall))
