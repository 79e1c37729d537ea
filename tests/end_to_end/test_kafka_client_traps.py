"""The adapter's defences against kafka-python's surprises, on a real broker."""

import threading
import time
from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.record import _crc32c, util

from perceptrond.errors import Failure
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.fetching import Consumer
from perceptrond.kafka.membership import Membership
from perceptrond.kafka.patches import coordinator_of, transactions_of
from perceptrond.kafka.producing import TransactionalProducer
from perceptrond.kafka.sender import Sender
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Partition
from perceptrond.settings import Connection
from perceptrond.threads import spawn
from tools.processes import free_port, wait_until


@pytest.fixture
def connection(broker):
    return Connection((broker.address,))


def fenced_producer(connection, group):
    producer = TransactionalProducer(connection, {group.topic: 1000}, group.name, 5)
    producer.fence()
    producer.begin()
    return closing(producer)


def topics(broker):
    with broker.admin() as admin:
        return admin.list_topics()


def test_asking_about_a_topic_does_not_create_it(group, connection):
    with closing(Consumer(connection, [group.topic], wait=0.1)) as ours:
        ours.read_from({Partition(group.topic, 0): 0})
        assert ours.poll(0.3) == []
    with KafkaConsumer(group.labels, bootstrap_servers=group.broker.address, allow_auto_create_topics=False):
        wait_until(lambda: group.labels in topics(group.broker), "the library to ignore that setting")
    assert group.topic not in topics(group.broker)


def test_a_join_that_new_metadata_began_is_finished_though_it_outlasts_a_poll(group, connection):
    group.create()
    member, stop, joins = Membership(connection, group.name, group.topic), threading.Event(), []
    serving = spawn("membership", lambda: member.serve(stop))
    try:
        wait_until(lambda: member.assigned, "the first join")
        coordinator = coordinator_of(member._consumer)
        wait_until(lambda: not coordinator.need_rejoin(), "the group to settle")
        join = coordinator._do_join_and_sync_async

        async def slow_join():
            joins.append(await join())
            await coordinator._net.sleep(1.5)
            return joins[-1]

        coordinator._do_join_and_sync_async, coordinator._assignment_snapshot = slow_join, {}
        wait_until(lambda: joins and coordinator.stable(), "heartbeats to go on", 30)
    finally:
        stop.set()
        serving.result()


def test_an_offset_that_has_been_deleted_is_not_skipped(group, connection):
    group.create()
    group.send([b"a", b"b"])
    with group.broker.admin() as admin:
        admin.delete_records({TopicPartition(group.topic, 0): 1})
    with closing(Consumer(connection, [group.topic], wait=0.1)) as consumer:
        consumer.read_from({Partition(group.topic, 0): 0})
        with pytest.raises(Interrupted, match="OffsetOutOfRange"):
            consumer.poll(60)


def test_nothing_is_committed_after_a_failed_send(group, connection):
    group.create(max_message_bytes=1000)
    with fenced_producer(connection, group) as producer:
        producer.offset_of(producer.send(group.topic, None, b"small"))
        producer.send(group.topic, None, b"x" * 2000)
        with pytest.raises(Interrupted, match="TooLarge"):
            producer.commit(group.name, {Partition(group.topic, 0): 1})
        producer.abort()
    assert group.read(group.topic) == []
    with closing(Cluster(connection)) as cluster:
        assert cluster.group_offsets(group.name) == {}


@pytest.mark.parametrize("writes", [True, False])
def test_a_fenced_producer_can_neither_commit_nor_disturb_its_successor(group, connection, writes):
    group.create()
    with fenced_producer(connection, group) as old:
        old.offset_of(old.send(group.topic, None, b"before"))
        with fenced_producer(connection, group) as new:
            new.offset_of(new.send(group.topic, None, b"open"))
            with pytest.raises(Interrupted):
                if writes:
                    old.send(group.topic, None, b"after")
                old.commit(group.name, {Partition(group.topic, 0): 1})
            old.abort()
            wait_until(transactions_of(old._client).has_fatal_error, "the old producer to give up")
            new.send(group.topic, None, b"new")
            new.commit(group.name, {})
    assert [each.value for each in group.read(group.topic)] == [b"open", b"new"]


def test_a_commit_has_a_deadline_and_leaves_no_thread(group, connection, monkeypatch):
    group.create()
    before = set(threading.enumerate())
    with fenced_producer(connection, group) as producer:
        producer.offset_of(producer.send(group.topic, None, b"a"))
        monkeypatch.setattr(TIMING, "deadline", 0.5)
        group.broker.freeze()
        try:
            time.sleep(0.2)  # For the signal to reach every thread of the broker.
            with pytest.raises(Interrupted, match="has not answered"):
                producer.commit(group.name, {})
            producer.close()
            wait_until(lambda: set(threading.enumerate()) <= before, "the producer's thread to end", 30)
        finally:
            group.broker.thaw()


def test_a_failure_to_connect_names_its_cause_and_leaves_no_thread():
    before = set(threading.enumerate())
    with pytest.raises(Interrupted, match="ECONNREFUSED"):
        Cluster(Connection((f"127.0.0.1:{free_port()}",))).topics(["events"])
    assert set(threading.enumerate()) <= before


def test_one_dead_broker_in_the_list_does_not_matter(broker):
    for _ in range(4):
        with closing(Cluster(Connection((f"127.0.0.1:{free_port()}", broker.address)))) as cluster:
            assert cluster.topics(["absent"]) == {}


def test_the_checksum_is_the_compiled_one():
    assert util._crc32c is not _crc32c.crc


def test_the_sender_delivers_batches_that_have_to_be_split(group, connection):
    group.create(max_message_bytes=5000)
    values = [b"%0100d" % number for number in range(500)]
    with Sender(connection, group.topic) as sender:
        for value in values:
            sender.send(None, value)
    assert [each.value for each in group.read(group.topic)] == values


def test_the_sender_reports_a_message_that_was_refused(group, connection):
    group.create(max_message_bytes=1000)
    with pytest.raises(Failure, match=r"max\.message\.bytes"), Sender(connection, group.topic) as sender:
        sender.send(None, b"x" * 2000)
