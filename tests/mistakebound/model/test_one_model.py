"""The daemon, `replay` and the classifier share one model, so none loses what another has saved."""

import pickle

import pandas as pd
import pytest

from mistakebound import KernelPerceptron, Rejection
from tests.support.cli import json_of
from tests.support.runs import pipeline_for
from tests.support.streams import messages


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("settings", [{}, {"id": "id", "label_wait": 50}])
def test_a_rejected_record_takes_no_class(copies, settings):
    pipeline = pipeline_for(multiclass=True, max_classes=2, **settings)
    bad = [b'{"x": 1e999, "label": "a"}', b'{"id": "x", "x": 1e999, "label": "a"}'] * copies
    done = pipeline.process(bad + messages([{"x": 1, "label": "b"}, {"x": 2, "label": "c"}] * copies))
    assert [at for at, _ in done.rejections] == list(range(len(bad)))
    assert [each["name"] for each in pipeline.report()["classes"]] == ["b", "c"]


def test_a_rejected_table_takes_no_class():
    model = KernelPerceptron(multiclass=True, max_classes=2)
    with pytest.raises(Rejection):
        model.learn_many(pd.DataFrame({"x": [1, 2]}), ["a", None])
    model.learn_many(pd.DataFrame({"x": [1, 2]}), ["b", "c"])
    assert set(model.predict_proba_one({"x": 1})) == {"b", "c"}


def spam_filter():
    model = KernelPerceptron(8, own_labels=True)
    for n in range(60):
        model.learn_one({"links": n % 2}, ["spam", "ham"][n % 2])
    return model


def test_a_librarys_own_labels_come_through_replay(tmp_path):
    saved, rows = tmp_path / "model", tmp_path / "rows.csv"
    spam_filter().save(saved)
    rows.write_text("links,label\n0,spam\n1,ham\n")
    json_of("replay", rows, "--positive", "spam", "--warm-start", saved, "--save", saved)
    model = KernelPerceptron.load(saved)
    assert [model.predict_one({"links": n}) for n in (0, 1)] == ["spam", "ham"]
    assert model.report()["examples"] == 62


def test_a_third_label_is_refused_after_a_load_as_before_it(tmp_path):
    spam_filter().save(tmp_path / "model")
    for model in (
        spam_filter(),
        KernelPerceptron.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(spam_filter())),
    ):
        with pytest.raises(Rejection, match="a third"):
            model.learn_one({"links": 1}, "eggs")


@pytest.mark.parametrize(
    ("name", "value"), [("positive", "ham"), ("text", ["links"]), ("categorical", ["links"])]
)
def test_a_trained_classifier_refuses_a_change_of_meaning(name, value):
    model = spam_filter()
    with pytest.raises(ValueError, match=f"{name} was"):
        setattr(model, name, value)
    assert getattr(model, name) is None and model.predict_one({"links": 0}) == "spam"
    setattr(fresh := KernelPerceptron(), name, value)
    assert getattr(fresh, name)


def test_the_classifier_keeps_a_daemons_waiting_records(tmp_path):
    saved, rows = tmp_path / "model", tmp_path / "rows.jsonl"
    flags = "--id", "id", "--label-wait", 5, "--save", saved
    rows.write_text('{"id": 1, "x": 2}\n')
    json_of("replay", rows, *flags)
    KernelPerceptron.load(saved).save(saved)
    rows.write_text('{"id": 1, "label": true}\n')
    assert json_of("replay", rows, *flags, "--warm-start", saved)["examples"] == 1
