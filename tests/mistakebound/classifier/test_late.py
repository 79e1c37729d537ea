"""Predicting a record now, and giving its label later."""

import datetime as dt
import json
import pickle

import pandas as pd
import pytest

from mistakebound import KernelPerceptron, Rejection
from tests.support.cli import json_of
from tests.support.payments import by_time, chargebacks, payments

PAYMENTS = payments(3000)
MESSAGES = by_time(PAYMENTS, chargebacks(PAYMENTS))[:3000]
MESSAGES.insert(500, {"txn_id": "p400", "fraud": None})


def feed(model, messages):
    for message in messages:
        x = {name: value for name, value in message.items() if name != "txn_id"}
        if "fraud" in message:
            model.label_one(message["txn_id"], message["fraud"], message.get("cb_time"))
        else:
            yield model.serve_one(message["txn_id"], x)


def test_it_gives_replays_answers_and_report_across_a_pickle_and_a_file(tmp_path):
    path, out = tmp_path / "messages.jsonl", tmp_path / "predictions.jsonl"
    path.write_text("".join(json.dumps(message) + "\n" for message in MESSAGES))
    flags = [
        "--label",
        "fraud",
        "--id",
        "txn_id",
        "--event-time",
        "ts",
        "--label-time",
        "cb_time",
        "--budget",
        16,
    ]
    flags += ["--label-timeout", "18h", "--unlabelled-is", "negative", "--promise", "flags=0.02"]
    expected = json_of("replay", path, *flags, "--predictions", out)
    model = KernelPerceptron(
        16,
        event_time="ts",
        label_timeout=dt.timedelta(hours=18),
        unlabelled_is="negative",
        promise="flags=0.02",
    )
    answers = list(feed(model, MESSAGES[:501]))
    model = pickle.loads(pickle.dumps(model))
    answers += feed(model, MESSAGES[501:2000])
    model.save(tmp_path / "model")
    model = KernelPerceptron.load(tmp_path / "model")
    answers += feed(model, MESSAGES[2000:])
    served, report = list(map(json.loads, out.read_text().splitlines())), model.report()
    keys = ("id", "prediction", "probability", "score", "decision")
    assert [[each[key] for key in keys] for each in answers] == [
        [each[key] for key in keys] for each in served
    ]
    assert report | {"warnings": []} == {key: expected[key] for key in report} | {"warnings": []}
    assert (
        report["waiting_records"]
        and report["late_labels"]["withdrawn"] == 1 <= report["late_labels"]["expired"]
    )
    json_of("replay", path, *flags, "--warm-start", tmp_path / "model")


def test_many_classes_are_corrected_and_come_back_as_they_were_given():
    model = KernelPerceptron(16, multiclass=True, label_wait=100)
    for n in range(300):
        model.serve_one(n, {"x": n % 3})
        model.label_one(str(n), 0)
        model.label_one(n, 10 * (n % 3))
    assert [model.predict_one({"x": x}) for x in range(3)] == [0, 10, 20]
    assert model.serve_one("new", {"x": 2})["prediction"] == 20
    counts = model.report()["late_labels"]
    assert (counts["matched"], counts["corrected"], counts["repeated"]) == (300, 200, 100)


def test_prompt_labels_move_the_time_of_a_model_that_waits():
    rows = pd.DataFrame({"ts": pd.date_range("2026-01-01", periods=60, freq="h"), "x": range(60)})
    one, many = (KernelPerceptron(8, event_time="ts", label_timeout="1d") for _ in range(2))
    for model in (one, many):
        model.serve_one("a", {"x": 0}, time="2026-01-01")
    many.learn_many(rows, rows.x % 2 == 0)
    for x in rows.to_dict("records"):
        one.learn_one(x, x["x"] % 2 == 0)
    assert one.report() == many.report()
    assert (one.report()["examples"], one.report()["late_labels"]["expired"]) == (60, 1)


def test_waiting_can_be_turned_on_later_and_not_off_while_records_wait():
    model = KernelPerceptron(8)
    model.learn_one({"x": 1}, True)
    with pytest.raises(ValueError, match="label_wait"):
        model.serve_one(1, {"x": 1})
    model.label_timeout = "1h"
    model.serve_one(1, {"x": 1}, time=5)
    with pytest.raises(ValueError, match="label_wait"):
        model.label_timeout = None
    assert model.clone().label_timeout == "1h" and model.report()["waiting_records"] == 1


@pytest.mark.parametrize(
    ("identity", "time", "said"), [(None, 5, "no id"), (1, "soon", "'soon'"), (1, None, "no time")]
)
def test_a_refused_record_changes_nothing(identity, time, said):
    model = KernelPerceptron(8, label_timeout=60)
    with pytest.raises(Rejection, match=said):
        model.serve_one(identity, {"x": 1}, time)
    assert model.report()["waiting_records"] == 0
