import numpy as np
import pytest

from mistakebound.bounds import sharp
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.learner.learner import Learner
from mistakebound.predictors import blend
from mistakebound.settings import Settings
from tests.support.streams import encode


@pytest.mark.parametrize("reloaded", [False, True])
def test_it_stays_the_frozen_average_while_wide_sparse_points_are_evicted(reloaded):
    rng = np.random.default_rng(0)
    records = [{f"n{name}": 0.05 for name in rng.choice(6000, 300, replace=False)} for _ in range(511)]
    labels = rng.choice([-1, 1], len(records)).tolist()
    config = Settings(budget=16, scale="none")
    learner = Learner(config)
    learner.run(encode(records[:256], labels[:256]))
    average = learner.run(encode(records[256:], [UNLABELLED] * 255)).records["inputs"][:, blend.AVERAGE]

    for start in range(256, 511, 15):
        if reloaded:
            learner = Learner.load(config, learner.save())
        learner.run(encode(records[start : start + 15], labels[start : start + 15]))
        evicted = learner.model.evicted_points
        assert evicted.counts.highest_entry < len(evicted.entries)

    assert evicted.counts.entries > 1024  # More than a set has room for at first.
    hinge = np.maximum(0, 1 - np.outer(sharp.SCALES, average * labels[256:])).sum(axis=1)
    np.testing.assert_allclose(learner.model.memory.epoch.hinge, hinge, rtol=1e-9)
