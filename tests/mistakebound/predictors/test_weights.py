import numpy as np
import pytest
from river import linear_model, preprocessing
from scipy.special import expit
from sklearn.metrics import log_loss

from mistakebound import KernelPerceptron, Rejection
from tests.support.runs import feed, pipeline_for
from tests.support.streams import learned_state, messages, mixed_records

RECORDS = mixed_records(600)


def clicks(count, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, 5))
    return X, rng.random(count) < expit(
        X @ [1, -0.8, 0.5, 0, 0] + 0.8 * (X[:, 3] > 1) * (X[:, 4] > 0) + 0.4 * abs(X[:, 2]) - 5.2
    )


def test_weights_undo_the_sampling_of_negatives():
    (X, y), (new_X, new_y) = clicks(200_000, 0), clicks(100_000, 1)
    kept = y | (np.arange(len(y)) % 10 == 0)
    X, y, w = X[kept], y[kept], np.where(y[kept], 1, 10)
    ours, scaler, rivers = (
        KernelPerceptron(),
        preprocessing.StandardScaler(),
        linear_model.LogisticRegression(),
    )
    ours.learn_many(X, y, w)
    for x, label, weight in zip((dict(enumerate(row)) for row in X.tolist()), y, w, strict=True):
        scaler.learn_one(x)
        rivers.learn_one(scaler.transform_one(x), label, w=weight)
    p = ours.predict_proba_many(new_X)[:, 1]
    theirs = [
        rivers.predict_proba_one(scaler.transform_one(dict(enumerate(row))))[True] for row in new_X.tolist()
    ]
    assert p.mean() == pytest.approx(new_y.mean(), rel=0.1)
    assert log_loss(new_y, p) <= log_loss(new_y, theirs)


@pytest.mark.parametrize("multiclass", [False, True])
def test_they_weigh_what_is_served_but_not_the_perceptron_or_the_promise(multiclass):
    options = {"id": "id", "weight": "w", "promise": "error=0.2", "multiclass": multiclass}
    plain, weighed = pipeline_for(**options), pipeline_for(**options)
    weights = [0 if i % 9 == 0 else 20 if record["label"] else 1 for i, record in enumerate(RECORDS)]
    feed(plain, RECORDS)
    served = feed(weighed, [record | {"w": w} for record, w in zip(RECORDS, weights, strict=True)])
    one, other = plain.report(), weighed.report()
    assert all(one[key] == other[key] for key in ("mistakes", "sharp", "theorem10", "features"))
    assert other["promise"]["records"] == 600
    assert (
        np.mean([each["prediction"] in (True, "true") for each in served])
        > np.mean([r["label"] for r in RECORDS]) + 0.1
    )
    if not multiclass:
        expected = log_loss(
            [r["label"] for r in RECORDS], [each["probability"] for each in served], sample_weight=weights
        )
        assert other["log_loss"] == pytest.approx(expected)


def test_only_their_ratios_matter_and_a_missing_one_is_1():
    served = [
        [
            each["probability"]
            for each in feed(
                pipeline_for(id="id", weight="m.w"), messages(r | {"m": {"w": w}} for r in RECORDS)
            )
        ]
        for w in (None, "", 1, 1e6, "0.25")
    ]
    assert all(each == pytest.approx(served[0]) for each in served)


def test_a_waiting_record_keeps_its_weight():
    late, prompt = pipeline_for(id="id", weight="w", label_wait=5), pipeline_for(id="id", weight="w")
    records = [record | {"w": 1 + i % 4} for i, record in enumerate(RECORDS)]
    halves = [
        (record | {"label": None}, {"id": record["id"], "label": record["label"]}) for record in records
    ]
    feed(late, [half for pair in halves for half in pair], batch=3)
    feed(prompt, records)
    assert learned_state(late) == learned_state(prompt)


@pytest.mark.parametrize("weight", [-1, "inf", float("inf"), "heavy", [1]], ids=repr)
def test_a_bad_weight_is_a_rejection(weight):
    records = [record | {"w": 1} for record in RECORDS[:40]]
    [(at, rejection)] = pipeline_for(weight="w").process([*records, records[0] | {"w": weight}]).rejections
    assert (at, rejection.reason) == (40, "bad_value") and "weight" in str(rejection)
    with pytest.raises(Rejection, match="weight"):
        KernelPerceptron().learn_one({"a": 1}, True, w=weight)
