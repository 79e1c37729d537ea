"""Labels that arrive after their records, on the same topic or on another."""

import json
import signal
import time
from collections import Counter
from datetime import UTC, datetime

import pytest

from tests.support.classes import blobs
from tests.support.cli import invoke, json_of
from tests.support.moments import BEFORE_THE_OFFSETS
from tools import traffic
from tools.traffic import records, unlabelled

DELAY, WAIT = 1000, 1500


def label_of(record):
    return {"id": record["id"], "label": record["label"]}


def delayed(batch, delay):
    """(time, is a label, message), with each label `delay` records after its record, and on a tie later."""
    start = int(time.time() * 1000) - len(batch) - delay
    events = [(start + n, False, unlabelled(record)) for n, record in enumerate(batch)]
    events += [(start + n + delay, True, label_of(record)) for n, record in enumerate(batch)]
    return sorted(events, key=lambda event: event[:2])


def send(group, events, labels_topic):
    with traffic.producer(group.broker) as producer:
        for at, is_label, message in events:
            topic = labels_topic if is_label else group.topic
            producer.send(topic, traffic.encoded(message), traffic.key_of(message), timestamp_ms=at)


def served_mistakes(group, batch):
    """Counted from the predictions topic alone, where each record must be exactly once."""
    served = [json.loads(each.value) for each in group.read(group.predictions)]
    labels = {record["id"]: record["label"] for record in batch}
    assert Counter(prediction["id"] for prediction in served) == Counter(labels.keys())
    return sum(prediction["prediction"] != labels[prediction["id"]] for prediction in served)


def test_labels_straight_after_their_records_give_the_mistakes_of_the_labelled_stream(group):
    batch = records(2000)
    group.create()
    group.broker.create_topic(group.labels)
    send(group, delayed(batch, 0), group.labels)
    group.start("--label-wait", 1, "--labels-topic", group.labels)
    [report], labelled = group.settle(group.labels), group.replay(batch)
    assert (report["examples"], report["mistakes"]) == (2000, labelled["mistakes"])


def test_late_labels_on_the_same_topic_across_kills(group):
    batch = records(6000)
    events = delayed(batch, DELAY)
    group.create()
    flags = ["--label-wait", WAIT, *group.outputs]
    for third in range(3):
        daemon = group.start(*flags).until_ready()
        send(group, events[4000 * third : 4000 * third + 2000], group.topic)
        group.settle()
        send(group, events[4000 * third + 2000 : 4000 * (third + 1)], group.topic)
        daemon.kill()
    [report] = group.learn([], *flags)
    assert report == group.replay([message for *_, message in events], "--label-wait", WAIT)
    assert (report["examples"], report["served_mistakes"]) == (6000, served_mistakes(group, batch))


@pytest.mark.slow
def test_only_positives_labelled_across_kills(group):
    batch = records(6000)
    every_label = delayed(batch, DELAY)
    events = [event for event in every_label if event[2].get("label") is not False]
    group.create()
    flags = ["--label-wait", 2 * DELAY, "--unlabelled-is", "negative"]
    for half in (events[:4000], events[4000:]):
        daemon = group.start(*flags, *group.outputs).until_ready()
        send(group, half[:2000], group.topic)
        group.settle()
        send(group, half[2000:], group.topic)
        daemon.kill()
    [report] = group.learn([], *flags, *group.outputs)
    assert report == group.replay([message for *_, message in events], *flags)
    assert sum(report["late_labels"].values()) + report["waiting_records"] == 6000
    labelled = group.replay([message for *_, message in every_label], "--label-wait", WAIT)
    assert served_mistakes(group, batch) <= labelled["served_mistakes"] + 0.01 * 6000


@pytest.mark.slow
def test_a_backlog_of_ten_waiting_rooms_on_both_topics_loses_no_label_across_kills(group):
    # Padded, so that a fetch brings far fewer records than labels.
    batch = [{**record, "padding": "x" * 300} for record in records(10 * WAIT)]
    events = delayed(batch, DELAY)
    group.create()
    group.broker.create_topic(group.labels)
    send(group, events, group.labels)
    model = ["--label-wait", WAIT, "--ignore", "padding"]
    flags = [*model, "--labels-topic", group.labels, *group.outputs, "--commit-interval", 0.01]
    for _ in range(2):
        accident = (BEFORE_THE_OFFSETS, 3, signal.SIGKILL)
        daemon = group.start(*flags, accident=accident, idle_commit=1)
        assert daemon.wait() == -signal.SIGKILL
    group.start(*flags)

    [report] = group.settle(group.labels)
    assert report["late_labels"] == dict.fromkeys(report["late_labels"], 0) | {"matched": len(batch)}
    assert report == group.replay([message for *_, message in events], *model)
    assert report["served_mistakes"] == served_mistakes(group, batch)


def test_a_backlog_over_several_partitions_and_models_loses_no_label(group):
    batch = records(10_000)
    group.create(partitions=4)
    group.broker.create_topic(group.labels, 3)
    flags = ["--label-wait", 500, "--labels-topic", group.labels, "--models", 2, *group.outputs]
    send(group, delayed(batch, 500), group.labels)
    group.start(*flags)
    reports = group.settle(group.labels)
    assert sum(report["late_labels"]["matched"] for report in reports) == len(batch)
    assert sum(report["served_mistakes"] for report in reports) == served_mistakes(group, batch)


def test_waiting_records_are_written_once_and_deleted_when_they_have_left(group):
    group.create()
    batch, flags = records(12_000), ["--label-wait", 20_000, "--keep-checkpoints", "none"]
    for half in (batch[:6000], batch[6000:]):
        group.learn(map(unlabelled, half), *flags)
    assert group.start(*flags).until_ready().status()["models"][0]["waiting_records"] == 12_000
    parts = [each for each in group.read(group.state) if each.key.startswith(b"part/") and each.value]
    assert parts
    assert max(Counter(each.key for each in parts).values()) == 1

    group.send(map(label_of, batch))
    assert group.settle()[0]["late_labels"]["matched"] == 12_000
    latest = {each.key: each.value for each in group.read(group.state)}
    assert sum(latest[part.key] is None for part in parts) > len(parts) / 2


@pytest.mark.parametrize("on_labels", [True, False], ids=["labels", "records"])
@pytest.mark.slow
def test_wrong_clocks_in_a_backlog_cost_only_their_own_messages(group, on_labels):
    batch = records(20_000)
    events = delayed(batch, 500)
    spoiled = [index for index, event in enumerate(events) if event[1] == on_labels]
    ahead = events[-1][0] + 30 * 60_000
    wrong = {1005: ahead, **dict.fromkeys(range(5000, 5005), ahead), 9000: 0, 12_000: -1, 12_001: -1}
    for number, at in wrong.items():
        events[spoiled[number]] = (at, *events[spoiled[number]][1:])
    group.create()
    group.broker.create_topic(group.labels)
    send(group, events, group.labels)
    group.start("--label-wait", 1000, "--label-timeout", 600, "--labels-topic", group.labels)
    [report] = group.settle(group.labels)
    assert report["late_labels"]["matched"] >= len(batch) - len(wrong)


@pytest.mark.slow
def test_a_start_without_the_labels_topic_keeps_its_place_there(group):
    group.create()
    group.broker.create_topic(group.labels)
    flags = ["--label-wait", 100, "--labels-topic", group.labels]
    for first in (0, 300):
        send(group, delayed(records(300, first), 10), group.labels)
        daemon = group.start(*flags)
        [report] = group.settle(group.labels)
        assert daemon.stop() == 0
        if not first:
            group.learn(records(1, 1000), *flags[:3], "none")
            assert "without --labels-topic" in group.daemons[-1].log
    assert [report["late_labels"][key] for key in ("matched", "repeated", "unmatched")] == [600, 0, 0]


@pytest.mark.parametrize("own_topic", [True, False], ids=["labels topic", "one topic"])
@pytest.mark.slow
def test_a_restore_to_a_later_time_teaches_no_waiting_record_as_negative(group, own_topic):
    group.create()
    group.broker.create_topic(group.labels)
    labels_topic, others = (group.labels, [group.labels]) if own_topic else (group.topic, [])
    flags = ["--label-wait", 200, "--unlabelled-is", "negative", *(others and ["--labels-topic", *others])]
    start, backup = int(time.time() * 1000) - 60_000, group.folder / "backup"
    waiting = [record | {"label": True} for record in records(100)]
    send(group, [(start, False, unlabelled(record)) for record in waiting], labels_topic)
    group.learn([], *flags)
    assert invoke("inspect", *group.where, "--save", backup).exit_code == 0
    send(group, [(start + 1000, True, label_of(record)) for record in waiting], labels_topic)
    send(group, [(start + 3000, False, unlabelled(record)) for record in records(200, 100)], labels_topic)

    later = datetime.fromtimestamp(start / 1000 + 2, UTC).isoformat()
    json_of("restore", backup, *group.where, "--topic", group.topic, "--start-from", later)
    group.start(*flags)
    [report] = group.settle(*others)
    assert (report["late_labels"]["expired"], report["waiting_records"]) == (0 if own_topic else 100, 200)
    positives = report["outcomes"]["true_positive"] + report["outcomes"]["false_negative"]
    assert positives == report["late_labels"]["matched"] == (100 if own_topic else 0)


@pytest.mark.slow
def test_many_classes_with_late_labels_across_five_kills(group):
    events = delayed(blobs(3000, 12), 200)
    group.create()
    flags = ["--multiclass", "--label-wait", 300, "--promise", "error=0.1", "--explain", 1]
    for start in range(0, len(events), 1200):
        daemon = group.start(*flags, *group.outputs).until_ready()
        send(group, events[start : start + 600], group.topic)
        group.settle()
        send(group, events[start + 600 : start + 1200], group.topic)
        daemon.kill()
    [report] = group.learn([], *flags, *group.outputs)
    replayed = group.folder / "predictions.jsonl"
    assert report == group.replay([message for *_, message in events], *flags, "--predictions", replayed)
    lines = replayed.read_bytes().replace(b'"replay:', f'"{group.name}:'.encode()).splitlines()
    assert [each.value for each in group.read(group.predictions)] == lines
    assert len(report["classes"]) == 12
