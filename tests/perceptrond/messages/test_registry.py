import json
import time
import uuid
from contextlib import suppress

import pytest

from mistakebound.settings import Settings
from perceptrond.errors import Unavailable, UsageError
from perceptrond.messages import readers
from perceptrond.messages.batch import Batch, Partition
from perceptrond.messages.decoder import Decoder
from perceptrond.pipeline import Pipeline
from perceptrond.settings import MessageSettings
from tests.support.cli import invoke
from tests.support.programs import free_port, require
from tests.support.runs import steps
from tests.support.schemas import StandIn, avro_record, decoded, encoded_headers, reasons
from tools.certificates import Authority
from tools.processes import wait_until

ROW = avro_record(x="int", label="boolean")
BODY, RECORD = b"\2\1", {"x": 1, "label": True}


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setattr(readers, "RETRY_SECONDS", 0.05)
    with StandIn() as started:
        yield started


def decoder_for(url, **settings):
    named = {f"schema_registry_{name}": value for name, value in settings.items()}
    return Decoder(Settings(), MessageSettings(schema_registry=url, **named))


def why_it_waits(decoder, message, text):
    def said():
        with pytest.raises(Unavailable) as wait:
            list(decoder.blocks(Batch([message])))
        return text in str(wait.value) and str(wait.value)

    return wait_until(said, repr(text), 20)


def test_a_schema_is_fetched_once_for_all_the_models(registry):
    message = registry.add(ROW) + BODY
    assert registry.decode(message, message) + registry.decode(message) == [RECORD] * 3
    assert [path for _, path in registry.requests] == ["/schemas/ids/1"]


def on_topic(registry, topic, message):
    def read():
        with suppress(Unavailable):
            return list(registry.decoder().blocks(Batch([message], partitions=[Partition(topic, 0)])))

    return wait_until(read, "the schema", 60)[0][0]


def test_it_is_asked_as_confluents_client_asks(registry):
    on_topic(registry, "a", registry.add(ROW) + BODY)
    on_topic(registry, "a", registry.add('syntax = "proto3"; message Row {}', "PROTOBUF") + b"\0")
    assert [path.removeprefix("/schemas/ids/") for _, path in registry.requests] == [
        "1?subject=a-value",
        "3?subject=a-value",
        "3?subject=a-value&format=serialized",
    ]


@pytest.mark.parametrize("status", [400, 500], ids=["Apicurio 3", "Karapace"])
def test_avro_is_read_from_a_registry_that_cannot_serialize_it(registry, status):
    message, usual = registry.add(ROW) + BODY, registry.respond
    registry.respond = lambda request: (status, {}) if "format=" in request.path else usual(request)
    assert registry.decode(message) == [RECORD]


def test_a_refusal_of_one_schema_is_not_taken_for_its_absence(registry):
    message, usual = registry.add(ROW) + BODY, registry.respond
    registry.respond = lambda request: (400, {}) if "/ids/" in request.path else usual(request)
    why_it_waits(registry.decoder(), message, "(HTTP 400)")


def test_an_id_and_its_imports_are_those_of_the_topics_context(registry):
    message, usual = registry.add(ROW) + BODY, registry.respond
    imports = [{"name": "Other", "subject": "other", "version": 1}]
    in_context = {"subject": ":.eu:a-value", "schema": '"Other"', "references": imports}
    other = json.dumps(avro_record("Other", y="int", label="boolean"))
    registry.paths["/subjects/%3A.eu%3Aother/versions/1"] = {"schema": other}
    answers = {"a-value": (200, in_context), "b-value": (404, {"error_code": 40403}), "c-value": (403, {})}
    registry.respond = lambda request: answers.get(request.path.partition("subject=")[2]) or usual(request)
    assert [on_topic(registry, topic, message) for topic in "abc"] == [
        {"y": 1, "label": True},
        RECORD,
        RECORD,
    ]


def test_of_two_imports_with_one_name_the_first_listed_counts(registry):
    first, second = (registry.add(avro_record("Inner", **{name: "int"})) for name in ("first", "second"))
    middle = registry.add(avro_record("Middle", m="Inner"), imports={"Inner": second})
    root = registry.add(avro_record(i="Inner"), imports={"Inner": first, "Middle": middle})
    assert registry.decode(root + b"\2") == [{"i": {"first": 1}}]


def test_plain_json_may_share_the_topic(registry):
    assert registry.decode(b'{"x": 2}', registry.add(ROW) + BODY) == [{"x": 2}, RECORD]


def test_a_header_may_name_the_schema_by_its_guid(registry):
    registry.add(ROW)
    known, unknown = uuid.UUID(int=1), uuid.UUID(int=2)
    registry.paths[f"/schemas/guids/{known}"] = registry.paths["/schemas/ids/1"]
    headers = [encoded_headers(__value_schema_id=b"\1" + guid.bytes) for guid in (known, unknown, known)]
    first, second, third = registry.decode(BODY, BODY, None, headers=headers)
    assert first == RECORD and reasons([second, third]) == ["unknown_schema", "tombstone"]
    assert str(unknown) in str(second)


def test_without_a_registry_only_framed_json_is_read():
    header = encoded_headers(__value_schema_id=b"\1" + bytes(16))
    payloads = [b'\0\0\0\0\7{"x": 1}', b"\0\0\0\0\7" + BODY, b"\0\0\0\0\7{\1", b"\0", b'{"x": 1}', BODY]
    records = decoded(Decoder(Settings()), payloads, [None] * 4 + [header] * 2)
    assert reasons(records) == [None, *["schema_registry"] * 3, None, "schema_registry"]
    assert reasons(decoded(Decoder(Settings()), payloads[:4])) == reasons(records[:4])
    [(_, rejection)] = Pipeline(Settings()).process([payloads[1]]).rejections
    assert "--schema-registry" in str(rejection)


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ((503, {}), "is failing (HTTP 503)"),
        ((400, {"error_code": 400}), "(HTTP 400)"),
        ((422, {"error_code": 42201}), "(HTTP 422)"),
        ((429, {}), "is failing (HTTP 429)"),
        ((403, {}), "refuses the login"),
        ((404, {"error_code": 404}), "Check the path"),
        ((200, "<html>"), "Check the path"),
        ((302, {}), "(HTTP 302)"),
    ],
)
def test_a_registry_in_trouble_holds_messages_back_and_rejects_none(registry, answer, text):
    message, registry.answer = registry.add(ROW) + BODY, answer
    assert registry.url in why_it_waits(registry.decoder(), message, text)
    registry.answer = None
    assert registry.decode(message) == [RECORD]
    assert not any("elsewhere" in path for _, path in registry.requests)


def test_a_registry_that_is_not_there_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    assert url in why_it_waits(decoder_for(url), bytes(6), "Connection refused")


def test_a_registry_that_hangs_holds_back_only_what_needs_it(registry):
    known, new = registry.add(ROW) + BODY, registry.add(ROW) + BODY
    registry.decode(known)
    registry.awake.clear()
    pipeline, taken = Pipeline(Settings(), messages=MessageSettings(None, registry.url)), []
    with pytest.raises(Unavailable, match="has not yet given schema 3"):
        taken.extend(step.taken for step in steps(pipeline, Batch([known, known, new, known])))
    assert taken == [2] and pipeline.report()["examples"] == 2
    for _ in range(5):
        why_it_waits(registry.decoder(), new, "has not yet given")
    assert registry.decode(known) == [RECORD] and len(registry.requests) == 2
    registry.awake.set()
    assert registry.decode(new) == [RECORD]


def test_an_unknown_id_is_asked_about_again_only_after_a_while(registry, monkeypatch):
    message = (1).to_bytes(5) + BODY
    assert reasons(registry.decode(*[message] * 500)) == ["unknown_schema"] * 500
    assert len(registry.requests) == 1
    registry.add(ROW)
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + readers.REFUSAL_SECONDS)
    assert registry.decode(message) == [RECORD]


def test_a_stream_of_unknown_ids_is_paced_and_a_good_one_among_them_is_kept(registry, monkeypatch):
    monkeypatch.setattr(readers, "BURST", 5)
    monkeypatch.setattr(readers, "MAX_REFUSALS", 10)
    began, good = time.monotonic(), registry.add(ROW) + BODY
    records = registry.decode(*(number.to_bytes(5) + BODY for number in range(100, 130)), good)
    assert reasons(records) == ["unknown_schema"] * 30 + [None]
    for count, (when, _) in enumerate(registry.requests):
        assert count <= 5 + (when - began) * readers.LOOKUPS_A_SECOND


def test_a_schema_that_cannot_be_used_is_a_rejection(registry):
    schemas = [
        registry.add("{"),
        registry.add(avro_record(x="Lost")),
        registry.add("<a/>", "XSD"),
        registry.add(avro_record(x="Lost"), imports={"Lost": (999).to_bytes(5)}),
        registry.add(ROW | {"doc": "x" * (8 << 20)}),
    ]
    records = registry.decode(*(prefix + BODY for prefix in schemas))
    assert reasons(records) == ["unknown_schema"] * 5
    for record, cause in zip(
        records[1:], ["Lost is not defined", "XSD", "lacks its import", "8 MiB"], strict=True
    ):
        assert cause in str(record)


def test_a_login_over_tls_is_read_again_and_shown_nowhere(tmp_path, monkeypatch, caplog):
    require("openssl", "openssl")
    monkeypatch.setattr(readers, "RETRY_SECONDS", 0.05)
    authority, password = Authority(tmp_path), tmp_path / "password"
    password.write_text("old-sécret\n")
    with StandIn(authority.issue("registry")) as registry:
        message, registry.login = registry.add(ROW) + BODY, "key:new-sécret".encode()
        login = {"username": "key", "password_file": password}
        said = why_it_waits(decoder_for(registry.url, **login), message, "--schema-registry-ca")
        decoder = decoder_for(registry.url, ca=authority.certificate, **login)
        said += why_it_waits(decoder, message, "refuses the login (HTTP 401)")
        password.unlink()
        said += why_it_waits(decoder, message, "Cannot read --schema-registry-password-file")
        password.write_text("new-sécret\n")
        assert decoded(decoder, [message]) == [RECORD]
    assert "cret" not in said + caplog.text and "Basic" not in said + caplog.text


@pytest.mark.parametrize(
    ("url", "settings", "text"),
    [
        ("https://key:secret@127.0.0.1", {}, "must not hold a user"),
        ("127.0.0.1:8081", {}, "one URL"),
        ("http://127.0.0.1:80811", {}, "one URL"),
        ("file:///secret", {}, "one URL"),
        ("http://127.0.0.1:1,http://127.0.0.1:2", {}, "one URL"),
        ("http://127.0.0.1?token=secret", {}, "one URL"),
        ("http://127.0.0.1", {"username": "key"}, "goes with"),
        ("http://127.0.0.1", {"password": "secret"}, "goes with"),
        ("http://127.0.0.1", {"ca": __file__}, "https://"),
        ("https://127.0.0.1", {"ca": __file__}, "no PEM certificate"),
        (None, {"username": "key"}, "need --schema-registry"),
    ],
)
def test_settings_that_cannot_work_are_refused_at_once(url, settings, text):
    with pytest.raises(UsageError, match=text) as refusal:
        decoder_for(url, **settings)
    assert "secret" not in str(refusal.value)


def test_replay_takes_the_registry_and_hides_its_password(registry, tmp_path):
    path, registry.login = tmp_path / "framed.jsonl", b"key:secret"
    path.write_bytes(b'{"x": 0, "label": 0}\n' + registry.add({}, "JSON") + b'{"x": 1, "label": 1}\n')
    flags = [
        "--format",
        "jsonl",
        "--schema-registry",
        registry.url,
        "--schema-registry-username",
        "key",
        "--json",
    ]
    result = invoke("replay", path, *flags, env={"PERCEPTROND_SCHEMA_REGISTRY_PASSWORD": "secret"})
    assert '"examples": 2' in result.stdout and registry.requests and "secret" not in result.output
