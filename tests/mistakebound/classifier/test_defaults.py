"""With no arguments, the library takes ordinary labels, frames and values rightly, or says what is wrong."""

import enum
import pickle
import uuid
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from river import evaluate, metrics

from mistakebound import KernelPerceptron, Rejection

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 2)), columns=["amount", "age"])
Y = X["amount"] + 0.3 * np.random.default_rng(1).normal(size=400) > 0
Size = enum.Enum("Size", "SMALL LARGE")


def learned(X, y=Y, one_by_one=False, **arguments):
    model = KernelPerceptron(16, **arguments)
    if not one_by_one:
        model.learn_many(X, y)
    for x, label in zip(X.to_dict("records"), y, strict=True) if one_by_one else ():
        model.predict_one(x)
        model.learn_one(x, label)
    return model


def state(model):
    return model.__getstate__()["snapshot"]


@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), (-1, 1), (0, 1), (False, True), ("ham", "spam")])
def test_it_predicts_the_callers_labels(no, yes):
    stream = [(x, yes if y else no) for x, y in zip(X.to_dict("records"), Y, strict=True)]
    model = KernelPerceptron(16)
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.85
    for each in (model, pickle.loads(pickle.dumps(model))):
        predictions = [each.predict_one({"amount": amount}) for amount in (-2, 2)]
        assert predictions == [no, yes] and type(predictions[0]) is type(no)
    assert learned(X, np.where(Y, yes, no), own_labels=False, positive=yes).predict_one({"amount": 2}) is True


def test_a_label_that_has_yet_to_come_is_a_boolean_only_beside_booleans():
    assert KernelPerceptron().predict_one({"a": 1}) is False
    for label, other in ((True, False), (1, 0), ("yes", None)):
        model = KernelPerceptron(threshold=0.999)
        model.learn_one({"a": 1}, label)
        assert repr(model.predict_one({"a": 1})) == repr(other)


@pytest.mark.parametrize("waits", [None, 100])
@pytest.mark.parametrize("one_by_one", [False, True])
@pytest.mark.parametrize(
    ("frame", "arguments", "warning"),
    [
        (X.assign(fraud=Y), {}, "field 'fraud' equals the label.* ignore=…"),
        (
            X.assign(user_id=range(400)),
            {},
            "'user_id' looks like an id, not a feature; leave it out with ignore=…$",
        ),
        (X, {"ignore": ["agee"]}, "no record has had the field 'agee'; the nearest name is 'age'"),
    ],
)
def test_it_warns_once_where_replay_does(frame, arguments, warning, one_by_one, waits):
    with pytest.warns(UserWarning, match=warning) as caught:
        model = learned(frame, Y, one_by_one, label_wait=waits, **arguments)
        assert model.report()["warnings"] == [str(each.message) for each in caught]
    assert [each.filename for each in caught] == [__file__]


def test_it_warns_of_renamed_columns_but_not_of_gaps_or_new_fields():
    model = learned(X)
    model.predict_many(X[["amount"]])
    model.predict_many(X.assign(town="Oslo"))
    with pytest.warns(UserWarning, match="X lacks the field 'age', and has 'years'"):
        model.predict_many(X.rename(columns={"age": "years"}))
    with pytest.warns(UserWarning, match="knows none of the fields of x.*nearest name is 'amount'"):
        learned(X).predict_one({"Amount": 1.0})


def test_an_index_in_another_order_is_refused_by_name():
    model, weights = KernelPerceptron(), pd.Series(1.0, X.index)
    with pytest.raises(ValueError, match=r"y has the index of X in another order; pass y.loc\[X.index\]"):
        model.learn_many(X, Y.sort_values())
    with pytest.raises(ValueError, match="w has the index of X in another order"):
        model.learn_many(X, Y, weights[::-1])
    model.learn_many(X[200:], pd.Series(Y[200:].tolist()))  # Another index altogether says nothing.
    assert model.report()["examples"] == 200


@pytest.mark.parametrize(("column", "bad"), [("amount", np.inf), ("y", None), ("w", -1.0)])
def test_a_bad_row_is_named(column, bad):
    frame = pd.concat([X.assign(y=Y.astype(object), w=1.0)] * 4).set_axis([f"r{i}" for i in range(1600)])
    frame.loc["r1500", column] = bad
    with pytest.raises(Rejection, match=r"^row 1500, with the index 'r1500': "):
        KernelPerceptron().learn_many(frame[["amount"]], frame["y"], frame["w"])


@pytest.mark.parametrize(
    ("value", "meant"),
    [
        (timedelta(minutes=2), 120),
        (pd.Timedelta("2min"), 120),
        (np.timedelta64(2, "m"), 120),
        (np.timedelta64("NaT"), None),
        (pd.Interval(0, 10), "(0, 10]"),
        (pd.Period("2026Q1"), "2026Q1"),
        (Size.LARGE, "LARGE"),
        (uuid.UUID(int=10**30), str(uuid.UUID(int=10**30))),
        ({"rush", "gift", 7}, ["7", "gift", "rush"]),
        ({"sizes": [Size.SMALL]}, {"sizes": ["SMALL"]}),
    ],
)
def test_a_value_of_pythons_is_read_as_a_message_would_carry_it(value, meant):
    expected, one = KernelPerceptron(16), KernelPerceptron(16)
    expected.learn_one({"v": meant}, True)
    one.learn_one({"v": value}, True)
    assert state(one) == state(expected) == state(learned(pd.DataFrame({"v": [value]}), [True]))


def test_the_bands_of_cut_are_categories():
    report = learned(pd.DataFrame({"band": pd.cut(X["amount"], 8)})).report()
    assert [field["kind"] for field in report["fields"]] == ["category"]
    assert report["served_mistake_ratio"] < 0.2


def test_a_sparse_frame_that_leaves_out_nan_is_its_dense_form():
    frame = X.round().where(X["age"] > -0.5)
    assert state(learned(frame.astype(pd.SparseDtype(float)))) == state(learned(frame))


def test_a_bare_string_is_a_text():
    texts, one = (
        ["the parcel is late" if y else "the parcel is fine" for y in Y[:60]],
        KernelPerceptron(16, text="text"),
    )
    for text, y in zip(texts, Y, strict=False):
        one.learn_one(text, y)
    assert one.predict_one("late again") and not one.predict_one("fine again")
    for many in (texts, pd.Series(texts), pd.DataFrame({"text": texts})):
        assert state(learned(many, Y[:60], text="text")) == state(one)


def test_a_late_and_rare_positive_is_not_missed_by_the_sample():
    model = KernelPerceptron(16, positive="fraud")
    with pytest.warns(UserWarning, match="no label equals 'fraud'"):
        for i in range(1300):
            model.learn_one({"a": i % 7}, "fraud" if i == 1200 else ("fine", "refund")[i % 2])
    assert model.report()["warnings"] == []


@pytest.mark.parametrize("waits", [{}, {"label_wait": 100}])
@pytest.mark.parametrize(("negative", "third"), [(0, -1), (-1, 0), (False, np.int64(-1)), (-1.0, "no")])
def test_minus_one_beside_zero_is_refused_and_changes_nothing(negative, third, waits):
    model = KernelPerceptron(16, **waits)
    for y in negative, 1:
        model.learn_one({"amount": 1}, y)
        for each in model, pickle.loads(pickle.dumps(model)):
            before = state(each)
            with pytest.raises(Rejection, match=f"a third, since the negative label is {int(negative)}"):
                each.learn_one({"amount": 2}, third)
            assert state(each) == before


def test_a_table_with_both_negatives_settles_neither_and_a_named_positive_allows_both():
    model, labels = KernelPerceptron(16), [-1, 1, 0]
    with pytest.raises(Rejection, match="is a third"):
        model.learn_many(X[:3], labels)
    model.learn_many(X[:3], [0, 1, 0])
    for each in model, learned(X[:3], labels, positive=1), learned(X[:3], labels, multiclass=True):
        assert each.report()["examples"] == 3


def test_with_words_it_explains_as_the_daemon_does():
    notes = np.where(X["amount"] > 0, "a free voucher", "a free lunch")
    model = learned(X[["age"]].assign(note=notes), text=["note"])
    x = {"age": 0.5, "note": "a free voucher"}
    note, age = model.explain_one(x, words=True)
    assert (note["field"], note["words"][0]) == ("note", "voucher") and "words" not in age
    assert model.explain_one(x) == {"note": note["effect"], "age": age["effect"]}
