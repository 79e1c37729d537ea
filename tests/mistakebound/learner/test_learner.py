from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings
from tests.support.streams import encode, mixed_records

RECORDS = mixed_records(2500)
LABELS = [1 if record.pop("label") else -1 for record in RECORDS]


def run(learner, start, end, labelled=True):
    labels = LABELS[start:end] if labelled else [0] * (end - start)
    return learner.run(encode(RECORDS[start:end], labels))


def state(learner):
    return {name: (array.shape, array.tobytes()) for name, array in learner.save().items()}


def floats(forecasts):
    return forecasts.records[["score", "probability"]].tolist()


@pytest.mark.parametrize("budget", [3, 64, None])
@pytest.mark.parametrize("batch", [1, 7, 32, 1000])
def test_results_do_not_depend_on_the_batches(budget, batch):
    whole, cut = Learner(Settings(budget=budget, window=200)), Learner(Settings(budget=budget, window=200))
    expected = floats(run(whole, 0, 2500))
    assert [pair for at in range(0, 2500, batch) for pair in floats(run(cut, at, at + batch))] == expected
    assert state(cut) == state(whole)


@pytest.mark.parametrize(
    "config",
    [
        Settings(budget=40),
        Settings(budget=None),
        Settings(budget=40, kernel="rbf"),
        Settings(kernel="designed", gamma=0.2, alpha=3),
    ],
)
def test_saving_and_loading_changes_nothing(config):
    whole, resumed = Learner(config), Learner(config)
    expected, found = floats(run(whole, 0, 2500)), []
    for start, end in pairwise([0, 0, 1, 31, 32, 33, 64, 700, 1024, 2500]):
        found += floats(run(resumed, start, end))
        resumed = Learner.load(config, resumed.save())
    assert found == expected
    assert state(resumed) == state(whole)
    assert resumed.report() == whole.report()


def test_scoring_changes_nothing_and_predicts_what_learning_would():
    learner = Learner(Settings(budget=30))
    run(learner, 0, 1000)
    before = state(learner)
    scored = run(learner, 1000, 2500, labelled=False)
    assert state(learner) == before
    assert floats(run(learner, 1000, 1001)) == floats(scored[:1])


def test_a_scorer_stays_as_it_was_and_cannot_learn():
    learner = Learner(Settings(budget=30))
    run(learner, 0, 1000)
    frozen, report, scores = learner.scorer(), learner.report(), floats(run(learner, 0, 50, labelled=False))
    run(learner, 1000, 2500)
    assert frozen.report() == report
    after = state(learner)
    for _ in range(2):
        assert floats(frozen.predict(encode(RECORDS[:50], LABELS[:50]))) == scores
    assert (frozen.report(), state(learner)) == (report, after)


@pytest.mark.parametrize(("old", "new"), [(200, 20), (20, 200), (None, 20), (None, 600), (20, None), (64, 1)])
@pytest.mark.parametrize("at", [0, 20, 1024, 1500])
@pytest.mark.xdist_group("budgets")  # One worker compiles the change of budget, not each.
def test_a_new_budget_takes_effect_and_the_bounds_hold(old, new, at):
    learner = Learner(Settings(budget=old))
    run(learner, 0, at)
    scores, size = run(learner, 0, 50, labelled=False).score, learner.report()["support_vectors"]
    learner.reconfigure(Settings(budget=new))
    if new is None or size <= new:
        np.testing.assert_allclose(run(learner, 0, 50, labelled=False).score, scores, atol=1e-9)
    for start in range(at, 2500, 25):
        report = learner.report()
        assert report["support_vectors"] <= (new or 2500)
        assert report["mistakes"] <= report["examples"] * (report["sharp"] or {"ratio": 0})["ratio"] + 1e-6
        run(learner, start, start + 25)
    assert report["support_vectors"] > min(20, (new or 21) - 1) - 1
    assert bool(report["theorem10"]["closed_form"]) == (report["evictions"] == 0)


def test_the_readout_can_be_turned_off_and_on():
    learner, config = Learner(), Settings()
    for start, readout in [(0, True), (800, False), (1600, True)]:
        learner.reconfigure(replace(config, readout=readout))
        forecasts = run(learner, start, start + 800)
        assert forecasts.records["inputs"][:, 2].any() == readout
    assert (np.sign(forecasts.records["inputs"][400:, 2]) == LABELS[2000:2400]).mean() > 0.65


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ({"budget": 0}, "budget"),
        ({"budget": 2.5}, "budget"),
        ({"window": 0}, "window"),
        ({"scale": "minmax"}, "scale"),
        ({"threshold": 2}, "threshold"),
        ({"kernel": "linear"}, "kernel"),
        ({"kernel": "designed"}, "gamma and alpha"),
    ],
)
def test_a_wrong_setting_is_named(setting, named):
    with pytest.raises(ValueError, match=named):
        Learner(Settings(**setting))
