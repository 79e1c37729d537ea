"""What Connect's converters write where a format lacks a null or a decimal."""

import pytest

from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from perceptrond.settings import MessageSettings
from tests.support.schemas import Proto, StandIn, avro, avro_record, protobuf, varint

TEXT = """syntax = "proto3";
message Row { int32 id = 1; double x = 2; bool label = 3; }
message Verdict { int32 id = 1; bool label = 2; string by = 3; }
message Envelope { Row before = 1; Row after = 2; string op = 3; }
message Priced {
  message VariableScaleDecimal { int32 scale = 1; bytes value = 2; }
  VariableScaleDecimal price = 1;
}"""
TYPES = ["Row", "Verdict", "Envelope", "Priced"]


@pytest.fixture(scope="module")
def registry():
    with StandIn() as started:
        yield started


@pytest.fixture(scope="module")
def write(registry):
    made = Proto(TEXT)
    prefix = registry.add(made.descriptor(), "PROTOBUF")
    registry.decode(prefix + b"\0")
    return lambda name, **fields: prefix + protobuf(made[name](**fields), TYPES.index(name))


def after(registry, messages, **flags):
    pipeline = Pipeline(Settings(id="id", **flags), messages=MessageSettings(None, registry.url))
    pipeline.process(messages)
    report = pipeline.report()
    return report["waiting_records"], report["late_labels"]["matched"], report["late_labels"]["corrected"]


@pytest.mark.parametrize("count", [4, 100])
def test_a_false_that_may_be_unset_waits_and_a_late_one_is_a_label(registry, write, count):
    rows = [write("Row", id=n, x=n) for n in range(1, count + 1)]
    assert after(registry, rows, label_wait=500) == (count, 0, 0)
    assert after(registry, rows) == (0, 0, 0)
    late = [write("Verdict", id=1), write("Verdict", id=2, by="ann"), write("Verdict", id=3, label=True)]
    assert after(registry, [*rows, *late, *rows], label_wait=500) == (count - 3, 3, 0)


def test_so_does_a_change_events_until_an_update_makes_it_true(registry, write):
    events = [write("Envelope", op="c", after={"id": n, "x": n}) for n in (1, 2, 3)]
    events += [write("Envelope", op="u", after={"id": n, "x": 9, "label": n == 1}) for n in (1, 2)]
    assert after(registry, events, label_wait=500) == (2, 1, 0)


def test_a_decimal_that_brings_its_own_scale_is_a_number(registry, write):
    digits = (-12345).to_bytes(2, signed=True)
    schema = avro_record(price={"type": "bytes", "logicalType": "big-decimal"})
    in_avro = registry.add(schema) + avro(
        avro_record(price="bytes"), {"price": varint(2) + digits + varint(2)}
    )
    in_protobuf = write("Priced", price={"scale": 2, "value": digits})
    assert registry.decode(in_avro, in_protobuf) == [{"price": -123.45}] * 2
