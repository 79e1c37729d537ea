"""Dead letters and predictions."""

import json

from tests.support.group import until_logged
from tools import traffic
from tools.traffic import records

BAD = {
    b"\xff\xfe{}": "not_utf8",
    b'{"a": 1, "label": tru': "not_json",
    b"": "not_json",
    b"[1, 2]": "not_object",
    b"\x00\x00\x00\x00\x07\x02\x04": "schema_registry",
    b'{"label": 1, "a": ' + b"[" * 40 + b"]" * 40 + b"}": "too_deep",
    b'{"label": 1, "a": [' + b"1," * 100_001 + b"1]}": "too_many_fields",
    b'{"label": 1, "a": "' + b"x" * (1 << 20) + b'"}': "too_large",
    b'{"id": "x", "a": 1}': "no_label",
    b'{"id": "x", "a": 1, "label": "spam"}': "bad_label",
    b'{"id": "x", "a": 1e999, "label": 1}': "bad_value",
}
ROOMY = {"max.message.bytes": str(4 << 20)}


def counts_aside(report):
    return {key: value for key, value in report.items() if not key.startswith("rejected")}


def test_each_bad_record_is_forwarded_unchanged_and_leaves_the_model_alone(group):
    clean = records(50 * len(BAD))
    group.broker.create_topic(group.topic, 1, ROOMY)
    group.broker.create_topic(group.dead_letters, 1, ROOMY)
    expected = []
    with traffic.producer(group.broker, max_request_size=4 << 20) as producer:
        for number, (bad, reason) in enumerate(BAD.items()):
            for record in clean[50 * number : 50 * (number + 1)]:
                producer.send(group.topic, traffic.encoded(record))
            key, headers = b"\x80k%d" % number, [("trace", b"\x00\x01"), ("reason", b"an earlier one")]
            offset = producer.send(group.topic, bad, key, headers).get(60).offset
            origin = {"reason": reason, "topic": group.topic, "partition": "0", "offset": str(offset)}
            expected.append((key, bad, {"trace": b"\x00\x01"} | {k: v.encode() for k, v in origin.items()}))
        producer.send(group.topic, None, b"a tombstone")

    [report] = group.learn([], "--dead-letter-topic", group.dead_letters)

    assert counts_aside(report) == counts_aside(group.replay(clean))
    assert report["rejected"] == len(BAD) + 1
    letters = group.read(group.dead_letters)
    assert all(letter.headers[:2] == headers and len(letter.headers) == 7 for letter in letters)
    assert all(dict(letter.headers)["detail"] for letter in letters)
    found = [(each.key, each.value, {k: v for k, v in each.headers if k != "detail"}) for each in letters]
    assert found == expected


def test_what_is_too_large_for_its_topic_does_not_stop_the_daemon(group):
    group.create()
    for topic in (group.dead_letters, group.predictions):
        group.broker.create_topic(topic, 1, {"max.message.bytes": "2000"})
    group.send([b"x" * 5000, *(b"small %d" % n for n in range(100)), *records(100)])
    with traffic.producer(group.broker) as producer:
        producer.send(group.topic, traffic.encoded(records(1, 100)[0]), key=b"k" * 3000)
    daemon = group.start(*group.outputs)

    assert group.settle()[0]["examples"] == 101
    stub, *others = group.read(group.dead_letters)
    assert stub.value == b""
    assert dict(stub.headers).items() >= {"omitted_bytes": b"5000", "offset": b"0"}.items()
    assert [letter.value for letter in others] == [b"small %d" % n for n in range(100)]
    assert len(group.read(group.predictions)) == 100
    until_logged(daemon, "raise its max.message.bytes", times=2)


def test_a_record_without_a_label_is_predicted_under_its_key_and_not_learned(group):
    group.create()
    unlabelled = {"id": "new", "a": 2.0, "b": 2.0}
    [report] = group.learn([*records(300), unlabelled], *group.outputs)

    assert (report["examples"], report["rejected"]) == (300, 0)
    last = group.read(group.predictions)[-1]
    assert last.key == b"new"
    assert json.loads(last.value).items() >= {"id": "new", "prediction": True, "model": 0}.items()
    assert group.read(group.dead_letters) == []


def test_a_compacted_output_topic_that_refuses_a_keyless_record_is_named(group):
    group.create()
    group.broker.create_topic(group.dead_letters, 1, {"cleanup.policy": "compact"})
    group.send([b"no key"])
    daemon = group.start(*group.outputs)
    assert daemon.wait() == 2
    assert "cleanup.policy=delete" in daemon.log
