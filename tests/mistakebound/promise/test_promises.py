"""A promise as the pipeline keeps it, judged from the predictions alone."""

import numpy as np
import pytest

from tests.support import payments
from tests.support.cli import invoke
from tests.support.late import RECORDS, SCATTERED, TRUTH, delayed
from tests.support.promises import judged, worst_window
from tests.support.runs import feed, pipeline_for, reopened
from tests.support.streams import messages

STREAMS = {
    "prompt": (messages(RECORDS), {}),
    "late": (delayed(SCATTERED), {"label_wait": 2000}),
    "positives only": (delayed(SCATTERED, keep=bool), {"label_wait": 1000, "unlabelled_is": "negative"}),
}


@pytest.mark.parametrize("promise", ["error=0.08", "precision=0.9", "recall=0.9", "flags=0.1"])
@pytest.mark.parametrize("stream", STREAMS)
def test_it_is_kept_near_its_target_whatever_the_batches_and_restarts(promise, stream):
    stream, options = STREAMS[stream]
    whole, cut = (pipeline_for(id="id", budget=32, promise=promise, **options) for _ in range(2))
    served, pieces = feed(whole, stream), []
    for start in range(0, len(stream), 2500):
        pieces += feed(cut, stream[start : start + 2500], batch=41)
        cut = reopened(cut)
    made = whole.report()["promise"]
    assert pieces == served and cut.report()["promise"] == made

    decisions = np.array([{True: 1, False: -1, None: 0}[each["decision"]] for each in served])
    bold, bad, counted = judged(
        made["kind"], decisions, np.array([1 if TRUTH[each["id"]] else -1 for each in served])
    )
    assert bold.sum() == made["bold"] > 400
    assert worst_window(bad - made["epsilon"] * counted) <= made["slack"] + made["forgiven"]
    assert bad.sum() / counted.sum() == pytest.approx(made["epsilon"], rel=0.3)


def test_a_flag_rate_is_steady_with_rare_and_late_positives():
    options = {"promise": "flags=0.005", "label_wait": 25_000, "unlabelled_is": "negative"}
    served = feed(pipeline_for(**payments.ROLES, **options), payments.late(payments.payments(60_000)))
    shares = np.reshape([each["decision"] for each in served], (6, -1)).mean(axis=1)
    assert ((shares[2:] >= 0.003) & (shares[2:] <= 0.007)).all()


@pytest.mark.parametrize("promise", [None, "flags=0.5", "precision=0.1"])
def test_a_model_that_has_learned_nothing_flags_nothing(promise):
    served = feed(
        pipeline_for(id="id", label_wait=2000, threshold=0.05, promise=promise), delayed(1000)[:1000]
    )
    assert not any(each["prediction"] or each.get("decision") for each in served)


@pytest.mark.parametrize("weight", [1, 30])
def test_a_new_promise_on_a_trained_model_does_at_once_what_the_best_threshold_would(weight):
    rng = np.random.default_rng(0)
    x = rng.normal(size=9000)
    y = 3 * x - 5 + rng.logistic(size=len(x)) > 0
    stream = [
        {"x": a, "label": b, "w": weight if b else 1} for a, b in zip(x.tolist(), y.tolist(), strict=True)
    ]
    trained, truth = pipeline_for(budget=32, weight="w", promise="flags=0.02"), np.where(y[8000:], 1, -1)
    feed(trained, stream[:8000])
    for promise in "flags=0.05", "flags=0.2", "recall=0.8", "precision=0.6", "error=0.02":
        pipeline = reopened(trained, promise=promise)
        start = float(pipeline.model.learner.model.memory.promise.m)
        served = feed(pipeline, stream[8000:])
        made, p = pipeline.report()["promise"], np.array([each["probability"] for each in served])
        fixed = (
            np.where(abs(p - 0.5) >= abs(at - 0.5), np.sign(p - 0.5), 0)
            if made["kind"] == "error"
            else np.where(p > at, 1, -1)
            for at in p
        )
        outcomes = (judged(made["kind"], decisions, truth) for decisions in fixed)
        best = max(
            bold.sum() for bold, bad, counted in outcomes if bad.sum() <= made["epsilon"] * counted.sum()
        )
        assert made["kept"] and made["debt"] <= made["allowance"]
        assert made["bold"] >= 0.75 * best, promise
        if made["kind"] == "flags":
            assert np.mean(np.log((1 - p) / p) < start) == pytest.approx(made["target"], rel=0.25)


def test_a_new_target_starts_afresh_and_ignores_the_old_ones_labels():
    stream, before = delayed(100), pipeline_for(id="id", label_wait=200, promise="error=0.1")
    feed(before, stream[:2000])
    after = reopened(before, promise="recall=0.9")
    feed(after, stream[2000:2100])
    made = after.report()["promise"]
    assert (made["kind"], made["records"], made["counted"]) == ("recall", 50, 0)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--promise", "error=5"], "share"),
        (["--promise", "speed=0.1"], "precision"),
        (["--promise-slack", 5], "needs --promise"),
    ],
)
def test_a_target_that_cannot_be_is_exit_2(flags, named):
    result = invoke("replay", "-", *flags, input="x,label\n1,1\n")
    assert result.exit_code == 2 and named in result.stderr
