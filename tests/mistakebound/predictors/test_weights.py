import numpy as np
import pytest
from river import linear_model, preprocessing
from scipy.special import expit
from sklearn.metrics import log_loss

from mistakebound import KernelPerceptron, Rejection
from mistakebound.learner.steps import at_once
from mistakebound.learner.weights import Weights
from tests.support.runs import feed, pipeline_for, reopened
from tests.support.streams import encode, learned_state, messages, mixed_records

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
    differing = {name for name, _ in learned_state(late).items() ^ learned_state(prompt).items()}
    assert all(name.startswith("memory.steady.") for name in differing)  # Only lagging labels need those.


@pytest.mark.parametrize("weight", [-1, "inf", float("inf"), "heavy", [1]], ids=repr)
def test_a_bad_weight_is_a_rejection(weight):
    records = [record | {"w": 1} for record in RECORDS[:40]]
    [(at, rejection)] = pipeline_for(weight="w").process([*records, records[0] | {"w": weight}]).rejections
    assert (at, rejection.reason) == (40, "bad_value") and "weight" in str(rejection)
    with pytest.raises(Rejection, match="weight"):
        KernelPerceptron().learn_one({"a": 1}, True, w=weight)


def weighed(weights, multiclass, flipped=None):
    """The last third's share of mistakes, and the report's log loss."""
    X = np.random.default_rng(3).normal(size=(len(weights), 4))
    y = X[:, :3].argmax(axis=1) if multiclass else (X[:, 0] + X[:, 1] > 0).astype(int)
    if flipped is not None:
        y[flipped] = not y[flipped]
    pipeline = pipeline_for(weight="w", multiclass=multiclass)
    rows = zip(X.tolist(), y.tolist(), weights, strict=True)
    served = feed(pipeline, [dict(zip("abcd", x, strict=True), label=label, w=w) for x, label, w in rows])
    wrong = [int(each["prediction"]) != label for each, label in zip(served[1:], y[1:], strict=True)]
    return np.mean(wrong[-len(y) // 3 :]), pipeline.report()["log_loss"]


@pytest.mark.parametrize("multiclass", [False, True])
@pytest.mark.parametrize(
    ("row", "weight"), [(0, 1e9), (0, 1e30), (1, 1e9), (9, 1e9), (3900, 1e9), (0, 1e-300), (1, 1e-300)]
)
def test_no_one_weight_wrecks_the_model_or_its_figures(row, weight, multiclass):
    wrong, loss = weighed([weight if at == row else 1 for at in range(6000)], multiclass, row)
    usually_wrong, usual_loss = weighed([1] * 6000, multiclass, row)
    assert wrong < usually_wrong + 0.01
    assert loss < usual_loss + 0.1


def limited(weights):
    examples = encode([{"x": 1}] * len(weights), [1] * len(weights)).with_weights(weights)
    weights = Weights().limited(examples, at_once(examples.labels)).rows.weights
    return weights / weights[0]


@pytest.mark.parametrize("heavy", [10, 100])
@pytest.mark.parametrize("first", [0, 1, 9])
def test_ordinary_weights_count_in_full(heavy, first):
    weights = np.where(np.arange(500) % 10 == first, heavy, 1.0)
    assert (limited(weights) == weights / weights[0]).all()


def test_a_heavy_weight_that_recurs_soon_counts_in_full():
    weights = np.where(np.arange(8000) % 1000 == 999, 1000, 1)
    assert limited(weights)[999::1000] == pytest.approx([16, 32, 64, 128, 256, 512, 1000, 1000], rel=0.05)


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_correction_takes_back_the_weight_that_counted_even_after_a_restart(batch):
    records = [record | {"w": 1e9 if at == 90 else 1} for at, record in enumerate(RECORDS[:100])]
    pipeline = pipeline_for(id="id", weight="w")
    served = feed(pipeline, records[:50])
    pipeline, labels = reopened(pipeline), [record["label"] for record in records]
    labels[90] = not labels[90]
    served += feed(pipeline, [*records[50:], {"id": records[90]["id"], "label": labels[90]}], batch)
    chances, weights = [each["probability"] for each in served[:100]], [1] * 90 + [128] + [1] * 9
    assert pipeline.report()["log_loss"] == pytest.approx(log_loss(labels, chances, sample_weight=weights))
