"""What each kind of record means."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.encoding.encoder import Encoder
from mistakebound.rejection import Reason
from mistakebound.settings import Settings
from perceptrond.messages.json import as_record
from perceptrond.pipeline import Pipeline
from tests.support.streams import BAD_RECORDS, assert_finite, learned_state, messages, mixed_records


def read(message, **options):
    """A message's features, with "category" for those that have no number, and its label."""
    model = Settings(**options)
    [encoded] = Encoder(model).encode([[as_record(message.encode())]])
    examples, [label] = encoded.examples, encoded.examples.labels
    values = ["category" if np.isnan(value) else value for value in examples.rows.values]
    return dict(zip(examples.names, values, strict=True)), label


def rejection_of(message, **options):
    ((_, rejection),) = Pipeline(Settings(**options)).process([message]).rejections
    return rejection


@pytest.mark.parametrize("label", ["1", "1.0", "true", '"1"', '"+1"', '"1.0"', '"TRUE"', '" Yes "'])
def test_positive_labels(label):
    assert read(f'{{"label": {label}}}') == ({}, 1)


@pytest.mark.parametrize("label", ["0", "-1", "0.0", "false", '"0"', '" -1"', '"0.0"', '"False"', '"NO"'])
def test_negative_labels(label):
    assert read(f'{{"label": {label}}}') == ({}, -1)


@pytest.mark.parametrize("label", [b"2", b'"spam"', b"0.5"])
def test_another_label_is_rejected_and_the_mend_is_named(label):
    rejection = rejection_of(b'{"label": %s}' % label)
    assert rejection.reason == Reason.BAD_LABEL and "--positive" in str(rejection)


@pytest.mark.parametrize(
    ("positive", "label", "sign"),
    [
        ("spam", '" Spam "', 1),
        ("spam", '"ham"', -1),
        ("spam", "1", -1),
        ("2", "2.0", 1),
        ("0", "0", 1),
        ("0", "1", -1),
    ],
)
def test_positive_names_one_value(positive, label, sign):
    assert read(f'{{"label": {label}}}', positive=positive)[1] == sign


@pytest.mark.parametrize("message", [b'{"a": 1}', b'{"a": 1, "label": null}', b'{"a": 1, "label": " "}'])
def test_no_label_is_rejected_or_only_scored(message):
    assert rejection_of(message).reason == Reason.NO_LABEL
    scoring = Pipeline(Settings(), predictions=True)
    predictions, rejections, *_ = scoring.process([message])
    assert (len(predictions), rejections, scoring.report()["examples"]) == (1, [], 0)


@pytest.mark.parametrize(
    "value", ["null", '""', '" "', '"NA"', '"N/A"', '"NaN"', '"?"', "NaN", '"null"', "[]", "{}"]
)
def test_missing_values_add_nothing(value):
    assert read(f'{{"a": {value}, "b": 2}}')[0] == {"b": 2}


@pytest.mark.parametrize(
    ("value", "features"),
    [
        ('"3.5"', {"a": 3.5}),
        ('" −3e2 "', {"a": -300}),
        ('"３.５"', {"a": 3.5}),
        ("true", {"a": 1}),
        ('"False"', {"a": 0}),
        ("1e200", {"a": 1e200}),
        ('" red "', {"a=red": "category"}),
        ('"1_000"', {"a=1_000": "category"}),
        ('"Ko\\u0308ln"', {"a=köln": "category"}),
        ('"cut \\ud83d"', {"a=cut ?": "category", "a:cut": "category"}),
        ('[0.5, {"b": "c"}]', {"a.0": 0.5, "a.1.b=c": "category"}),
    ],
)
def test_values(value, features):
    assert read(f'{{"a": {value}}}')[0] == features


@pytest.mark.parametrize(
    ("value", "name"),
    [('"NA"', "na"), ("7", "7"), ("7.0", "7"), ('"7.0"', "7"), ('"007"', "007"), ('"True"', "true")],
)
def test_categorical(value, name):
    assert read(f'{{"a": {value}}}', categorical=("a",))[0] == {f"a={name}": "category"}


def test_text_is_its_distinct_words():
    assert list(read('{"t": "Win, win FREE café!"}', text=("t",))[0]) == ["t:win", "t:free", "t:café"]


def test_label_id_and_roles_reach_into_objects():
    message = '{"m": {"y": 1, "id": 4, "zip": 10115}, "debug": {"a": 1, "b": [2]}, "debugs": 3}'
    options = {"label": "m.y", "id": "m.id", "ignore": ("debug",), "categorical": ("m.zip",)}
    assert read(message, **options) == ({"debugs": 3, "m.zip=10115": "category"}, 1)


def test_a_connect_envelope_and_a_byte_order_mark_are_opened():
    assert read('{"schema": {"type": "struct"}, "payload": {"a": 1, "label": 0}}') == ({"a": 1}, -1)
    assert read('\ufeff{"a": 1, "label": 0}') == ({"a": 1}, -1)


@pytest.mark.parametrize(("message", "reason", "named"), BAD_RECORDS, ids=range(len(BAD_RECORDS)))
def test_a_bad_record_is_rejected_by_name(message, reason, named):
    rejection = rejection_of(message, id="id")
    assert rejection.reason == reason and named in str(rejection) and len(str(rejection)) < 250


def test_records_at_the_limits_are_accepted():
    deep = b'{"label": 1, "a": ' + b"[" * 31 + b"1" + b"]" * 31 + b"}"
    wide = json.dumps({"label": 1, "a": [1] * 100_000}).encode()
    assert Pipeline(Settings()).process([deep, wide, b'{"label": 1}'.ljust(1 << 20)]).rejections == []


def test_scale_none_takes_the_unit_ball_and_its_rounding():
    assert read('{"a": 0.6, "b": 0.8000000001}', scale="none")[0] == {"a": 0.6, "b": 0.8000000001}
    assert rejection_of(b'{"a": 0.6, "b": 0.80001, "label": 1}', scale="none").reason == Reason.OUTSIDE_BALL


def test_bad_records_leave_no_trace_but_their_count():
    clean = messages(mixed_records(1000))
    dirty = clean.copy()
    for place, (message, _, _) in enumerate(BAD_RECORDS):
        dirty.insert(37 * place, message)
    expected, found = Pipeline(Settings(id="id")), Pipeline(Settings(id="id"))
    expected.process(clean)
    rejections = found.process(dirty).rejections
    assert [index for index, _ in rejections] == [37 * place for place in range(len(BAD_RECORDS))]
    assert learned_state(found) == learned_state(expected)
    assert found.report()["rejected"] == len(BAD_RECORDS)


def test_the_order_of_fields_changes_no_bit():
    records, rng = mixed_records(500), np.random.default_rng(0)
    shuffled = [{name: record[name] for name in rng.permutation(list(record)).tolist()} for record in records]
    pipelines = Pipeline(Settings(id="id")), Pipeline(Settings(id="id"))
    for pipeline, stream in zip(pipelines, (records, shuffled), strict=True):
        pipeline.process(messages(stream))
    assert learned_state(pipelines[0]) == learned_state(pipelines[1])


def test_sparse_counts_are_learned_as_well_as_text():
    rng, texts, counts = np.random.default_rng(0), [], []
    for spam in rng.random(3000) < 0.3:
        words = [f"w{k}" for k in rng.zipf(1.3, 8) % 500] + [f"{'spam' if spam else 'ham'}{rng.integers(20)}"]
        texts.append({"text": " ".join(words), "label": bool(spam)})
        counts.append({word: words.count(word) for word in words} | {"label": bool(spam)})
    as_text, as_counts = Pipeline(Settings(text=("text",))), Pipeline(Settings())
    as_text.process(texts)
    as_counts.process(counts)
    assert (
        as_counts.report()["served_mistake_ratio"] < as_text.report()["served_mistake_ratio"] + 0.005 < 0.04
    )


NAMES = st.sampled_from(["label", "id", "a", "a.0", "schema", "payload"]) | st.text(max_size=3)
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(st.characters(), max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=8,
)
LABELLED = st.builds(
    lambda fields, y: {**fields, "label": y}, st.dictionaries(NAMES, JSON, max_size=4), st.booleans()
)
MESSAGES = st.binary(max_size=30) | (JSON | LABELLED).map(lambda value: json.dumps(value).encode())
OPTIONS = [{}, {"text": ("a",), "id": "id"}, {"categorical": ("a",), "positive": "x"}, {"scale": "none"}]


@settings(max_examples=200)
@given(st.lists(MESSAGES, max_size=12), st.sampled_from([*OPTIONS, {"id": "id", "label_wait": 2}]))
def test_anything_at_all_is_an_example_or_a_named_rejection(batch, options):
    pipeline = Pipeline(Settings(budget=2, **options), predictions=True)
    predictions, rejections, *_ = pipeline.process(batch * 4)
    assert all(0 <= json.loads(prediction)["probability"] <= 1 for _, prediction in predictions)
    assert all(isinstance(rejection.reason, Reason) and str(rejection) for _, rejection in rejections)
    if "label_wait" not in options:
        answered = [index for index, _ in predictions + rejections]
        labels = set(range(4 * len(batch))) - set(answered)  # Under an id, a bare label gets no prediction.
        assert len(answered) + len(labels) == 4 * len(batch)
        assert len(labels) <= sum(pipeline.model.late_labels().values())
    assert_finite(pipeline.model.learner)
    json.dumps(pipeline.report(), allow_nan=False, ensure_ascii=False).encode()


def test_an_array_at_the_edge_of_what_can_be_parsed_is_rejected():
    arrays = [b"[" * depth + b"]" * depth for depth in range(800, 1010)]
    in_objects = [
        b'{"%s": %s, "y": 1}' % (field, array) for field in (b"label", b"id", b"x") for array in arrays
    ]
    assert len(Pipeline(Settings(id="id")).process(arrays + in_objects).rejections) == 4 * len(arrays)


@pytest.mark.parametrize("inner", [[" ".join(f"w{i}" for i in range(200))], [[[]] * 10] * 100])
def test_the_limit_on_names_holds_for_the_whole_record(inner):
    message = json.dumps({"t": {"k" * 60_000: inner}, "label": 1}).encode()
    assert rejection_of(message, text=("t",)).reason == Reason.TOO_LARGE


def test_a_long_run_of_accents_is_one_category():
    value = (
        "a" + "\u0301" * 200_000 + "\u0316" * 200_000
    )  # Normalised whole, it would outlast the test's limit.
    assert list(read(json.dumps({"a": value}, ensure_ascii=False))[0].values()) == ["category"]
