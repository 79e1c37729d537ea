"""What a model does at the edges: certainty, long steps, and fields that it is told to leave out."""

import numpy as np
import pytest

from perceptrond.messages.batch import Batch
from tests.support.runs import feed, pipeline_for, reopened, steps, warnings


def numbers(count, width):
    X = np.random.default_rng(0).normal(size=(count, width)).tolist()
    return [{"id": i, **{f"x{j}": v for j, v in enumerate(x)}, "label": x[0] > 0} for i, x in enumerate(X)]


@pytest.mark.parametrize("multiclass", [False, True])
def test_no_probability_is_0_or_1(multiclass):
    pipeline = pipeline_for(id="id", multiclass=multiclass)
    served = feed(pipeline, [row | {"label": True} for row in numbers(5, 2)] + numbers(3000, 2)[5:])
    pipeline.model.learner.model.memory.blend["mean"] *= 1000
    served += feed(pipeline, [{"x0": x, "x1": 0} for x in (-3, 3)])
    chances = [
        p for each in served[1:] for p in (each["probability"], *each.get("probabilities", {}).values())
    ]
    assert all(0 < p < 1 and 0 < 1 - p < 1 for p in chances) and max(chances) > 1 - 1e-12


@pytest.mark.parametrize("flags", [{"ignore": ("id",)}, {"id": "id", "label_wait": 10}])
def test_wide_records_are_explained_a_few_at_a_time_with_the_same_results(flags):
    records = numbers(40, 384)
    records[16:16] = [{"id": "bad", "x0": 1, "label": "maybe"}]
    whole, single = (pipeline_for(explain=5, **flags) for _ in range(2))
    taken = list(steps(whole, Batch(records)))
    assert np.diff([0, *(step.taken for step in taken)]).max() <= 17 and taken[-1].taken == 41
    assert [at for step in taken for at, _ in step.rejections] == [16]
    assert [text for step in taken for _, text in step.predictions] == [
        text for record in records for _, text in single.process([record]).predictions
    ]


@pytest.mark.parametrize("role", [{"ignore": ("card",)}, {"weight": "card.age"}])
def test_a_field_that_a_saved_model_is_told_to_leave_out_has_not_gone_missing(role):
    records = [row | {"card": {"age": row["id"] % 9}} for row in numbers(4000, 2)]
    pipeline = pipeline_for(id="id")
    feed(pipeline, records[:2000])
    pipeline = reopened(pipeline, **role)
    feed(pipeline, records[2000:])
    assert not warnings(pipeline)
    assert [field["name"] for field in reopened(pipeline).report()["fields"]] == ["x0", "x1"]
