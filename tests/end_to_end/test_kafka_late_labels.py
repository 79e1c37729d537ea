"""Labels that arrive after their records, on the same topic or on another."""

import json
import signal
import time
from collections import Counter

from tests.support.moments import BEFORE_THE_OFFSETS
from tools import traffic
from tools.traffic import records

DELAY, WAIT = 1000, 1500


def unlabelled(record):
    return {name: value for name, value in record.items() if name != "label"}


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
    assert report["examples"] + report["waiting_records"] == 6000
    labelled = group.replay([message for *_, message in every_label], "--label-wait", WAIT)
    assert served_mistakes(group, batch) <= labelled["served_mistakes"] + 0.01 * 6000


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
    assert report["late_labels"] == {"matched": len(batch), "expired": 0, "repeated": 0, "unmatched": 0}
    assert report == group.replay([message for *_, message in events], *model)
    assert report["served_mistakes"] == served_mistakes(group, batch)


def test_a_backlog_over_several_partitions_and_models_loses_no_label(group):
    batch = records(10_000)
    group.create(partitions=4)
    group.broker.create_topic(group.labels, 3)
    flags = ["--label-wait", 500, "--labels-topic", group.labels, "--models", 2, *group.outputs]
    assert "same number of partitions" in group.refusal(*flags)

    group.labels += "-equal"
    group.broker.create_topic(group.labels, 4)
    send(group, delayed(batch, 500), group.labels)
    group.start(*flags, "--labels-topic", group.labels)
    reports = group.settle(group.labels)
    assert sum(report["late_labels"]["matched"] for report in reports) == len(batch)
    assert sum(report["served_mistakes"] for report in reports) == served_mistakes(group, batch)


def test_waiting_records_are_written_once_and_deleted_when_they_have_left(group):
    group.create()
    batch, flags = records(12_000), ["--label-wait", 20_000]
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
