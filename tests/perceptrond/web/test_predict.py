import asyncio
import gzip
import json
from urllib.parse import quote

import pytest

from mistakebound.settings import Settings
from perceptrond.kafka.partitioner import partition_of
from perceptrond.pipeline import Pipeline
from perceptrond.web.predict import LANES, MAX_BODY_BYTES, Predictor
from perceptrond.web.published import Board
from perceptrond.web.scoring import MAX_RECORDS
from tests.support.web import JSON, call, halfspace, own, predict, serving, steady_board, trained_board

POSITIVE, NEGATIVE = {"a": 2, "b": 2, "c": 0, "d": 0}, {"a": -2, "b": -2, "c": 0, "d": 0}


@pytest.fixture(scope="module")
def url():
    with serving(trained_board()) as url:
        yield url


def test_one_record_gets_the_prediction_that_the_stream_would_give():
    board = Board()
    pipeline = Pipeline(Settings(id="id"), predictions=True)
    pipeline.process([record | {"id": n} for n, record in enumerate(halfspace(1000))])
    board.publish(0, pipeline.view())
    with serving(board) as url:
        answer = predict(url, POSITIVE | {"id": "a17"}).json
    assert answer == json.loads(pipeline.process([POSITIVE | {"id": "a17"}]).predictions[0][1])
    assert answer.keys() == {"id", "prediction", "probability", "score", "model", "version"}
    assert (answer["id"], answer["prediction"]) == ("a17", True)


def test_records_that_arrive_together_share_a_call_and_each_gets_its_own_answer(monkeypatch):
    one, other = (trained_board(count, id="id").view(0) for count in (100, 200))
    asked = [
        (one, b'{"id": 1, "a": 2}'),
        (one, b'{"a": '),
        (one, b'{"id": 3, "a": -2}'),
        (other, b'{"a": 2}'),
    ]
    expected = [view.predict([body])[0] for view, body in asked]
    calls, score = [], one.predict
    monkeypatch.setattr(one, "predict", lambda records, explain: calls.append(len(records)) or score(records))

    async def together():
        predictor = Predictor(Board(), dict.fromkeys(LANES))
        return await asyncio.gather(
            *(predictor._score(*each, None, None) for each in asked), return_exceptions=True
        )

    answers = asyncio.run(together())
    assert calls == [3]
    assert json.loads(answers.pop(1).response().body)["reason"] == expected.pop(1).reason == "not_json"
    assert [json.loads(answer.body) for answer in answers] == expected


def test_a_list_gets_a_list_in_order(url):
    answers = predict(url, [POSITIVE, NEGATIVE]).json
    assert answers == [predict(url, POSITIVE).json, predict(url, NEGATIVE).json]
    assert [answer["prediction"] for answer in answers] == [True, False]
    assert predict(url, []).json == []


def test_it_reads_what_a_message_may_hold(url):
    plain = predict(url, {"a": 2, "b": 2}).json
    assert call(url, "/predict", '\n {"a": "2", "b": 2, "c": NaN}', JSON).json == plain
    assert predict(url, {"schema": {}, "payload": {"a": 2, "b": 2}}).json == plain
    assert predict(url, {"a": 2, "b": 2}, **{"Content-Type": "Application/JSON; charset=utf-8"}).json == plain


def test_it_changes_nothing_even_with_labels_and_new_fields():
    board = Board()
    pipeline = own(board, halfspace(1000))
    saved = pipeline.model.save()
    with serving(board) as url:
        before = predict(url, POSITIVE).json
        assert predict(url, [{"a": 1e9, "new": "x", "label": False}] * 100).status == 200
        assert predict(url, POSITIVE).json == before
    assert pipeline.model.save() == saved
    assert board.counters[0].examples == 1000


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "not_json"),
        (b'{"a": ', "not_json"),
        (b'{"a": "\xff"}', "not_utf8"),
        (b"null", "not_object"),
        (b'"text"', "not_object"),
        (b'{"amount": 1e999}', "bad_value"),
        (b'{"a":' * 40 + b"1" + b"}" * 40, "too_deep"),
        (b"[" * 100_000, "too_deep"),
        (b'{"a": [' + b"1," * 100_000 + b"1]}", "too_many_fields"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_400_with_its_cause(url, body, reason):
    answer = call(url, "/predict", body, JSON)
    assert (answer.status, answer.json["reason"]) == (400, reason)


def test_a_bad_record_in_a_list_is_named(url):
    answer = call(url, "/predict", '[{"a": 1}, {"amount": Infinity}]', JSON)
    assert (answer.status, answer.json["index"]) == (400, 1)
    assert "amount" in answer.json["error"]


def test_the_limit_on_a_body_is_exact_with_or_without_a_length(url):
    full = b"{}".ljust(MAX_BODY_BYTES)
    assert call(url, "/predict", full, JSON).status == 200
    assert call(url, "/predict", full + b" ", JSON).status == 413
    assert call(url, "/predict", iter([full, b" "]), JSON).status == 413


def test_a_list_has_a_limit(url):
    assert len(predict(url, [{}] * MAX_RECORDS).json) == MAX_RECORDS
    assert predict(url, [{}] * (MAX_RECORDS + 1)).status == 413


@pytest.mark.parametrize(
    "kind", [None, "text/plain", "application/x-www-form-urlencoded", "application/jsonl"]
)
def test_another_content_type_is_415(url, kind):
    assert call(url, "/predict", "{}", {"Content-Type": kind} if kind else {}).status == 415


def test_a_compressed_body_is_415(url):
    assert call(url, "/predict", gzip.compress(b"{}"), JSON | {"Content-Encoding": "gzip"}).status == 415


def test_any_model_answers_owned_or_followed():
    board = Board(3)
    own(board, halfspace(1000))
    board.followed = {1: own(Board(2), halfspace(1000, flipped=True), model=1).view()}
    with serving(board) as url:
        answers = [predict(url, POSITIVE, query).json for query in ("", "?model=0", "?model=1")]
        assert [(answer["model"], answer["prediction"]) for answer in answers] == [(0, 1), (0, 1), (1, 0)]
        absent = predict(url, POSITIVE, "?model=2")
        assert (absent.status, absent.headers["Retry-After"]) == (503, "1")
        for model in ("3", "-1", "one", "", "9" * 5000):
            wrong = predict(url, POSITIVE, f"?model={model}")
            assert (wrong.status, "from 0 to 2" in wrong.text) == (400, True)


def test_a_key_picks_the_model_that_kafkas_partitioner_feeds():
    # The hashes are those that Java's client gives.
    hashes = {b"21": -973932308, b"foobar": -790332482, b"a-little-bit-long-string": -985981536}
    board = Board(4)
    for model in range(4):
        own(board, [], model=model)
    with serving(board) as url:
        assert predict(url, {}, "?key=21").status == 503
        for board.partitions in (4, 7, 30):
            for key, hashed in hashes.items():
                expected = (hashed & 0x7FFFFFFF) % board.partitions % 4
                assert predict(url, {}, f"?key={quote(key)}").json["model"] == expected
            for key in (b"", "Zoë & co+".encode(), *(bytes([0, 0, 0, n]) for n in range(250, 256))):
                expected = partition_of(key, board.partitions) % 4
                assert predict(url, {}, f"?key={quote(key)}").json["model"] == expected
        assert [predict(url, {}, query).status for query in ("?key=a&model=1", "?key=a&key=b")] == [400, 400]


def test_with_one_model_any_key_will_do(url):
    assert predict(url, POSITIVE, "?key=anything").json == predict(url, POSITIVE).json


def test_under_a_promise_it_gives_a_decision_that_counts_for_nothing():
    board = steady_board()
    made = own(board, halfspace(3000, noise=0.05), promise="error=0.06").report()["promise"]
    with serving(board) as url:
        answers = predict(url, [POSITIVE, {"a": 0.001, "b": 0.001, "c": 0, "d": 0}, NEGATIVE] * 50).json
        assert call(url, "/status.json").json["models"][0]["promise"] == made
    assert [answer["decision"] for answer in answers] == [True, None, False] * 50


def test_reasons_come_on_request():
    board = Board()
    own(board, halfspace(500))
    with serving(board) as url:
        record = halfspace(1)[0]
        assert "reasons" not in predict(url, record).json
        assert len(predict(url, record, "?explain=2").json["reasons"]) == 2
        assert [predict(url, record, f"?explain={bad}").status for bad in ("101", "-1", "x")] == [400] * 3
        assert "knows none" in predict(url, {"amuont": 3}).json["warning"]
