import json

import numpy as np
import pytest
from sklearn import metrics

from mistakebound.learner.learner import Learner
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from tests.support.payments import ROLES, broken, late, payments
from tests.support.streams import examples_of, halfspace, learn


def assert_scores(span, labels, probabilities, weights=None):
    y, p = np.array(labels) > 0, np.array(probabilities)
    w = np.ones(len(y)) if weights is None else np.array(weights)
    assert span["positives"] == y.sum()
    assert span["auc"] == pytest.approx(metrics.roc_auc_score(y, p, sample_weight=w), abs=0.005)
    precision = metrics.average_precision_score(y, p, sample_weight=w)
    assert span["average_precision"] == pytest.approx(precision, abs=0.01)
    assert span["log_loss"] == pytest.approx(metrics.log_loss(y, p, sample_weight=w))
    base_rate = np.full(len(y), np.average(y, weights=w))
    assert span["baseline_log_loss"] == pytest.approx(metrics.log_loss(y, base_rate, sample_weight=w))
    assert len(span["thresholds"]) == 12
    for row in span["thresholds"]:
        flagged = p > row["threshold"]
        assert row["flag_ratio"] == pytest.approx(np.average(flagged, weights=w))
        assert row["recall"] == pytest.approx(w[flagged & y].sum() / w[y].sum())
        precision = pytest.approx(w[flagged & y].sum() / w[flagged].sum()) if flagged.any() else None
        assert row["precision"] == precision


def served(messages, **settings):
    pipeline = Pipeline(Settings(**ROLES, budget=32, **settings), predictions=True)
    predictions = [json.loads(text) for _, text in pipeline.process(messages).predictions]
    return pipeline.report(), [prediction["probability"] for prediction in predictions]


@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
@pytest.mark.parametrize("count", [300, 5000])
def test_it_agrees_with_scikit_learn_over_the_life_and_recently(noise, count):
    X, y = halfspace(np.random.default_rng(0), count, np.ones(3), noise)
    learner, forecasts = learn(X, y, budget=16, window=1024)
    report = learner.report()
    recent = report["recent"]["examples"]
    assert 0 < recent < count
    assert_scores(report, y, forecasts.probability)
    assert_scores(report["recent"], y[-recent:], forecasts.probability[-recent:])


def test_a_dead_model_shows_recently_whatever_the_threshold():
    records = payments(30_000)
    records[20_000:] = [broken(record, "all null") for record in records[20_000:]]
    report, probabilities = served(records, window=4096, threshold=0.05)
    labels, recent = [record["fraud"] for record in records], report["recent"]
    assert_scores(report, labels, probabilities)
    assert_scores(recent, labels[-recent["examples"] :], probabilities[-recent["examples"] :])
    assert recent["auc"] < 0.65 < report["auc"]
    assert recent["log_loss"] > 0.98 * recent["baseline_log_loss"]


def test_a_late_label_is_judged_against_what_was_served():
    records = payments(30_000)[:12_000]
    messages = late(records)
    report, probabilities = served(messages, label_wait=20_000, unlabelled_is="negative")
    labelled = {int(message["txn_id"][1:]) for message in messages if "fraud" in message}
    judged = range(report["examples"])  # In the records' order, so no positive stands without its negatives.
    assert 6000 < len(judged) < len(records)
    assert_scores(
        report, [number in labelled for number in judged], [probabilities[number] for number in judged]
    )


def test_what_needs_both_labels_is_none_until_then():
    learner = Learner(Settings(budget=8))
    keys = "auc", "average_precision", "baseline_log_loss", "log_loss", "positives", "thresholds"
    assert [learner.report()[key] for key in keys] == [None, None, None, None, 0, []]
    learner.run(examples_of(np.ones((3, 1)), [-1] * 3))
    report = learner.report()
    assert [report[key] for key in keys[:3]] == [None, None, 0.0]
    assert report["thresholds"][0]["recall"] is None
