import numpy as np
import pytest

from tests.support.runs import served_ratio
from tests.support.streams import learn


@pytest.mark.parametrize(("sentinel", "every"), [(-999, 20), (999_999, 100), (-999, 3), (1e9, 7)])
def test_a_sentinel_costs_little_more_than_a_blank(sentinel, every):
    pairs = np.random.default_rng(0).normal(size=(1500, 2)).round(3).tolist()

    def ratio(gap):
        return served_ratio(
            [{"a": a if i % every else gap, "b": b, "label": a + b > 0} for i, (a, b) in enumerate(pairs)]
        )

    assert ratio(sentinel) < ratio(None) + 0.025


def test_a_heavy_tail_does_not_hide_the_ordinary_values():
    logs = np.random.default_rng(0).normal(3, 2.5, 3000)
    records = [{"amount": float(np.exp(value)), "label": bool(value > 3)} for value in logs]
    assert max(served_ratio(records), served_ratio(records, trees=False)) < 0.03


def test_the_fences_are_the_median_and_median_deviation_of_the_distinct_values():
    values = np.random.default_rng(0).permutation([0.0] * 30 + [-999.0] * 15 + [1, 2, 3, 5, 8, 13, 21])
    fence = learn(values[:, None], np.ones(len(values)))[0].model.memory.features.fences[1]
    distinct = np.unique(values)
    assert (fence["centre"], fence["spread"]) == (
        np.median(distinct),
        np.median(abs(distinct - np.median(distinct))),
    )
