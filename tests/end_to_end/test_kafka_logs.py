"""Topics as brokers really leave them: with aborted transactions, open ones, and compacted gaps."""

import json
from contextlib import contextmanager

import pytest
from kafka.record import MemoryRecords

from tests.support.group import until_logged
from tools import traffic
from tools.processes import wait_until
from tools.traffic import records

pytestmark = pytest.mark.slow

EAGERLY_COMPACTED = {
    "cleanup.policy": "compact",
    "segment.ms": "100",
    "min.cleanable.dirty.ratio": "0",
    "delete.retention.ms": "0",
}


@contextmanager
def transactional(group, name):
    with traffic.producer(group.broker, transactional_id=f"{group.name}-{name}") as producer:
        producer.init_transactions()
        yield producer


def write(producer, topic, messages):
    """Opens a transaction, and leaves it open."""
    producer.begin_transaction()
    for key, value in messages:
        producer.send(topic, value, key)
    producer.flush()


def keyed(batch):
    return [(traffic.key_of(record), traffic.encoded(record)) for record in batch]


def batches_on_disk(group, topic):
    try:
        segments = sorted((group.broker.folder / "data" / f"{topic}-0").glob("*.log"))
        return [batch for segment in segments for batch in MemoryRecords(segment.read_bytes())]
    except FileNotFoundError:  # The cleaner has just replaced one.
        return batches_on_disk(group, topic)


def test_input_in_transactions_of_which_some_are_aborted(group):
    group.create()
    daemon, committed = group.start().until_ready(), []
    with transactional(group, "a") as kept, transactional(group, "b") as mixed:
        for round_ in range(6):
            one, other = records(100, 200 * round_), records(100, 200 * round_ + 100)
            write(mixed, group.topic, keyed(one))
            write(kept, group.topic, keyed(other))
            kept.commit_transaction()
            mixed.abort_transaction() if round_ % 2 else mixed.commit_transaction()
            committed += other if round_ % 2 else one + other
    assert group.settle() == [group.replay(committed)]
    daemon.until(lambda: daemon.status()["lag"] == 0, "no lag, though the last offset holds no record")


def test_a_compacted_input_with_gaps_and_empty_control_batches(group):
    group.broker.create_topic(group.topic, 1, EAGERLY_COMPACTED)
    with transactional(group, "a") as first, transactional(group, "b") as second:
        write(first, group.topic, keyed(records(100)))
        with transactional(group, "a"):  # The broker keeps the marker of this abort, even when it is empty.
            group.send(records(300, 100))

        def overwritten_and_cleaned():
            write(second, group.topic, keyed(records(100) + records(300, 100)[::3]))
            second.commit_transaction()
            batches = batches_on_disk(group, group.topic)
            return any(batch.is_control_batch and not batch.records_count for batch in batches)

        wait_until(overwritten_and_cleaned, "the cleaner to leave an empty control batch")
    with pytest.raises(RuntimeError, match="StopIteration"):  # kafka-python as it comes cannot read it.
        group.read(group.topic)
    group.start(*group.outputs)
    [report] = group.settle()

    # The cleaner is still at work, so the predictions tell what the daemon was given.
    seen = [int(each.key[1:]) for each in group.read(group.predictions)]
    assert set(seen) == set(range(400))
    assert seen[:4] == [101, 102, 104, 105]
    assert report == group.replay([records(1, number)[0] for number in seen])


def test_a_state_partition_that_ends_in_an_aborted_transaction_and_then_an_open_one(group):
    group.create()
    group.learn(records(500))
    junk = [(b"snapshot/0", b"junk"), (b"manifest", b"junk")] * 20
    with transactional(group, "model-0") as dead_owner, transactional(group, "stranger") as stranger:
        write(dead_owner, group.state, junk)
        dead_owner.abort_transaction()
        write(dead_owner, group.state, junk)
        write(stranger, group.state, junk)
        assert group.saved() == [group.replay(records(500))]

        daemon = group.start()
        until_logged(daemon, "Waiting for an open transaction")
        assert daemon.get("/readyz")[0] == 503
        stranger.abort_transaction()
    group.send(records(500, 500))
    assert group.settle() == [group.replay(records(1000))]


def test_a_state_partition_that_the_broker_has_compacted(group):
    group.create()
    group.broker.create_topic(group.state, 1, EAGERLY_COMPACTED)
    with group.trickling() as sent:
        daemon = group.start().until_ready()

        def compacted():
            batches = [each for each in batches_on_disk(group, group.state) if not each.is_control_batch]
            manifests = [json.loads(r.value) for batch in batches for r in batch if r.key == b"manifest"]
            return manifests and manifests[0]["generation"] > 5

        daemon.until(compacted, "the cleaner to remove the first five commits")
        daemon.kill()
    assert group.learn([]) == [group.replay(sent)]


def test_a_snapshot_larger_than_the_message_limit_that_then_shrinks(group):
    group.create()
    group.broker.create_topic(group.state, 1, {"cleanup.policy": "compact", "max.message.bytes": "20000"})

    def live_chunks():
        """Beyond each part's first."""
        latest = {each.key: each.value for each in group.read(group.state)}
        return sum(key.startswith(b"part/") and not key.endswith(b"/0") for key in latest if latest[key])

    group.learn(records(3000))
    assert group.learn(records(500, 3000)) == [group.replay(records(3500))]
    before = live_chunks()
    assert before > 5

    [report] = group.learn(records(100, 3500), "--budget", 16)
    assert (report["examples"], report["budget"]) == (3600, 16)
    assert report["support_vectors"] <= 16
    assert live_chunks() < before


def test_an_idle_model_commits_only_to_keep_its_id_alive(group):
    group.create()
    group.start(idle_commit=3).until_ready()
    manifests = lambda: [each for each in group.read(group.state) if each.key == b"manifest"]  # noqa: E731
    wait_until(lambda: len(manifests()) >= 2, "an idle commit")
    first, second, *_ = manifests()
    assert second.timestamp - first.timestamp > 1000  # The commit interval is 300 ms.
