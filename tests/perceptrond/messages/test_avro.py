import json
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pytest

from perceptrond.messages.batch import Batch
from tests.support.schemas import StandIn, avro, avro_record, reasons, varint

NOON = datetime(2024, 2, 29, 12, 0, 1, 500_000, UTC)
AN_ID = uuid.UUID(int=7)


@pytest.fixture(scope="module")
def registry():
    with StandIn() as started:
        yield started


def logical(kind, name, /, **more):
    return {"type": kind, "logicalType": name, **more}


@pytest.mark.parametrize(
    ("kind", "written", "read"),
    [
        (logical("bytes", "decimal", precision=9, scale=2), Decimal("-12.30"), -12.3),
        (logical("bytes", "decimal", precision=30, scale=2), Decimal(2**70 + 1), 2**70 + 1),
        (logical("fixed", "decimal", name="F", size=4, precision=8, scale=3), Decimal("0.125"), 0.125),
        (logical("long", "timestamp-millis"), NOON, "2024-02-29T12:00:01.500000Z"),
        (logical("long", "timestamp-micros"), NOON, "2024-02-29T12:00:01.500000Z"),
        (logical("long", "timestamp-nanos"), -1_000_000_000, "1969-12-31T23:59:59Z"),
        (logical("long", "local-timestamp-millis"), 0, "1970-01-01T00:00:00Z"),
        (logical("long", "timestamp-millis"), 9223372036825200000, None),
        (logical("int", "date"), date(2024, 2, 29), "2024-02-29"),
        (logical("int", "time-millis"), time(1, 0, 0, 500_000), 3600.5),
        (logical("string", "uuid"), AN_ID, str(AN_ID)),
        (logical("fixed", "uuid", name="F", size=16), AN_ID.bytes, str(AN_ID)),
        (logical("double", "date"), 1.5, 1.5),
        (logical("long", "no-such-type"), 5, 5),
        ({"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}, 10**6, "1970-01-01T00:00:01Z"),
        (
            avro_record("V", scale="int", value="bytes")
            | {"connect.name": "io.debezium.data.VariableScaleDecimal"},
            {"scale": 1, "value": b"\x19"},
            2.5,
        ),
        ("bytes", b"\xff\x00", "/wA="),
        ("long", 2**63 - 1, 2**63 - 1),
        (["null", "int", logical("long", "timestamp-millis")], 5, 5),
        (["null", "string", logical("int", "date")], date(1970, 1, 2), "1970-01-02"),
        ({"type": "map", "values": {"type": "array", "items": "bytes"}}, {"k": [b"a"]}, {"k": ["YQ=="]}),
        ({"type": "array", "items": "null"}, [None, None], [None, None]),
    ],
)
def test_a_typed_value_becomes_a_plain_one(registry, kind, written, read):
    schema = avro_record(x=kind)
    [record] = registry.decode(registry.add(schema) + avro(schema, {"x": written}))
    assert json.dumps(record) == json.dumps({"x": read})


def test_long_bytes_stay_distinct_and_short(registry):
    schema = avro_record(x="bytes")
    prefix = registry.add(schema)
    first, second = registry.decode(
        *(prefix + avro(schema, {"x": bytes(9999) + end}) for end in (b"a", b"b"))
    )
    assert first != second and len(first["x"]) < 100


def test_each_message_is_read_with_its_own_version(registry):
    old, new = avro_record(a="int", gone="string"), avro_record(extra=["null", "double"], a="long")
    first = registry.add(old) + avro(old, {"a": 1, "gone": "x"})
    second = registry.add(new) + avro(new, {"a": 2, "extra": 0.5})
    assert registry.decode(first, second, first) == [
        {"a": 1, "gone": "x"},
        {"a": 2, "extra": 0.5},
        {"a": 1, "gone": "x"},
    ]


def test_references_resolve_through_namespaces_and_a_union_may_be_the_top(registry):
    place = avro_record("Place", town="string") | {"namespace": "geo"}
    sale = avro_record("shop.Sale", to="geo.Place", box=avro_record("Box", kg="int"), spare=["null", "Box"])
    refund = avro_record("shop.Refund", back="geo.Place")
    shared, named = {"geo.Place": registry.add(place)}, {}
    imports = {each["name"]: registry.add(each, imports=shared) for each in (sale, refund)}
    prefix = registry.add(list(imports), imports=imports)
    union = [fastavro.parse_schema(each, named) for each in (place, sale, refund)][1:]
    rows = [{"to": {"town": "a"}, "box": {"kg": 1}, "spare": {"kg": 2}}, {"back": {"town": "b"}}]
    assert registry.decode(*(prefix + avro(union, row) for row in rows)) == rows


def test_a_body_must_fit_its_schema_exactly(registry):
    prefix = registry.add(avro_record(a="int", b="string"))
    bodies = [b"\2\2x", b"\2\2xy", b"\2\4x", b"", b"\2\2\xff"]
    records = registry.decode(*(prefix + body for body in bodies), registry.add('"int"') + b"\2")
    assert reasons(records) == [None, *["undecodable"] * 4, "not_object"]
    assert "1 bytes are left over" in str(records[1])


def doubling(times):
    inner = avro_record("R0")
    for level in range(1, times):
        inner = avro_record(f"R{level}", left=inner, right=f"R{level - 1}")
    return inner


def array_of(items):
    return avro_record(x={"type": "array", "items": items})


@pytest.mark.parametrize(
    ("schema", "body", "reason"),
    [
        (array_of("null"), varint(2**60), "too_many_fields"),
        (array_of(avro_record("Empty")), varint(2**60), "too_many_fields"),
        (array_of({"type": "fixed", "name": "Nothing", "size": 0}), varint(2**60), "too_many_fields"),
        (
            array_of({"type": "array", "items": "null"}),
            varint(9999) + (varint(9999) + b"\0") * 9999,
            "too_many_fields",
        ),
        (array_of("int"), varint(2**60), "undecodable"),
        (avro_record(x="bytes"), varint(2**60), "undecodable"),
        (doubling(30), b"", "too_many_fields"),
        (avro_record(next=["null", "Row"]), b"\2" * 500_000, "too_deep"),
        (avro_record(next="Row"), b"", "too_deep"),
        (array_of("Row"), b"\2" * 500_000, "too_deep"),
        (
            avro_record(x=logical("bytes", "decimal", scale=2)),
            varint(500_000) + b"\1" * 500_000,
            "undecodable",
        ),
        (avro_record(x=logical("bytes", "decimal", scale=10**9)), b"\2\1", "undecodable"),
        (array_of({"type": "enum", "name": "E", "symbols": ["A" * 9999]}), b"\0", "unknown_schema"),
    ],
    ids=range(13),
)
def test_a_small_message_cannot_expand_without_limit(registry, schema, body, reason):
    assert reasons(registry.decode(registry.add(schema) + body)) == [reason]


def test_a_recursive_type_is_read_as_deep_as_json_is(registry):
    schema, row = avro_record(next=["null", "Row"]), None
    for _ in range(32):
        row = {"next": row}
    assert registry.decode(registry.add(schema) + avro(schema, row)) == [row]


def test_messages_that_expand_are_handed_over_a_few_at_a_time(registry):
    message = registry.add(array_of("null")) + varint(60_000) + b"\0"
    registry.decode(message)
    assert list(map(len, registry.decoder().blocks(Batch([message] * 6)))) == [2, 2, 2]
