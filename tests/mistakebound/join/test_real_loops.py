"""Labels as they really come, with default settings: corrected, one-sided, repeated, or never."""

import logging
from itertools import cycle

import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from tests.support import payments
from tests.support.late import RECORDS, SCATTERED, TRUTH, counts, delayed, run, wrong
from tests.support.runs import feed, pipeline_for, reopened, warnings
from tests.support.streams import messages

WAIT = {"id": "id", "label_wait": 100_000, "budget": 32}
SOME = cycle(np.random.default_rng(0).random(len(RECORDS)) < 0.3)


def in_time(*timed):
    return [
        message for _, message in sorted((pair for part in timed for pair in part), key=lambda pair: pair[0])
    ]


def corrected(records, delay, first):
    """Each record comes with the label `first`, and its own follows if that is another."""
    fixes = [
        (i + delay + 0.5, {"id": r["id"], "label": r["label"]})
        for i, r in enumerate(records)
        if r["label"] != first
    ]
    return in_time([(i, record | {"label": first}) for i, record in enumerate(records)], fixes)


@pytest.mark.parametrize("label_wait", [0, 2000])
def test_records_that_begin_false_and_are_corrected_are_learned_and_reported_as_they_end(label_wait):
    pipeline, predictions = run(messages(corrected(RECORDS, 300, False)), label_wait=label_wait)
    assert wrong(predictions) <= 1.3 * wrong(run(delayed(300))[1])
    report = pipeline.report()
    judged = predictions[: report["examples"]]
    assert report["late_labels"]["corrected"] == sum(TRUTH.values()) and len(judged) > 5600
    assert report["served_mistakes"] == wrong(judged)
    labels, chances = [TRUTH[each["id"]] for each in judged], [each["probability"] for each in judged]
    assert report["log_loss"] == pytest.approx(log_loss(labels, chances), rel=0.02)
    assert report["auc"] == pytest.approx(roc_auc_score(labels, chances), abs=0.005)
    recent = report["recent"]
    assert recent["served_mistakes"] == wrong(judged[-recent["examples"] :])
    assert report["mistake_ratio"] <= report["sharp"]["ratio"]


def test_a_ticket_that_is_routed_again_is_learned_by_its_last_queue():
    rng = np.random.default_rng(0)
    tickets = [
        {"id": n, "topic": f"t{k}", "label": f"queue {k}"} for n, k in enumerate(rng.integers(4, size=3000))
    ]
    pipeline = pipeline_for(**WAIT, multiclass=True)
    predictions = feed(pipeline, corrected(tickets, 100, "queue 0"))
    right = [said["prediction"] == ticket["label"] for said, ticket in zip(predictions, tickets, strict=True)]
    report = pipeline.report()
    assert np.mean(right[1000:]) > 0.99
    assert report["served_mistakes"] == right[: report["examples"]].count(False)
    assert sum(each["examples"] for each in report["classes"]) == report["examples"]


def test_chargebacks_alone_give_true_probabilities_and_true_figures(caplog):
    records = payments.payments(40_000)
    stream, pipeline = payments.late(records), pipeline_for(**payments.ROLES, label_wait=100_000, budget=32)
    with caplog.at_level(logging.INFO):
        chances = np.array([each["probability"] for each in feed(pipeline, stream)])
    assert "taken for negative" in caplog.text
    assert chances[:5000].mean() < 0.05 and 0.0025 < chances[15_000:].mean() < 0.01
    report, charged = pipeline.report(), {message["txn_id"] for message in stream if "fraud" in message}
    labels = [record["txn_id"] in charged for record in records[: report["examples"]]]
    assert report["unlabelled_is"] == "negative" and report["warnings"] == []
    for span in (report, report["recent"]):
        own = slice(len(labels) - span["examples"], len(labels))
        assert span["auc"] == pytest.approx(roc_auc_score(labels[own], chances[own]), abs=0.01)


def test_told_that_they_are_negative_it_predicts_their_share_from_the_first_records():
    pipeline = pipeline_for(
        **payments.ROLES, label_wait=100_000, budget=32, unlabelled_is="negative", promise="error=0.01"
    )
    stream = payments.late(payments.payments(30_000))
    predictions = feed(pipeline, stream[:300])
    [asked] = pipeline.view().predict([payments.unlabelled(payments.payments(30_000)[300])])
    predictions += feed(pipeline, stream[300:5000])
    assert asked["probability"] == pytest.approx(predictions[300]["probability"]) != 0.5
    assert np.mean([each["probability"] for each in predictions]) < 0.01
    assert {each["decision"] for each in predictions[:200]} == {None}


def test_sure_positives_are_sure_though_some_were_first_taken_for_negative():
    rng = np.random.default_rng(0)
    positive, delays = rng.random(30_000) < 0.1, rng.exponential(200, 30_000)
    records = [(i, {"id": i, "kind": "ab"[int(y)], "x": rng.normal()}) for i, y in enumerate(positive)]
    labels = [(i + delays[i], {"id": int(i), "label": True}) for i in positive.nonzero()[0]]
    chances = np.array([each["probability"] for each in feed(pipeline_for(**WAIT), in_time(records, labels))])
    assert chances[-5000:][positive[-5000:]].mean() > 0.99


@pytest.mark.parametrize(
    ("keep", "wait", "mode"),
    [
        (bool, 2000, "negative"),
        (bool, 25, "negative"),
        (lambda _: next(SOME), 2000, "dropped"),
    ],
)
def test_auto_serves_as_well_as_the_right_setting(keep, wait, mode):
    stream = delayed(SCATTERED, keep=keep)
    auto, predictions = run(stream, label_wait=wait)
    assert auto.report()["unlabelled_is"] == reopened(auto).report()["unlabelled_is"] == mode
    assert wrong(predictions) <= 1.03 * wrong(run(stream, label_wait=wait, unlabelled_is=mode)[1])


def test_auto_follows_a_stream_that_changes_its_ways_but_not_one_stray_label():
    pipeline, unlabelled = pipeline_for(**WAIT), [{"id": n, "x": n % 3} for n in range(3000)]

    def mode_after(numbers, label):
        feed(
            pipeline,
            [
                m
                for n in numbers
                for m in (unlabelled[n], {"id": n, "label": label(n)})[: 1 + (label(n) is not None)]
            ],
        )
        return pipeline.report()["unlabelled_is"]

    assert mode_after(range(9), lambda n: n % 3 == 0 or None) == "undecided"
    assert mode_after(range(9, 900), lambda n: False if n == 500 else n % 3 == 0 or None) == "negative"
    assert mode_after(range(900, 1200), lambda n: n % 3 == 0) == "dropped"
    assert mode_after(range(1200, 1500), lambda n: True) == "dropped"
    assert mode_after(range(1500, 3000), lambda n: n % 3 == 0 or None) == "negative"


def test_where_only_negatives_come_it_names_the_flag():
    pipeline, _ = run(delayed(20, keep=lambda label: not label)[:1000])
    assert any("nothing to learn" in warning and "--positive" in warning for warning in warnings(pipeline))


def test_a_withdrawn_record_is_neither_learned_nor_taken_for_negative():
    stream = (
        [{"id": n, "x": 1.0} for n in range(9)]
        + [{"id": 7, "label": None}]
        + [{"id": f"later {n}", "x": 2.0} for n in range(3)]
    )
    pipeline, _ = run(messages(stream), label_wait=3, unlabelled_is="negative")
    assert counts(pipeline) == (8, 3, {"expired": 8, "withdrawn": 1})


@pytest.mark.parametrize("label_wait", [0, 1000])
def test_retries_do_not_make_coin_tosses_look_learnable(label_wait):
    rng = np.random.default_rng(0)
    records = [{"id": n, "user": f"u{n}", "label": bool(rng.integers(2))} for n in range(3000)]
    pipeline, _ = run(messages(record for record in records for _ in range(2)), label_wait=label_wait)
    assert counts(pipeline) == (3000, 0, {"repeated": 3000}) and pipeline.report()["auc"] < 0.55


@pytest.mark.parametrize("label_wait", [0, 1000])
def test_ids_that_are_used_again_cost_no_record_and_are_warned_of(label_wait):
    pipeline, _ = run(
        messages(r | {"id": n % 300} for n, r in enumerate(RECORDS[:3000])), label_wait=label_wait
    )
    assert counts(pipeline) == (3000, 0, {})
    assert any("id of an earlier" in warning for warning in warnings(pipeline))


def test_a_wait_that_the_limit_cuts_short_is_warned_of():
    pipeline, stream = (
        pipeline_for(id="id", label_wait=50, label_timeout=3600.0),
        delayed(0, keep=lambda _: False),
    )
    for part, is_warned in ((stream[:50], False), (stream[50:60], True)):
        pipeline.process(part, [10**12] * len(part))
        assert any("raise --label-wait" in warning for warning in warnings(pipeline)) == is_warned
