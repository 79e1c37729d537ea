"""/decide and /label on a real broker, and labels that find their model whoever partitioned them."""

import json
import zlib
from collections import Counter

import numpy as np
import pytest

from tests.support.cli import invoke, json_of
from tests.support.promises import worst_window
from tests.support.visits import visits
from tests.support.web import JSON, call, samples
from tools import traffic
from tools.traffic import records, unlabelled


def post(daemon, path, value):
    return call(daemon.url, path, json.dumps(value), JSON | {"Authorization": "Bearer secret"})


def start(group, *flags, **options):
    (token := group.folder / "token").write_text("secret")
    daemon = group.start("--token-file", token, *group.outputs, *flags, **options).until_ready()
    daemon.until(lambda: len(daemon.status()["models"]) == len(daemon.status()["summaries"]), "every model")
    return daemon


def label_of(record):
    return {"id": record["id"], "label": record["label"]}


def send_as_librdkafka(group, topic, messages, partitions):
    with traffic.producer(group.broker) as producer:
        for message in messages:
            key = traffic.key_of(message)
            producer.send(topic, traffic.encoded(message), key, partition=zlib.crc32(key) % partitions)


@pytest.mark.parametrize("promise", ["flags=0.02", pytest.param("error=0.1", marks=pytest.mark.slow)])
def test_a_closed_loop_on_two_processes_keeps_the_promise_and_serves_each_answer_once(group, promise):
    group.create()
    flags = ["--label-wait", 5000, "--promise", promise]
    daemons = [start(group, *flags, session=20) for _ in range(2)]
    group.send(records(300))
    group.settle()
    batch, answers = records(4000, 300), []
    for turn, at in enumerate(range(0, len(batch), 40)):
        some, daemon, other = batch[at : at + 40], daemons[turn % 2], daemons[1 - turn % 2]
        given = post(daemon, "/decide", list(map(unlabelled, some))).json
        assert post(daemon, "/decide", unlabelled(some[0])).json == given[0]
        assert post(other, "/decide", unlabelled(some[1])).status == 200
        declined = [promise.startswith("flags") and each["decision"] for each in given]
        labels = [
            label_of(each) | ({"label": None} if no else {}) for each, no in zip(some, declined, strict=True)
        ]
        assert post(other, "/label", labels).status == 202
        answers += given
    [report] = group.settle()
    assert [json.loads(each.value) for each in group.read(group.predictions)][300:] == answers
    assert len(group.read(group.topic)) <= 300 + 2 * 4000 + 100 and not group.read(group.dead_letters)

    kept, bold = report["promise"], np.array([each["decision"] is not None for each in answers])
    if promise.startswith("flags"):
        flagged = np.array([each["decision"] for each in answers])
        costs = flagged - 0.02
        assert report["late_labels"]["withdrawn"] == flagged.sum() > 20 and kept["slack"] <= 3 * 20
    else:
        wrong = np.array([each["decision"] != one["label"] for each, one in zip(answers, batch, strict=True)])
        costs = bold * (wrong - 0.1)
        assert bold.mean() > 0.5
    assert kept["records"] == 4300 and worst_window(costs) <= kept["slack"] + kept["forgiven"] + 1e-9
    counted = samples(daemons[0].get("/metrics")[1])
    assert (counted["decide_requests_total{code=200}"], counted["label_requests_total{code=202}"]) == (
        150,
        50,
    )


def test_a_bad_list_writes_nothing_and_a_failed_write_is_503_until_it_is_retried(group):
    group.create(max_message_bytes=3000)
    daemon = start(group, "--label-wait", 100)
    good = {"id": "a", "x": 1}
    for path, bad, reason in [
        ("/decide", {"x": 1}, "bad_id"),
        ("/decide", {"id": "b", "label": None}, "bad_value"),
        ("/decide", 7, "not_object"),
        ("/label", {"id": "a"}, "no_label"),
        ("/label", {"id": "a", "label": "perhaps"}, "bad_label"),
    ]:
        answer = post(daemon, path, [good | {"label": True}, bad])
        assert (answer.status, answer.json["reason"], answer.json["index"]) == (400, reason, 1)
    assert post(daemon, "/decide", good | {"note": "x" * 4000}).status == 503
    assert not group.read(group.topic)
    assert post(daemon, "/decide", good).status == 200
    [written] = group.read(group.topic)
    assert (written.key, json.loads(written.value)) == (b"a", good)


def test_an_unmatched_label_is_a_dead_letter_though_its_wait_ends_after_a_restart(group):
    group.create()
    flags, strays = ["--label-wait", 2, *group.outputs], [{"id": f"s{n}", "label": True} for n in range(3)]
    group.learn(strays[:2], *flags)
    assert not group.read(group.dead_letters)
    [report] = group.learn(strays[2:], *flags)
    [letter] = group.read(group.dead_letters)
    headers = dict(letter.headers)
    assert (letter.key, json.loads(letter.value), report["late_labels"]["unmatched"]) == (b"s0", strays[0], 1)
    assert [headers[name] for name in ("reason", "topic", "offset")] == [
        b"unmatched",
        group.topic.encode(),
        b"0",
    ]


def test_labels_from_another_partitioner_reach_four_models_and_strays_count_once(group):
    group.create(partitions=4)
    group.broker.create_topic(group.labels, 3)
    flags = ["--models", 4, "--labels-topic", group.labels, "--label-wait", 700]
    first, batch = start(group, *flags), records(2000)
    strays = [{"id": f"s{n}", "label": True} for n in range(20)]
    group.send(map(unlabelled, batch))
    send_as_librdkafka(group, group.labels, strays, 3)
    second = start(group, *flags)
    group.settle(group.labels)
    send_as_librdkafka(group, group.labels, map(label_of, batch[:1000]), 3)
    first.until(lambda: sum(each["examples"] for each in second.status()["models"]) >= 1000, "the labels")
    first.kill()
    with traffic.producer(group.broker) as producer:  # With no keys at all.
        for each in [*map(label_of, batch[1000:]), label_of(batch[0]) | {"label": not batch[0]["label"]}]:
            producer.send(group.labels, traffic.encoded(each))
    counts = sum((Counter(each["late_labels"]) for each in group.settle(group.labels)), Counter())
    assert counts == {"matched": 2000, "unmatched": 20, "corrected": 1}
    assert sorted(each.key.decode() for each in group.read(group.dead_letters)) == sorted(
        each["id"] for each in strays
    )


def test_a_key_follows_the_topics_own_partitioner_on_every_route(group):
    group.create(partitions=4)
    daemon = start(group, "--models", 2, "--label-wait", 1000)
    keys = {f"r{n}": zlib.crc32(b"r%d" % n) % 2 for n in range(30)}
    assert any(
        "key's model" in post(daemon, f"/predict?key={key}", {"a": 1}).json.get("warning", "") for key in keys
    )
    send_as_librdkafka(group, group.topic, map(unlabelled, records(100)), 4)
    daemon.until(
        lambda: sum(each["waiting_records"] for each in daemon.status()["models"]) == 100, "the records"
    )
    for key, model in keys.items():
        answer = post(daemon, f"/predict?key={key}", {"a": 1}).json
        assert answer["model"] == model and "key's model" not in answer.get("warning", "")
        assert post(daemon, f"/decide?key={key}", {"id": f"new {key}", "a": 1}).json["model"] == model
        assert post(daemon, f"/label?key={key}", {"id": f"new {key}", "label": True}).status == 202
    assert post(daemon, "/label", list(map(label_of, records(100)))).status == 202
    assert sum(report["late_labels"]["matched"] for report in group.settle()) == 130


@pytest.mark.slow
def test_each_restore_begins_a_lineage(group):
    group.create()
    group.learn(records(10))
    assert invoke("inspect", *group.where, "--save", group.folder / "backup").exit_code == 0
    for _ in range(2):
        json_of("restore", group.folder / "backup", *group.where, "--topic", group.topic, "--resume")
    assert post(start(group), "/predict", {"a": 1}).json["version"] == f"{group.name}:2:10"


@pytest.mark.slow
def test_a_restored_model_goes_on_in_every_partition_of_the_labels(group):
    group.create(partitions=2)
    group.broker.create_topic(group.labels, 2)
    flags, batch = ["--models", 2, "--labels-topic", group.labels, "--label-wait", 500], records(200)
    send_as_librdkafka(group, group.labels, map(label_of, batch[:100]), 2)
    group.send(map(unlabelled, batch))
    daemon = group.start(*flags)
    group.settle(group.labels)
    assert daemon.stop() == 0
    assert invoke("inspect", *group.where, "--model", 0, "--save", group.folder / "backup").exit_code == 0
    json_of(
        "restore", group.folder / "backup", *group.where, "--topic", group.topic, "--start-from", "earliest"
    )
    send_as_librdkafka(group, group.labels, map(label_of, batch[100:]), 2)
    group.start(*flags)
    assert sum(report["late_labels"]["matched"] for report in group.settle(group.labels)) == 200


def test_an_entitys_history_survives_a_kill_and_a_burst_is_flagged_by_owner_and_standby(group):
    group.create()
    stream = [record | {"id": f"v{record['id']}"} for record in visits(4000, cards=2000)]
    flags = ["--entity", "card", "--event-time", "t"]
    first = start(group, *flags)
    group.send(stream[:2500])
    first.until(lambda: first.examples() > 1000, "some examples")
    first.kill()
    daemons = [start(group, *flags, session=20) for _ in range(2)]
    group.send(stream[2500:])
    [report], replayed = group.settle(), group.replay(stream, *flags)
    assert report | {"warnings": None} == replayed | {"warnings": None}  # Those come from samples.
    for number, daemon in enumerate(daemons):
        daemon.until(lambda d=daemon: d.status()["models"][0]["examples"] == len(stream), "a fresh copy")
        now = stream[-1]["t"] + 100 * number
        burst = [{"id": f"{number}-{k}", "t": now + 1 + k / 4, "card": f"new{number}"} for k in range(4)]
        assert [post(daemon, "/decide", each).json["prediction"] for each in burst] == [
            False,
            True,
            True,
            True,
        ]
