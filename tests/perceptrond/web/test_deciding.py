"""What /decide writes, as the model's owner takes it. The routes themselves are tested on a real broker."""

import json
import random

import msgspec
import numpy as np
import pytest

from mistakebound.model.decided import Decider
from mistakebound.model.model import Model
from mistakebound.settings import Settings
from perceptrond.messages.batch import Batch
from perceptrond.messages.posted import ANSWER, LABEL_HEADERS, RECEIPT, Answer
from perceptrond.pipeline import Pipeline
from perceptrond.settings import MessageSettings
from tests.support.web import JSON, call, serving, trained_board
from tools.traffic import records, unlabelled


def encoded(headers):
    def varint(number):
        number, found = 2 * number, b""
        while number > 127:
            number, found = number >> 7, found + bytes([number & 127 | 128])
        return found + bytes([number])

    texts = [text for name, value in headers for text in (name.encode(), value)]
    return varint(len(headers)) + b"".join(varint(len(text)) + text for text in texts)


def take(pipeline, messages, headers=(), keys=()):
    batch = Batch(
        [json.dumps(each).encode() for each in messages], keys=keys, headers=list(map(encoded, headers))
    )
    return [text for job in pipeline.jobs(batch) for step in job for _, text in step.predictions]


def decided(view, batch, lacking=()):
    answers = Decider(view, lacking).decide(batch, 0)
    return [Answer(msgspec.json.encode(prediction), b"", receipt) for prediction, receipt in answers]


def owner(**settings):
    pipeline = Pipeline(Settings(id="id", **settings), predictions=True, group="g")
    pipeline.process(records(60))
    return pipeline


@pytest.mark.parametrize("multiclass", [False, True])
@pytest.mark.parametrize("together", [False, True])
def test_the_answer_is_what_is_served_judged_and_booked_and_a_retry_is_nothing(multiclass, together):
    pipeline = owner(label_wait=1000, promise="error=0.2", multiclass=multiclass)
    batch, stale = records(300, 5000), pipeline.view()
    pipeline.process([each | {"label": not each["label"]} for each in records(2000, 60)])  # It now disagrees.
    before, asked = pipeline.report(), list(map(unlabelled, batch))
    answers = decided(stale, asked)
    headers = [answer.headers("g") for answer in answers + decided(pipeline.view(), asked)]
    labels = [{"id": each["id"], "label": each["label"]} for each in batch]
    if together:
        served = take(pipeline, asked * 2 + labels, headers + [LABEL_HEADERS] * 300)
    else:
        served = take(pipeline, asked * 2, headers)
        pipeline = Pipeline(Model.load(pipeline.model.save()))
        take(pipeline, labels)
    assert served == [answer.prediction for answer in answers]
    after, said = pipeline.report(), list(map(json.loads, served))
    assert {each["version"] for each in said} == {"g:0:60"}
    truth = [str(each["label"]).lower() if multiclass else each["label"] for each in batch]
    wrong = [each["prediction"] != label for each, label in zip(said, truth, strict=True)]
    bold = [each["decision"] is not None for each in said]
    assert after["served_mistakes"] - before["served_mistakes"] == sum(wrong) < 100
    assert after["promise"]["bold"] - before["promise"]["bold"] == sum(bold) > 0
    assert after["promise"]["bad"] - before["promise"]["bad"] == np.dot(bold, np.array(wrong, int))


@pytest.mark.parametrize("predictions", [False, True])
def test_with_no_waiting_a_retry_is_booked_once_and_the_labelled_record_is_still_learned(predictions):
    pipeline = Pipeline(owner(promise="flags=0.1").model, predictions=predictions)
    batch = records(40, 100)
    asked = list(map(unlabelled, batch))
    headers = [answer.headers("g") for answer in decided(pipeline.view(), asked)]
    served = take(pipeline, asked, headers)
    pipeline = Pipeline(Model.load(pipeline.model.save()), predictions=predictions, group="g")
    served += take(pipeline, asked, headers)
    assert (len(served), pipeline.report()["promise"]["records"]) == (40 * predictions, 100)
    take(pipeline, batch)
    assert (pipeline.report()["examples"], pipeline.report()["rejected"]) == (100, 0)


def test_a_burst_between_copies_cannot_make_the_flags_run_away():
    pipeline = owner(promise="flags=0.02")
    pipeline.process(records(3000, 60))
    burst, answers = [{"id": n, "a": 3.0, "b": 3.0 + n / 1e6} for n in range(4000)], []
    for start in range(0, 4000, 500):  # Each copy is as stale as the first.
        answers += decided(pipeline.view(), burst[start : start + 500], [each.receipt for each in answers])
    assert 0 < sum(json.loads(each.prediction)["decision"] for each in answers) <= 0.02 * 4000 + 20
    take(pipeline, burst, [answer.headers("g") for answer in answers])
    assert pipeline.report()["promise"]["overdraft"] == 0


@pytest.mark.parametrize("multiclass", [False, True])
def test_damaged_and_forged_headers_leave_a_sound_model(multiclass):
    pipeline, draw = owner(label_wait=100, promise="error=0.2", multiclass=multiclass), random.Random(0)
    batch = records(600, 100)
    headers = [dict(each.headers("g")) for each in decided(pipeline.view(), list(map(unlabelled, batch)))]
    for each in headers:
        name = draw.choice([ANSWER, RECEIPT, RECEIPT, RECEIPT])
        at, size = draw.randrange(len(each[name])), draw.choice([1, 2, 8])
        each[name] = (
            each[name][:at]
            + draw.choice([b"\xff" * size, b"\x7f" * size, b"", draw.randbytes(size)])
            + each[name][at + size :]
        )
    served = take(pipeline, batch, [list(each.items()) for each in headers])
    assert len(list(map(json.loads, served))) == 600
    assert any("/decide's headers" in warning for warning in pipeline.view().report()["warnings"])
    restored = Pipeline(Model.load(pipeline.model.save()), predictions=True)
    assert restored.report()["examples"] == 660
    assert all(0 <= json.loads(each)["probability"] <= 1 for each in take(restored, records(50, 9000)))


def test_another_groups_answer_is_not_taken():
    pipeline, asked = owner(label_wait=10), [unlabelled(records(1, 100)[0])]
    [answer] = decided(Pipeline(Settings(id="id"), group="other").view(), asked)
    [served] = take(pipeline, asked, [answer.headers("other")])
    assert json.loads(served)["version"] == "g:0:60"


def test_what_is_posted_is_plain_among_change_events():
    model, [record] = owner(label_wait=10).model, records(1, 100)
    pipeline = Pipeline(model, predictions=True, messages=MessageSettings(envelope="debezium"))
    [answer] = decided(pipeline.view(), [unlabelled(record)])
    take(
        pipeline,
        [unlabelled(record), {"id": record["id"], "label": True}],
        [answer.headers("g"), LABEL_HEADERS],
    )
    assert pipeline.report()["late_labels"]["matched"] == 1


@pytest.mark.parametrize("size", [1, 7, 400])
def test_a_version_counts_what_was_learned_before_whatever_the_batches(size):
    batch, pipeline = records(200), Pipeline(Settings(id="id", label_wait=10), predictions=True, group="g")
    messages = [each for one in batch for each in (unlabelled(one), {"id": one["id"], "label": one["label"]})]
    served = [each for at in range(0, 400, size) for each in take(pipeline, messages[at : at + size])]
    assert [json.loads(each)["version"] for each in served] == [f"g:0:{n}" for n in range(200)]
    pipeline.model.begin_lineage(3)
    [answer] = Pipeline(Model.load(pipeline.model.save()), group="g").view().predict([{"a": 1}])
    assert answer["version"] == "g:4:200"


@pytest.mark.parametrize("spelling", ["%s", '"%s"', '{"id": "%s"}'])
@pytest.mark.parametrize("count", [3, 100])
def test_a_message_with_no_id_goes_by_its_key(spelling, count):
    batch, pipeline = records(count), Pipeline(Settings(id="id", label_wait=1000), predictions=True)
    keys = [(spelling % each["id"]).encode() for each in batch]
    served = take(pipeline, [{"a": each["a"], "label": None} for each in batch], keys=keys)
    assert [json.loads(each)["id"] for each in served] == [each["id"] for each in batch]
    take(pipeline, [{"label": None}] + [{"label": each["label"]} for each in batch[1:]], keys=keys)
    assert [pipeline.report()["late_labels"][key] for key in ("matched", "withdrawn")] == [count - 1, 1]


@pytest.mark.parametrize("path", ["/decide", "/label"])
def test_the_routes_say_what_they_lack(path, tmp_path):
    board, token = trained_board(50), tmp_path / "token"
    token.write_text("secret")
    with serving(board) as url:
        answer = call(url, path, "{}", JSON)
        assert answer.status == 403 and "--token-file" in answer.json["error"]
    with serving(board, token) as url:
        assert call(url, path, "{}", JSON).status == 401
        answer = call(url, path, "{}", JSON | {"Authorization": "Bearer secret"})
        assert answer.status == 403 and "no broker" in answer.json["error"]
