"""Confluent's serializers, a real registry and a real broker."""

import json
import time

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference
from playwright.sync_api import expect

from tests.support import orders as made
from tests.support.browser import browser, errors, visit  # noqa: F401
from tests.support.confluent import Confluent, id_in_header, serialized
from tests.support.orders import event, for_avro, for_protobuf
from tests.support.programs import require
from tests.support.schemas import Proto, avro, avro_record, protobuf, varint
from tools.registry import Registry

# The first test may have to build the registry.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("registry"), pytest.mark.timeout(1200)]

ORDERS = made.orders(600)
# A fifth of the real timeouts, and an outage that outlasts them all.
OUTAGE_SECONDS = 12
SHORT = {"messages.registry.TIMEOUT_SECONDS": 2, "web.published.STUCK_SECONDS": 12, "stuck": 12}


@pytest.fixture(scope="module")
def registry():
    require("java", "Java 17 or later")
    require("mvn", "Maven")
    with Registry() as started:
        yield started


@pytest.fixture
def confluent(broker, registry):
    return Confluent(broker, registry)


def written(form, confluent, topic, rows):
    """The rows as messages with their headers."""
    if form == "json":
        return [(json.dumps(row).encode(), []) for row in rows]
    if form == "protobuf text":  # As Java's serializer registers it.
        register = confluent.client.register_schema
        register("buyer-text", Schema(made.BUYER_PROTO, "PROTOBUF"))
        imports = [SchemaReference("buyer.proto", "buyer-text", 1)]
        prefix = register(topic, Schema(made.PROTO, "PROTOBUF", imports)).to_bytes(5)
        return [(prefix + protobuf(for_protobuf(row), 1), []) for row in rows]
    if form == "avro with a reference":
        confluent.client.register_schema("buyer", Schema(json.dumps(made.BUYER), "AVRO"))
        text = json.dumps(made.AVRO).replace(json.dumps(made.BUYER), '"Buyer"')
        serializer = confluent.avro(Schema(text, "AVRO", [SchemaReference("Buyer", "buyer", 1)]))
        return serialized(topic, serializer, list(map(for_avro, rows)))
    serializer, convert = {
        "avro": (confluent.avro(made.AVRO), for_avro),
        "avro, id in a header": (confluent.avro(made.AVRO, id_in_header), for_avro),
        "protobuf": (confluent.protobuf(made.proto()["Order"]), for_protobuf),
        "protobuf, id in a header": (confluent.protobuf(made.proto()["Order"], id_in_header), for_protobuf),
        "json schema": (confluent.json(made.JSON_SCHEMA), dict),
        "debezium avro": (confluent.avro(made.AVRO_EVENT), lambda row: event("c", row, None, for_avro)),
    }[form]
    return serialized(topic, serializer, list(map(convert, rows)))


def mixed(forms, confluent, topic, rows):
    """The formats take turns, a few messages at a time."""
    each = [written(form, confluent, f"{topic}-{number}", rows) for number, form in enumerate(forms)]
    return [each[at // 25 % len(forms)][at] for at in range(len(rows))]


def learn(group, confluent, messages, *flags, **timing):
    confluent.send(group.topic, messages)
    daemon = group.start(*flags, **timing)
    daemon.until(lambda: daemon.examples(), "the first example")
    return group.settle()


def facts(report):
    return {key: report[key] for key in report.keys() - {"warnings"}}


FRAMED = ["avro", "protobuf", "json schema", "avro with a reference", "protobuf text"]


@pytest.mark.parametrize(
    ("forms", "flags"),
    [
        ([*FRAMED, "json", "avro, id in a header", "protobuf, id in a header"], ["--schema-registry"]),
        (["json schema"], []),
        (["debezium avro"], ["--schema-registry"]),
    ],
    ids=["every format", "framed json with no registry", "debezium"],
)
def test_the_same_rows_give_the_same_report_as_json(group, confluent, registry, forms, flags):
    group.create()
    messages = mixed(forms, confluent, group.topic, ORDERS)
    [report] = learn(group, confluent, messages, *flags, *[registry.url][: len(flags)])
    assert report["examples"] == len(ORDERS)
    assert facts(report) == facts(group.replay(ORDERS))


def test_rows_that_begin_false_are_corrected_by_updates_with_no_before(group, confluent, registry):
    group.create()
    changes = [each for row in ORDERS for each in (("c", row | {"label": False}), ("u", row))]
    events = [event(op, row, None, for_avro) for op, row in changes]
    messages = serialized(group.topic, confluent.avro(made.AVRO_EVENT), events)
    [report] = learn(group, confluent, messages, "--schema-registry", registry.url)
    assert report["late_labels"]["corrected"] == sum(row["label"] for row in ORDERS)
    assert report["positives"] == sum(row["label"] for row in ORDERS[:-1])  # The last has not had its turn.


def framed(confluent, subject, schema, kind="AVRO", **imports):
    """The prefix of that schema's messages. `imports` maps names to subjects."""
    references = [SchemaReference(name, each, 1) for name, each in imports.items()]
    text = schema if isinstance(schema, str) else json.dumps(schema)
    return confluent.client.register_schema(subject, Schema(text, kind, references)).to_bytes(5)


def report_on(group, confluent, registry, values, *flags):
    group.create()
    confluent.send(group.topic, [(value, []) for value in values])
    return group.learn([], "--schema-registry", registry.url, *flags)[0]


def test_of_two_imports_with_one_name_the_first_listed_counts(group, confluent, registry):
    for name in ("first", "second"):
        framed(confluent, name, avro_record("Inner", **{name: "int"}))
    framed(confluent, "middle", avro_record("Middle", m="Inner"), Inner="second")
    root = framed(
        confluent, group.topic, avro_record(i="Inner", label="boolean"), Inner="first", Middle="middle"
    )
    report = report_on(group, confluent, registry, [root + varint(n) + bytes([n > 150]) for n in range(300)])
    assert [field["name"] for field in report["fields"]] == ["i.first"]


def test_a_protobuf_label_that_may_be_unset_waits(group, confluent, registry):
    text = 'syntax = "proto3"; message Row { int32 id = 1; double x = 2; bool label = 3; }'
    prefix, row = framed(confluent, group.topic, text, "PROTOBUF"), Proto(text)["Row"]
    values = [prefix + protobuf(row(id=n, x=n), 0) for n in range(1, 101)]
    report = report_on(group, confluent, registry, values, "--label-wait", 500)
    assert (report["waiting_records"], report["examples"]) == (100, 0)


@pytest.mark.parametrize("kind", ["AVRO", "PROTOBUF"])
def test_a_decimal_that_brings_its_own_scale_is_learned_as_a_number(group, confluent, registry, kind):
    text = """syntax = "proto3"; message Priced {
      message VariableScaleDecimal { int32 scale = 1; bytes value = 2; }
      VariableScaleDecimal price = 1; bool label = 2;
    }"""
    schema = avro_record(price={"type": "bytes", "logicalType": "big-decimal"}, label="boolean")
    prefix = framed(confluent, group.topic, schema if kind == "AVRO" else text, kind)
    priced = Proto(text)["Priced"]

    def written(cents):
        digits, label = cents.to_bytes(2), cents % 2 == 1
        if kind == "PROTOBUF":
            return protobuf(priced(price={"scale": 2, "value": digits}, label=label), 0)
        row = {"price": varint(2) + digits + varint(2), "label": label}
        return avro(avro_record(price="bytes", label="boolean"), row)

    report = report_on(group, confluent, registry, [prefix + written(cents) for cents in range(300, 600)])
    assert [(field["name"], field["kind"]) for field in report["fields"]] == [("price", "number")]


def test_records_wait_through_a_restart_for_labels_in_another_format(group, confluent, registry):
    group.create()
    group.broker.create_topic(group.labels)
    rows = [row | {"label": None} for row in ORDERS]
    verdicts = [{"id": row["id"], "label": row["label"]} for row in ORDERS]
    records = written("avro", confluent, group.topic, rows)
    bad = [(records[0][0][:-3], []), ((10**6).to_bytes(5) + b"\2", []), (b"\0\xff\xff\xff\xff\2", [])]
    bad.append((bytes(6), []))
    confluent.send(group.topic, records + bad)
    flags = ["--schema-registry", registry.url, "--label-wait", 1000, "--labels-topic", group.labels]
    daemon = group.start(*flags, *group.outputs)
    daemon.until(lambda: daemon.status()["owned"], "the model")
    assert group.settle()[0]["waiting_records"] == len(rows)
    daemon.kill()

    verdict = made.proto()["Verdict"]
    values = [verdict(**each) for each in verdicts]
    confluent.send(group.labels, serialized(group.labels, confluent.protobuf(verdict), values))
    group.start(*flags, *group.outputs)
    [report] = group.settle(group.labels)
    expected = group.replay(rows + verdicts, "--label-wait", 1000)
    expected |= {"rejected": 4, "rejected_by_reason": {"undecodable": 1, "unknown_schema": 3}}
    assert report["examples"] == len(rows) and facts(report) == facts(expected)
    assert [letter.value for letter in group.read(group.dead_letters)] == [value for value, _ in bad]


def test_a_registry_that_stops_for_longer_than_every_timeout_loses_and_repeats_nothing(
    group, confluent, registry
):
    """It keeps its schemas in memory, so it is stopped with SIGSTOP."""
    group.create()
    rows = ORDERS[:300] + [row | {"gift": number % 2} for number, row in enumerate(ORDERS[300:])]
    evolved = made.AVRO | {"fields": made.AVRO["fields"] + avro_record(gift="int")["fields"]}
    messages = written("avro", confluent, group.topic, rows[:300])
    messages += serialized(group.topic, confluent.avro(evolved), list(map(for_avro, rows[300:])))
    flags = ["--schema-registry", registry.url, *group.outputs]
    learn(group, confluent, messages[:200], *flags, **SHORT)

    def waits(daemon):
        status, why = daemon.get("/readyz")
        gauge = 'perceptrond_schema_registry_waiting{model="0"} 1'
        return status == 503 and registry.url in why and gauge in daemon.get("/metrics")[1]

    registry.freeze()
    try:
        [first] = group.daemons
        confluent.send(group.topic, messages[200:])
        first.until(lambda: waits(first) and first.examples() == 300, "the wait at the new schema")
        first.kill()
        second = group.start(*flags, **SHORT)
        second.until(lambda: waits(second), "the wait after the restart")
        time.sleep(OUTAGE_SECONDS)
        assert waits(second) and registry.url in second.get("/status.json")[1]
    finally:
        registry.thaw()

    [report] = group.settle()
    assert facts(report) == facts(group.replay(rows))
    assert [json.loads(each.value)["id"] for each in group.read(group.predictions)] == [
        row["id"] for row in rows
    ]
    assert not group.read(group.dead_letters) and not waits(second.until_ready())
    assert second.log.count(registry.url) < 6


def test_the_page_names_a_registry_that_is_down_once_and_until_it_is_back(group, confluent, registry, visit):  # noqa: F811
    group.create()
    confluent.send(group.topic, written("avro", confluent, group.topic, ORDERS[:100]))
    registry.freeze()
    try:
        daemon = group.start("--schema-registry", registry.url, **SHORT)
        daemon.until(lambda: daemon.get("/healthz")[0], "the page")
        page = visit(daemon.url)
        expect(page.locator("#warnings")).to_contain_text(registry.url)
        expect(page.locator("#warnings li")).to_have_count(1)
        expect(page.locator("#warnings .bad")).to_contain_text(
            "Records wait in Kafka meanwhile, and none is lost."
        )
    finally:
        registry.thaw()
    expect(page.locator("#figures dd").first).to_have_text("100")
    expect(page.locator("#warnings")).not_to_contain_text("registry")
    page.close()
