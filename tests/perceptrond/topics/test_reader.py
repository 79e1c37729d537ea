"""The order in which a model's partitions are learned, however their fetches are cut and timed."""

from hypothesis import given
from hypothesis import strategies as st
from kafka.record import MemoryRecordsBuilder

from perceptrond.kafka.patches import Fetch
from perceptrond.messages.batch import Partition
from perceptrond.topics.reader import Reader


def batch_of(times, base_offset):
    builder = MemoryRecordsBuilder(2, 0, 1 << 20, offset=base_offset)
    for time in times:
        builder.append(time, None, b"{}")
    builder.close()
    return builder.records().next_batch()


class Logs:
    """A consumer of fixed logs. Only some partitions answer each poll, and in batches of three."""

    def __init__(self, logs, random):
        self.logs, self.random = logs, random

    def read_from(self, offsets):
        self.offsets = dict(offsets)

    def set_paused(self, partition, paused):
        assert not paused

    def poll(self, seconds):
        return [self.fetch(partition) for partition in self.logs if self.random.random() < 0.6]

    def fetch(self, partition):
        log, asked = self.logs[partition], self.offsets[partition]
        first = asked - asked % 3
        batches = [batch_of(log[first : first + 3], first)] if asked < len(log) else []
        self.offsets[partition] = min(len(log), first + 3)
        return Fetch(partition, asked, batches, self.offsets[partition], len(log), len(log))


def read_with_restarts(logs, random, by_time):
    offsets, taken = dict.fromkeys(logs, 0), []
    reader = Reader(Logs(logs, random), offsets, by_time=by_time)
    while len(taken) < sum(map(len, logs.values())):
        if random.random() < 0.05:
            reader = Reader(Logs(logs, random), reader.positions(), by_time=by_time)
        if batch := reader.take(random.randint(1, 5)):
            taken += zip(batch.times, batch.partitions, batch.positions, strict=True)
        else:
            reader.poll(0)
    assert reader.positions() == {partition: len(log) for partition, log in logs.items()}
    return taken


LOGS = st.lists(st.lists(st.integers(1, 12), max_size=15), min_size=1, max_size=4).map(
    lambda logs: {Partition("topic", number): log for number, log in enumerate(logs)}
)
RANDOM = st.randoms(use_true_random=True)


@given(LOGS, RANDOM, st.booleans())
def test_each_record_is_taken_once_and_in_its_partitions_order(logs, random, by_time):
    taken = read_with_restarts(logs, random, by_time)
    for partition, log in logs.items():
        assert [offset for _, source, offset in taken if source == partition] == list(range(len(log)))


@given(LOGS, RANDOM)
def test_by_time_the_earliest_goes_first_and_a_tie_goes_to_the_first_partition(logs, random):
    logs = {partition: sorted(log) for partition, log in logs.items()}
    order = read_with_restarts(logs, random, by_time=True)
    assert order == sorted(order)
