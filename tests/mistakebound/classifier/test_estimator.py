"""The library as people use it: their own labels, their tables, and the daemon's snapshots."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river import checks, evaluate, metrics
from scipy import sparse

from mistakebound import KernelPerceptron, Rejection
from tests.support.classes import blobs
from tests.support.cli import invoke, json_of
from tests.support.late import delayed
from tests.support.streams import messages, mixed_records

VALUES = np.random.default_rng(0).normal(size=500).tolist()
X, Y = pd.DataFrame({"a": VALUES}), pd.Series([value > 0 for value in VALUES])


def learned(X, y, **settings):
    model = KernelPerceptron(**settings)
    model.learn_many(X, y)
    return model


@pytest.mark.parametrize(
    "settings", [{"multiclass": True}, {"own_labels": True}, {"promise": "error=0.1"}], ids=str
)
def test_rivers_checks_pass(settings):
    checks.check_estimator(KernelPerceptron(**settings))


@pytest.mark.parametrize(
    ("no", "yes", "settings"),
    [("ham", "spam", {"positive": "spam"}), ("ham", "spam", {}), ("0", "1", {}), (-1, 1, {}), (1, 2, {})],
)
@pytest.mark.parametrize("mode", ["own_labels", "multiclass"])
def test_river_scores_it_on_the_callers_own_labels(no, yes, settings, mode):
    model = KernelPerceptron(**{mode: True}, **(settings if mode == "own_labels" else {}))
    stream = [({"a": a}, yes if a > 0 else no) for a in VALUES]
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.96
    model = pickle.loads(pickle.dumps(model))
    assert set(model.predict_proba_one({"a": 2})) == {no, yes} and model.predict_one({"a": 2}) == yes


def test_a_third_label_is_refused():
    model = learned(X, np.where(Y, "spam", "ham"))
    with pytest.raises(Rejection, match="multiclass"):
        model.learn_one({"a": 1}, "eggs")


@pytest.mark.parametrize(
    ("table", "labels"),
    [
        (X, Y.to_frame("target")),
        (pl.from_pandas(X), pl.Series(Y.tolist())),
        (pl.from_pandas(X), pl.DataFrame({"target": Y.tolist()})),
        (pa.table(X), pa.chunked_array([Y.values])),
        (X.values, Y.values[:, None]),
        (X.values.tolist(), Y.tolist()),
        (sparse.csr_array(X.values), Y.values),
    ],
    ids=lambda value: type(value).__module__.split(".")[0],
)
def test_every_kind_of_table_gives_the_same_model_and_answers_in_its_kind(table, labels):
    model, expected = learned(table, labels), learned(X, Y)
    assert model.report()["log_loss"] == expected.report()["log_loss"]
    answers = model.predict_proba_many(table)
    assert type(answers) is (np.ndarray if sparse.issparse(table) or type(table) is list else type(table))
    np.testing.assert_array_equal(np.array(answers), expected.predict_proba_many(X))
    assert np.array(model.predict_many(table)).tolist() == expected.predict_many(X).tolist()


def test_a_category_column_of_numbers_holds_categories_in_dicts_too():
    codes = np.random.default_rng(0).integers(100, size=2000)
    shops, risky = pd.DataFrame({"shop": pd.Categorical(codes)}), codes * 7 % 3 == 0
    model, told = learned(shops, risky), learned(shops, risky, categorical="shop")
    assert model.report() == told.report()
    assert model.predict_proba_one({"shop": 6}) == told.predict_proba_one({"shop": 6})


@pytest.mark.parametrize("kind", [bool, int, float])
def test_sparse_dummies_are_scored_alike_one_or_many_at_a_time(kind):
    dummies = pd.get_dummies(pd.Series(list("abc") * 100), sparse=True, dtype=kind)
    model = learned(dummies, pd.Series([True, False, False] * 100))
    assert (
        model.predict_proba_many(dummies)[True][0]
        == model.predict_proba_one(dummies.to_dict("records")[0])[True]
    )


def test_a_column_of_times_is_learned():
    times = pd.Series(pd.date_range("2026-01-01", periods=2000, freq="37min"))
    model = learned(times.to_frame("at"), (times.dt.hour < 6) | (times.dt.day_of_week == 6))
    assert model.report()["served_mistake_ratio"] < 0.05 and model.report()["fields"][0]["kind"] == "time"


def test_it_explains_and_decides():
    model = learned(X.assign(noise=VALUES[::-1]), Y, promise="error=0.05")
    effects = model.explain_one({"a": -2, "noise": 1})
    assert list(effects) == ["a", "noise"] and effects["a"] < -1
    assert (
        model.decide_one({"a": 2, "noise": 0}),
        KernelPerceptron(promise="error=0.05").decide_one({}),
    ) == (True, None)


def replayed(tmp_path, records, *flags):
    source, out = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    source.write_bytes(b"\n".join(records))
    json_of("replay", source, "--id", "id", "--predictions", out, *flags)
    return [json.loads(line) for line in out.read_text().splitlines()]


@pytest.mark.parametrize("multiclass", [False, True])
def test_a_model_passes_from_the_library_to_the_daemon_and_back(multiclass, tmp_path):
    records, path = blobs(900, 4) if multiclass else mixed_records(900), tmp_path / "model"
    flags = ["--warm-start", path, "--save", path, *["--multiclass"] * multiclass]

    def served(model, part):
        for record in part:
            x = {name: value for name, value in record.items() if name not in ("id", "label")}
            chances = model.predict_proba_one(x)
            yield model.predict_one(x), max(chances.values(), default=None) if multiclass else chances[True]
            model.learn_one(x, record["label"])

    model = KernelPerceptron(multiclass=multiclass)
    list(served(model, records[:300]))
    model.save(path)
    by_daemon = replayed(tmp_path, messages(records[300:600]), *flags)
    assert [(each["prediction"], each["probability"]) for each in by_daemon] == list(
        served(model, records[300:600])
    )
    back = KernelPerceptron.load(path)
    assert back.predict_proba_one(records[0]) == model.predict_proba_one(
        records[0] | {"id": None, "label": None}
    )
    assert list(served(back, records[600:])) == list(served(model, records[600:]))


def test_of_a_daemons_two_models_it_loads_the_one_that_serves(tmp_path):
    path, flags = tmp_path / "model", ["--label-wait", 300, "--unlabelled-is", "negative"]
    replayed(tmp_path, delayed(20, keep=bool)[:1500], *flags, "--save", path)
    probe = {"id": "new", "a": 1, "b": 90, "plan": "pro"}
    [answer] = replayed(tmp_path, messages([probe]), *flags, "--warm-start", path)
    assert KernelPerceptron.load(path).predict_proba_one(probe)[True] == answer["probability"]


def test_own_labels_survive_a_file_and_a_damaged_one_is_named(tmp_path):
    path = tmp_path / "model"
    learned(X, np.where(Y, 7, 3), multiclass=True).save(path)
    assert KernelPerceptron.load(path).predict_one({"a": 1}) == 7
    assert invoke("inspect", path).exit_code == 0
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="model: the snapshot is cut short"):
        KernelPerceptron.load(path)
