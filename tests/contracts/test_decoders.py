"""What every way of writing a message must do. tests/end_to_end has the same with a real registry."""

import functools
import json
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mistakebound.rejection import MAX_RECORD_BYTES
from mistakebound.settings import Settings
from perceptrond.messages.batch import Batch
from perceptrond.pipeline import Pipeline
from perceptrond.settings import MessageSettings
from tests.support import orders as made
from tests.support.orders import event, for_avro, for_connect, for_protobuf
from tests.support.runs import steps
from tests.support.schemas import StandIn, avro, decoded, encoded_headers

ORDERS = made.orders(300)
FORMATS = [
    "json",
    "connect",
    "framed json, no registry",
    "json schema",
    "avro",
    "avro, id in a header",
    "protobuf descriptor",
    "protobuf text",
    "protobuf, id in a header",
    "debezium json",
    "debezium connect",
    "debezium avro",
]


def as_json(value):
    return json.dumps(value).encode()


class Format:
    def __init__(self, name, registry):
        self.registry, self.prefix, self.header = registry, b"", None
        self.body = self._writer(name)
        if name.endswith("header"):
            self.header = encoded_headers(trace=b"1", __value_schema_id=self.prefix)
        needs_registry = self.prefix and "no registry" not in name
        envelope = "debezium" if "debezium" in name else None
        self.messages = MessageSettings(envelope, registry.url if needs_registry else None)
        self.is_event, self.start = bool(envelope), b"" if self.header else self.prefix
        if needs_registry:
            decoded(registry.decoder(), [self.prefix])  # From here on, nothing waits for the schema.

    def _writer(self, name):
        add = self.registry.add
        match name.removesuffix(", id in a header"):
            case "json":
                return as_json
            case "connect":
                return lambda row: as_json({"schema": made.CONNECT, "payload": for_connect(row)})
            case "framed json, no registry" | "json schema":
                self.prefix = add(made.JSON_SCHEMA, "JSON")
                return as_json
            case "avro":
                self.prefix = add(made.AVRO)
                return lambda row: avro(made.AVRO, for_avro(row))
            case "protobuf descriptor" | "protobuf text" | "protobuf":
                texts = made.PROTO, made.BUYER_PROTO
                main, buyer = texts if "text" in name else map(made.proto().descriptor, ("main", "buyer"))
                self.prefix = add(main, "PROTOBUF", {"buyer.proto": add(buyer, "PROTOBUF")}) + b"\2\2"
                return lambda row: for_protobuf(row).SerializeToString()
            case "debezium json":
                return lambda *change: as_json(event(*change))
            case "debezium connect":
                return lambda *change: as_json(
                    {"schema": made.CONNECT_EVENT, "payload": event(*change, written=for_connect)}
                )
            case "debezium avro":
                self.prefix = add(made.AVRO_EVENT)
                return lambda *change: avro(made.AVRO_EVENT, event(*change, written=for_avro))

    def write(self, row):
        return self.start + (self.body("c", row) if self.is_event else self.body(row))

    def write_label(self, row):
        if self.is_event:
            return self.start + self.body("u", row | {"amount": 0.0}, row | {"label": None})
        return self.write(row | {"amount": 0.0})

    def run(self, payloads, size=1000, **flags):
        """The report, and each prediction and rejection in order."""
        pipeline = Pipeline(Settings(id="id", **flags), predictions=True, messages=self.messages)
        outputs = {}
        for start in range(0, len(payloads), size):
            part = payloads[start : start + size]
            for step in steps(pipeline, Batch(part, headers=[self.header] * len(part))):
                outputs |= {start + at: prediction for at, prediction in step.predictions}
                outputs |= {start + at: rejection.reason for at, rejection in step.rejections}
        return pipeline.report(), sorted(outputs.items())


@pytest.fixture(scope="module")
def formats():
    with StandIn() as registry:
        yield functools.cache(lambda name: Format(name, registry))


@pytest.fixture(params=FORMATS)
def written(request, formats):
    return formats(request.param)


@pytest.mark.parametrize("size", [1000, 7])
def test_the_same_rows_give_the_same_report_and_predictions(written, formats, size):
    expected = formats("json").run(list(map(as_json, ORDERS)))
    assert expected[0]["examples"] == 300 and expected[0]["served_mistakes"] < 60
    assert written.run(list(map(written.write, ORDERS)), size) == expected


def test_a_record_means_the_same_after_it_has_waited_for_its_label(written, formats):
    def stream(form):
        records = [form.write(order | {"label": None}) for order in ORDERS]
        labels = list(map(form.write_label, ORDERS))
        return records[:40] + [each for pair in zip(labels, records[40:], strict=False) for each in pair]

    expected = formats("json").run(stream(formats("json")), label_wait=100)
    assert (expected[0]["late_labels"]["matched"], expected[0]["waiting_records"]) == (260, 40)
    assert written.run(stream(written), label_wait=100) == expected


def test_a_bad_message_costs_only_itself(written):
    good = list(map(written.write, ORDERS[:60]))
    large = written.write(ORDERS[0] | {"buyer": {"age": 1, "town": "x" * MAX_RECORD_BYTES}})
    report, outputs = written.run([*good[:30], good[30][:-1], None, large, *good[30:]])
    assert [at for at, output in outputs if not isinstance(output, bytes)] == [30, 31, 32]
    assert [outputs[31][1], outputs[32][1]] == ["tombstone", "too_large"]
    clean = written.run(good)[0]
    assert (
        report | {key: clean[key] for key in ("rejected", "rejected_by_reason", "warnings") if key in clean}
        == clean
    )


# Long counts and lengths, and the bytes that nest or end a value in each format.
HARMFUL = [
    b"\xfe" * 8 + b"\x01",
    b"\xff" * 12,
    b"\x80" * 5 + b"\x01",
    b"\0",
    b"\x0b" * 200,
    b"[" * 2000,
    b'"',
    b"null",
]
DAMAGE = st.tuples(st.floats(0, 1), st.integers(0, 12), st.binary(max_size=6) | st.sampled_from(HARMFUL))


@settings(max_examples=25)
@given(damages=st.lists(st.lists(DAMAGE, min_size=1, max_size=3), min_size=20, max_size=20))
@pytest.mark.parametrize("name", FORMATS)
def test_each_damaged_message_is_learned_or_rejected_in_bounded_memory(formats, name, damages):
    written, payloads = formats(name), []
    for order, damage in zip(ORDERS, damages, strict=False):
        body = written.write(order)[len(written.start[:5]) :]
        for where, cut, put in damage:
            at = int(where * len(body))
            body = body[:at] + put + body[at + cut :]
        payloads.append(written.start[:5] + body)
    pipeline = Pipeline(Settings(id="id", budget=16), messages=written.messages)
    batch = Batch(payloads, headers=[written.header] * 20)
    decoded(pipeline.decoder, [written.write(ORDERS[0])], [written.header])  # Its schema is fetched once.
    tracemalloc.start()
    try:
        decoded(pipeline.decoder, batch.payloads, batch.headers)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()
    rejections = [each for step in steps(pipeline, batch) for _, each in step.rejections]
    assert pipeline.report()["examples"] + len(rejections) == 20
    assert all(str(each).isprintable() and len(str(each)) < 400 for each in rejections)
