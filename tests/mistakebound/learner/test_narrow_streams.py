"""Noisy streams of one field, whose mistakes fill the support set with points that are nearly the same."""

import numpy as np
import pytest

from tests.support.runs import feed, pipeline_for, reopened

FIELDS = {
    "counter": lambda count: list(range(count)),
    "number": lambda count: np.random.default_rng(0).normal(size=count).tolist(),
    "category": lambda count: ["abc"[n % 3] for n in range(count)],
}


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize(("budget", "multiclass"), [(256, False), (1024, False), (512, True)])
def test_the_model_stays_sound_and_can_be_opened_before_and_after_it_overflows(field, budget, multiclass):
    labels = (np.random.default_rng(1).random(3 * budget) < 0.5).tolist()
    records = [{"x": x, "label": y} for x, y in zip(FIELDS[field](len(labels)), labels, strict=True)]
    pipeline = pipeline_for(budget=budget, multiclass=multiclass)
    for start in range(0, len(records), budget // 2):
        feed(pipeline, records[start : start + budget // 2])
        pipeline = reopened(pipeline)
    assert pipeline.report()["evictions"] > 0
    assert pipeline.report()["log_loss"] < np.log(2) + 0.05


def test_a_counter_with_alternating_labels_can_be_opened():
    pipeline = pipeline_for()
    feed(pipeline, [{"x": n, "label": n % 2 == 1} for n in range(300)])
    assert reopened(pipeline).report()["examples"] == 300
