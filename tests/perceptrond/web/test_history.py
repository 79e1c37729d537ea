import numpy as np

from perceptrond.web.history import MAX_POINTS, History


def history_of(counts):
    history = History()
    for count in counts:
        span = {"examples": count, "mistakes": 1, "served_mistakes": 1, "sharp": None}
        ratios = {
            "mistake_ratio": 0.5,
            "served_mistake_ratio": 0.5,
            "theorem10": None,
            "theorem10_tight": None,
        }
        history.add(span | ratios | {"recent": span})
    return history.columns()["examples"]


def test_a_long_run_keeps_few_points_with_both_ends_and_no_hole():
    examples = history_of(range(100, 10_000_001, 100))
    assert MAX_POINTS / 4 < len(examples) <= MAX_POINTS
    assert (examples[0], examples[-1]) == (100, 10_000_000)
    assert np.diff(examples).max() < 10_000_000 / 50


def test_an_idle_model_adds_nothing():
    assert history_of([0, 10, 20, 20, 20]) == [10, 20]


def test_a_restore_takes_back_what_was_not_committed():
    assert history_of([10, 20, 30, 40, 25, 35]) == [10, 20, 25, 35]
