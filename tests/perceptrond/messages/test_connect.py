import base64
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mistakebound.settings import Settings
from perceptrond.messages.decoder import Decoder
from perceptrond.pipeline import Pipeline
from tests.support.cli import json_of
from tests.support.schemas import StandIn, decoded, reasons

CONNECT, DEBEZIUM = "org.apache.kafka.connect.data.", "io.debezium."
DECIMAL = {"type": "bytes", "name": CONNECT + "Decimal", "parameters": {"scale": "2"}}


def enveloped(kind, value, **others):
    schema = {"type": "struct", "fields": [kind | {"field": "x"}]}
    return json.dumps({"schema": schema, "payload": {"x": value, **others}}).encode()


def read(*payloads, **settings):
    return decoded(Decoder(Settings(**settings)), payloads)


@pytest.mark.parametrize(
    ("kind", "written", "meant"),
    [
        (DECIMAL, "/4U=", -1.23),
        (DECIMAL, 1.23, 1.23),
        (DECIMAL, None, None),
        (DECIMAL | {"parameters": {"scale": "-2"}}, "Bw==", 700),
        ({"name": DEBEZIUM + "data.VariableScaleDecimal"}, {"scale": 1, "value": "GQ=="}, 2.5),
        ({"name": CONNECT + "Date"}, 19_782, "2024-02-29"),
        ({"name": CONNECT + "Time"}, 1500, 1.5),
        ({"name": CONNECT + "Timestamp"}, 1000, "1970-01-01T00:00:01Z"),
        ({"name": DEBEZIUM + "time.Date"}, -1, "1969-12-31"),
        ({"name": DEBEZIUM + "time.MicroTime"}, 1_500_000, 1.5),
        ({"name": DEBEZIUM + "time.NanoTimestamp"}, 10**9, "1970-01-01T00:00:01Z"),
        ({"name": DEBEZIUM + "time.MicroTimestamp"}, 9223372036825200000, None),
        ({"type": "array", "items": DECIMAL}, ["ZA==", None], [1, None]),
        ({"type": "map", "values": DECIMAL}, {"k": "ZA=="}, {"k": 1}),
        ({"type": "bytes"}, "ZA==", "ZA=="),
    ],
)
def test_a_logical_type_becomes_a_plain_value(kind, written, meant):
    assert read(enveloped(kind, written)) == [{"x": meant}]


def test_each_message_is_read_with_its_own_schema():
    scaled = [enveloped(DECIMAL | {"parameters": {"scale": scale}}, "ZA==") for scale in "1211"]
    assert [record["x"] for record in read(*scaled)] == [10, 1, 10, 10]


def test_a_broken_decimal_is_rejected_by_its_field():
    records = read(enveloped(DECIMAL, "1.5"), enveloped(DECIMAL | {"parameters": {"scale": "9" * 9}}, "ZA=="))
    assert reasons(records) == ["bad_value"] * 2 and "field 'x'" in str(records[0])


def test_decimals_are_learned_as_numbers_and_predicted_from(tmp_path):
    cents = random.Random(1).choices(range(12_000), k=400)
    typed = [
        enveloped(DECIMAL, base64.b64encode(each.to_bytes(2)).decode(), label=each > 6000) for each in cents
    ]
    plain = [json.dumps({"x": each / 100, "label": each > 6000}).encode() for each in cents]
    for name, lines in {"typed": typed, "plain": plain}.items():
        (tmp_path / name).write_bytes(b"\n".join(lines))
    assert json_of("replay", tmp_path / "typed") == json_of("replay", tmp_path / "plain")
    pipeline = Pipeline(Settings())
    pipeline.process(typed)
    assert pipeline.view().predict(typed[:20]) == pipeline.view().predict(plain[:20])


def test_a_json_schema_names_the_same_types():
    decimal = {"title": CONNECT + "Decimal", "connect.parameters": {"scale": "2"}}
    row = {"properties": {"x": {"oneOf": [{"type": "null"}, decimal]}, "next": {"$ref": "#/definitions/Row"}}}
    schema = {"properties": {"rows": {"items": {"$ref": "#/definitions/Row"}}}, "definitions": {"Row": row}}
    with StandIn() as registry:
        message = registry.add(schema, "JSON") + b'{"rows": [{"x": "ZA=="}, {"x": null}]}'
        assert registry.decode(message) == [{"rows": [{"x": 1}, {"x": None}]}]


def test_json_that_was_encoded_twice_is_named():
    row = json.dumps({"x": 1, "label": True})
    twice = [
        json.dumps(each).encode() for each in (row, {"schema": {"type": "string"}, "payload": row}, "{a")
    ]
    records = read(*twice)
    assert reasons(records) == ["not_object"] * 3
    assert ["encoded twice" in str(record) for record in records] == [True, True, False]


WORDS = st.sampled_from(
    ["type", "fields", "field", "name", "parameters", "scale", "value", "items", "values", "x"]
)
NAMES = [CONNECT + "Decimal", CONNECT + "Time", CONNECT + "Date", DEBEZIUM + "data.VariableScaleDecimal"]
LEAVES = st.sampled_from([None, 2, 10**305, 10**400, 1e308, "x", "ZA==", "struct", "array", "map", *NAMES])
ANYTHING = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=8)


@given(st.dictionaries(WORDS, ANYTHING, max_size=3), st.sampled_from(NAMES), ANYTHING)
def test_any_schema_and_value_give_a_record_or_a_rejection(kind, name, value):
    assert set(reasons(read(enveloped(kind, value), enveloped(kind | {"name": name}, value)))) <= {
        None,
        "bad_value",
    }
