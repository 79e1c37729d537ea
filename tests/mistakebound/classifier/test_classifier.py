import copy
import doctest
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from river import checks, compose, datasets, evaluate, feature_extraction, metrics

from mistakebound import KernelPerceptron, Rejection, classifier
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from tests.support.streams import messages, mixed_records

PHISHING = list(datasets.Phishing())


def learned(rows, **settings):
    model = KernelPerceptron(**settings)
    for x, y in rows:
        model.learn_one(x, y)
    return model


def test_rivers_checks_pass_with_none_skipped():
    assert not KernelPerceptron()._unit_test_skips()
    checks.check_estimator(KernelPerceptron())


def test_the_docstrings_example():
    result = doctest.testmod(classifier)
    assert result.attempted and not result.failed


def test_it_counts_what_the_daemon_counts():
    model, pipeline = KernelPerceptron(), Pipeline(Settings())
    accuracy = evaluate.progressive_val_score(PHISHING, model, metrics.Accuracy()).get()
    pipeline.process(messages({**x, "label": y} for x, y in PHISHING))
    assert model.report().items() <= pipeline.report().items()
    assert round((1 - accuracy) * len(PHISHING)) == pipeline.report()["served_mistakes"]


@pytest.mark.parametrize("columns", [["a", "b"], ["a", "b", "plan", "page"]])
def test_learn_many_equals_learn_one(columns):
    frame = pd.DataFrame(mixed_records(400)).assign(page=[1, None, None, 2] * 100)
    many = KernelPerceptron()
    many.learn_one(frame[columns].iloc[0], frame["label"][0])
    many.learn_many(frame[columns][1:], frame["label"][1:])
    one = learned(zip(frame[columns].to_dict("records"), frame["label"], strict=True))
    assert many.report() == one.report()
    assert many.predict_many(frame[columns]).tolist() == [
        one.predict_one(x) for x in frame[columns].to_dict("records")
    ]


def test_numpy_and_pandas_values_mean_what_plain_ones_do():
    plain = [
        ({"n": i % 7, "f": i / 4, "b": i % 3 == 0, "v": [i % 2, 1.5], "s": "ab"[i % 2]}, i % 5 > 1)
        for i in range(99)
    ]
    wrapped = [
        (
            {"n": np.int8(x["n"]), "f": np.float32(x["f"]), "b": np.bool_(x["b"]), "v": np.array(x["v"])}
            | {"s": np.str_(x["s"]), "na": pd.NA, "nat": pd.NaT, "nan": np.float64("nan")},
            np.bool_(y),
        )
        for x, y in plain
    ]
    assert learned(wrapped).report() == learned(plain).report()


def test_it_ends_a_pipeline_one_row_or_many_at_a_time():
    texts, labels = ["win free cash", "see you at lunch", "free win", "lunch at noon"] * 10, [1, 0, 1, 0] * 10
    one, many = (compose.Pipeline(feature_extraction.BagOfWords(), KernelPerceptron()) for _ in range(2))
    for text, label in zip(texts, labels, strict=True):
        one.learn_one(text, label)
    many.learn_many(pd.Series(texts), pd.Series(labels))
    assert one.predict_one("free cash") and not one.predict_one("at lunch")
    assert many.predict_proba_one("free cash") == one.predict_proba_one("free cash")


def test_a_rejection_changes_nothing():
    model = learned(PHISHING[:100])
    for x, y in [({"a": float("inf")}, 1), ({"a": object()}, 1), ({"a": 1}, "spam"), ({"a": 1}, None)]:
        with pytest.raises(Rejection):
            model.learn_one(x, y)
    with pytest.raises(Rejection, match="'a'"):
        model.learn_many(pd.DataFrame({"a": [1.0, np.inf]}), pd.Series([0, 1]))
    assert model.report() == learned(PHISHING[:100]).report()


def test_a_pickled_model_goes_on_unchanged():
    model = pickle.loads(pickle.dumps(learned(PHISHING[:700], budget=30)))
    for x, y in PHISHING[700:]:
        model.learn_one(x, y)
    assert model.report() == learned(PHISHING, budget=30).report()


def test_a_pickle_names_no_internal_path():
    named = [
        value
        for op, value, _ in pickletools.genops(pickle.dumps(learned(PHISHING[:50])))
        if "mistakebound" in str(value)
    ]
    assert named == ["mistakebound.classifier"]


@pytest.mark.parametrize(
    "setting", [{"threshold": 0.9}, {"budget": 7}, {"kernel": "rbf"}, {"ignore": ["https"]}]
)
def test_a_parameter_that_is_set_takes_effect(setting):
    model = KernelPerceptron()
    setattr(model, *next(iter(setting.items())))
    for x, y in PHISHING[:300]:
        model.learn_one(x, y)
    assert model.report() == learned(PHISHING[:300], **setting).report() != learned(PHISHING[:300]).report()


@pytest.mark.parametrize(("name", "value"), [("threshold", 7), ("kernel", "rbf")])
def test_a_parameter_that_cannot_take_effect_is_refused(name, value):
    model = learned(PHISHING[:10])
    with pytest.raises(ValueError, match=name):
        setattr(model, name, value)
    assert getattr(model, name) == getattr(KernelPerceptron(), name)


@pytest.mark.parametrize(
    ("settings", "x", "y", "named"),
    [
        ({"threshold": 0.3}, {}, "spam", "positive="),
        ({"scale": "none"}, {"a": 2}, 1, "scale='none'"),
    ],
)
def test_a_rejection_names_arguments_and_can_be_copied(settings, x, y, named):
    with pytest.raises(Rejection, match=named) as raised:
        KernelPerceptron(**settings).learn_one(x, y)
    assert "--" not in str(raised.value)
    for twin in (
        copy.copy(raised.value),
        copy.deepcopy(raised.value),
        pickle.loads(pickle.dumps(raised.value)),
    ):
        assert (type(twin), twin.reason, str(twin)) == (Rejection, raised.value.reason, str(raised.value))
