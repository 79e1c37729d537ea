"""The order in which a model's partitions are learned, however their fetches are cut and timed."""

import itertools
import tracemalloc
from random import Random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perceptrond.messages.batch import Partition
from perceptrond.topics.reader import Reader, Room
from tests.support.logs import Logs

RECORDS, LABELS = Partition("records", 0), Partition("labels", 0)
ROOMY = Room.of(1, 4)
CRAMPED = Room(total=1200, partition=300, fetch=1000, piece=400)  # About a message each.


def read(consumer, room=ROOMY, *, by_time=True, restarts=0.05, most=5):
    """Each message's time, partition and offset."""
    logs, random, taken = consumer.logs, consumer.random, []
    reader = Reader(consumer, dict.fromkeys(logs, 0), {}, room, by_time=by_time)
    while len(taken) < sum(map(len, logs.values())):
        if random.random() < restarts:
            offsets = reader.positions()
            reader = Reader(consumer, offsets, reader.epochs(offsets), room, by_time=by_time)
        if batch := reader.take(random.randint(1, most)):
            taken += zip(batch.times, batch.partitions, batch.positions, strict=True)
        elif not reader.decoding:
            reader.poll(0)
    assert reader.positions() == {partition: len(log) for partition, log in logs.items()}
    last_epochs = {partition: (len(log) - 1) // consumer.batch for partition, log in logs.items() if log}
    assert reader.epochs(reader.positions()) == last_epochs
    return taken


LOGS = st.lists(st.lists(st.integers(0, 12), max_size=15), min_size=1, max_size=4).map(
    lambda logs: {Partition("topic", number): log for number, log in enumerate(logs)}
)
RANDOM = st.randoms(use_true_random=True)
ROOMS = st.sampled_from([ROOMY, CRAMPED])


@given(LOGS, RANDOM, ROOMS, st.booleans())
def test_each_record_is_taken_once_and_in_its_partitions_order(logs, random, room, by_time):
    taken = read(Logs(logs, random), room, by_time=by_time)
    for partition, log in logs.items():
        assert [offset for _, source, offset in taken if source == partition] == list(range(len(log)))


@given(LOGS, RANDOM, ROOMS)
def test_by_time_the_earliest_goes_first_and_a_tie_goes_to_the_first_partition(logs, random, room):
    logs = {partition: sorted(log) for partition, log in logs.items()}
    order = read(Logs(logs, random), room)
    assert order == sorted(order)


@pytest.mark.parametrize("partition", [RECORDS, LABELS])
@pytest.mark.parametrize(
    ("wrong", "count"), [(10**9, 1), (10**9, 5), (10**9, 300), (10_500, 1), (0, 1), (-1, 300), (1, 5)]
)
@pytest.mark.parametrize("first", [0, 199])
def test_wrong_clocks_leave_every_other_message_in_its_place(partition, wrong, count, first):
    logs = {each: list(range(10_000, 11_500)) for each in (RECORDS, LABELS)}
    logs[partition][first : first + count] = [wrong] * count
    order = read(Logs(logs, Random(1), batch=100), restarts=0.02, most=200)
    sound = [(time, source == LABELS) for time, source, offset in order if time == 10_000 + offset]
    assert sound == sorted(sound)


def test_a_time_that_was_the_last_of_its_partition_is_seen_to_be_wrong_when_more_comes():
    logs = {RECORDS: list(range(1, 5001)), LABELS: [10**9]}
    reader = Reader(Logs(logs, Random(1), 500, answering=1), dict.fromkeys(logs, 0), {}, ROOMY, by_time=True)
    order = []
    while len(order) < 5021:
        if len(order) >= 100 and len(logs[LABELS]) == 1:
            logs[LABELS] += range(3000, 3020)
        if not (batch := reader.take(100)):
            reader.poll(0)
        order += batch.times
    order.remove(10**9)
    assert order == sorted(order)


@pytest.mark.parametrize("seconds_a_decoding", [0, 0.005, 0.06])
def test_every_partition_begins_early_however_slow_the_decoding(monkeypatch, seconds_a_decoding):
    clock = SimpleNamespace(monotonic=itertools.count(0, seconds_a_decoding).__next__)
    monkeypatch.setattr("perceptrond.topics.reader.time", clock)
    logs = {Partition("topic", number): [1] * 300 for number in range(64)}
    consumer = Logs(logs, Random(1), batch=300, answering=1)
    reader, order = Reader(consumer, dict.fromkeys(logs, 0), {}, Room.of(1, 64), by_time=False), []
    reader.poll(0)
    while len(order) < 64 * 300 // 4:
        order += reader.take(4096).partitions
    assert set(order[: 64 * 300 // 4]) == set(logs)


@pytest.mark.parametrize("by_time", [False, True])
def test_memory_does_not_grow_with_the_partitions(by_time):
    """Each partition's one batch inflates to 2 MB, and the room is 8 MB."""
    logs = {Partition("topic", number): [1, 2, 3, 4] for number in range(100)}
    consumer = Logs(logs, Random(1), batch=4, size=500_000, codec=4, answering=1)
    tracemalloc.start()
    try:
        order = read(consumer, Room.of(8, len(logs)), by_time=by_time, restarts=0, most=1000)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()
    assert not by_time or order == sorted(order)
