import numpy as np
import pytest
from river import linear_model, preprocessing
from sklearn.metrics import log_loss, roc_auc_score

from mistakebound.learner.learner import Learner
from tests.support.streams import examples_of, flipped, halfspace, learn

OLD, NEW = np.array([1.0, 1, 1, 0, 0]), np.array([1.0, -1, 0, 1, 0])


def served_rate(forecasts, y):
    return (forecasts.positive != (y > 0)).mean()


def test_counts_equal_those_made_from_the_forecasts():
    X, y = halfspace(np.random.default_rng(0), 3000, OLD, noise=0.1)
    learner, forecasts = learn(X, y, threshold=0.8)
    report, said, truth = learner.report(), forecasts.probability > 0.8, y > 0
    assert report["outcomes"] == {
        "true_positive": (said & truth).sum(),
        "false_positive": (said & ~truth).sum(),
        "true_negative": (~said & ~truth).sum(),
        "false_negative": (~said & truth).sum(),
    }
    assert report["served_mistakes"] == (said != truth).sum()
    assert report["log_loss"] == pytest.approx(log_loss(truth, forecasts.probability))
    assert report["baseline_mistakes"] == {
        "majority": ((np.r_[0, y.cumsum()[:-1]] > 0) != truth).sum(),
        "previous": (np.r_[False, truth[:-1]] != truth).sum(),
    }
    assert report["recent"]["examples"] == 3000 - 1024
    assert report["recent"]["served_mistakes"] == (said != truth)[1024:].sum()


def test_it_is_calibrated_and_beats_the_perceptron():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(15_000, 4))
    y = np.where(X[:, 0] * X[:, 1] + X[:, 2] + 0.5 * rng.logistic(size=len(X)) > 0, 1, -1)
    learner, forecasts = learn(X, y)
    p = forecasts.probability
    assert np.abs(np.bincount((p * 9.999).astype(int), p - (y > 0))).sum() / len(y) < 0.02
    assert learner.report()["served_mistakes"] < 0.8 * learner.report()["mistakes"]


def test_thresholds_on_single_fields_are_learned():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(8000, 8))
    y = np.where((X[:, 0] * 5).astype(int) % 2, 1, -1)
    learner, forecasts = learn(X, y)
    assert served_rate(forecasts[4000:], y[4000:]) < 0.07 < 0.2 < learner.report()["mistake_ratio"]


@pytest.mark.parametrize("distance", [1.2, 2.5])
def test_rare_positives_are_ranked_at_least_as_well_as_by_rivers_logistic_regression(distance):
    rng = np.random.default_rng(7)
    y = np.where(rng.random(60_000) < 0.002, 1, -1)
    X = rng.normal(size=(len(y), 6)) + (y > 0)[:, None] * distance / np.sqrt(6)
    peer, theirs = preprocessing.StandardScaler() | linear_model.LogisticRegression(), []
    for row, label in zip(X.tolist(), y, strict=True):
        theirs.append(peer.predict_proba_one(dict(enumerate(row)))[True])
        peer.learn_one(dict(enumerate(row)), label > 0)
    assert roc_auc_score(y, learn(X, y)[1].probability) >= roc_auc_score(y, theirs)


@pytest.mark.parametrize("new", [NEW, -OLD], ids=["turned", "reversed"])
def test_after_a_change_of_concept_the_noise_term_jumps_and_all_recovers(new):
    rng, learner = np.random.default_rng(0), Learner()

    def run(count, w):
        X, y = halfspace(rng, count, w, noise=0.02)
        return served_rate(learner.run(examples_of(X, y)), y), learner.report()["recent"]["sharp"]

    _, first = run(16_384, OLD)
    steady = [run(4000, OLD) for _ in range(15)]
    assert max(sharp["noise"] for _, sharp in steady) < 2 * min(
        first["noise"], *(s["noise"] for _, s in steady)
    )
    assert learner.report()["restarts"] == 0
    level, before = np.mean([rate for rate, _ in steady]), steady[-1][1]

    after = [run(1000, new) for _ in range(49)]
    assert max(sharp["noise"] for _, sharp in after[:16]) >= 2 * before["noise"]
    assert np.mean([rate for rate, _ in after[4:6]]) < level + 0.02
    assert after[-1][1]["ratio"] < before["ratio"] + 0.035
    assert after[-1][1]["noise"] < learner.report()["sharp"]["noise"]  # So the drift alert rests.


@pytest.mark.parametrize("share", [0.0, 0.5])
def test_one_point_with_one_label_or_both_keeps_the_state_finite(share):
    y = flipped(np.random.default_rng(0), np.ones(50_000, int), share)
    learner, forecasts = learn(np.ones((len(y), 2)), y)
    assert all(np.isfinite(array).all() for array in learner.save().values())
    assert forecasts.probability[-5000:].mean() == pytest.approx(1 - share, abs=0.03)
    assert learner.report()["mistake_ratio"] <= learner.report()["sharp"]["ratio"] + 1e-9
