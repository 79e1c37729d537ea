import numpy as np

from perceptrond.web import routes
from perceptrond.web.history import MAX_POINTS, History
from perceptrond.web.status import Status
from tests.support.web import serving, steady_board
from tools.processes import wait_until


def history_of(counts):
    history = History()
    for count in counts:
        span = {
            "examples": count,
            "rounds": count,
            "baseline_mistakes": {},
            "mistakes": 1,
            "served_mistakes": 1,
            "sharp": None,
        }
        ratios = {
            "mistake_ratio": 0.5,
            "served_mistake_ratio": 0.5,
            "theorem10": None,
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


def test_sampling_goes_on_after_a_failure_which_is_logged_once(monkeypatch, caplog):
    calls = []

    def sample(status):
        calls.append(status)
        if len(calls) < 3:
            raise KeyError("a fault")

    monkeypatch.setattr(Status, "sample", sample)
    monkeypatch.setattr(routes, "SAMPLE_SECONDS", 0.01)
    with serving(steady_board()):
        wait_until(lambda: len(calls) > 3, "more samples", 10)
    [logged] = [record for record in caplog.records if record.exc_info]
    assert "status page" in logged.message and logged.exc_info[0] is KeyError
