"""A model's input: the records fetched from each partition, and the order in which they are learned."""

import heapq
from collections import deque
from collections.abc import Mapping

from perceptrond.kafka.batches import decode, joined, picked
from perceptrond.kafka.fetching import PARTITION_BYTES, Consumer
from perceptrond.kafka.patches import Fetch
from perceptrond.messages.batch import Batch, Partition

NEVER = -1


class PartitionQueue:
    """One partition. Polls are numbered, to tell which of two things was known first."""

    def __init__(self, partition: Partition, offset: int) -> None:
        self.partition = partition
        self.messages, self.taken = Batch([]), 0
        self.arrived_in = NEVER  # The poll that brought `messages`.
        self.ended_in = NEVER  # The last poll, if it found that there was no more to fetch.
        self.high_watermark: int | None = None
        self.undecoded_bytes = 0
        self._undecoded: deque[tuple[Fetch, int]] = deque()
        self._fetched_to = offset

    def add(self, fetch: Fetch, poll: int) -> None:
        if fetch.batches:
            self._undecoded.append((fetch, poll))
        self.undecoded_bytes += sum(batch.size_in_bytes for batch in fetch.batches)
        self._fetched_to = fetch.next_offset
        self.ended_in = poll if fetch.next_offset >= fetch.stable_offset else NEVER
        self.high_watermark = fetch.high_watermark

    def has_messages(self) -> bool:
        while self.taken == len(self.messages) and self._undecoded:
            fetch, self.arrived_in = self._undecoded.popleft()
            self.undecoded_bytes -= sum(batch.size_in_bytes for batch in fetch.batches)
            self.messages, self.taken = decode(fetch.batches, self.partition, fetch.offset), 0
        return self.taken < len(self.messages)

    def take(self, limit: int) -> tuple[Batch, slice]:
        first, self.taken = self.taken, min(len(self.messages), self.taken + limit)
        return self.messages, slice(first, self.taken)

    @property
    def position(self) -> int:
        """The first offset that has not been taken."""
        if self.taken < len(self.messages):
            return self.messages.positions[self.taken]
        return self._undecoded[0][0].offset if self._undecoded else self._fetched_to


class Reader:
    def __init__(self, consumer: Consumer, offsets: Mapping[Partition, int], *, by_time: bool) -> None:
        """With `by_time`, the order of `offsets` settles ties."""
        self._consumer = consumer
        self._queues = {partition: PartitionQueue(partition, offset) for partition, offset in offsets.items()}
        self._turns = deque(self._queues.values())
        self._by_time = by_time and len(offsets) > 1
        self._polls = 0
        consumer.read_from(offsets)

    def close(self) -> None:
        self._consumer.close()

    def positions(self) -> dict[Partition, int]:
        return {partition: queue.position for partition, queue in self._queues.items()}

    def lag(self) -> dict[Partition, int]:
        return {
            partition: max(0, queue.high_watermark - queue.position)
            for partition, queue in self._queues.items()
            if queue.high_watermark is not None
        }

    def poll(self, seconds: float) -> bool:
        """Fetch more, when `take` gives nothing. Returns whether the broker has answered."""
        if self._by_time:
            for partition, queue in self._queues.items():
                self._consumer.set_paused(partition, queue.undecoded_bytes > PARTITION_BYTES)
        self._polls += 1
        fetches = self._consumer.poll(seconds)
        for fetch in fetches:
            self._queues[fetch.partition].add(fetch, self._polls)
        return bool(fetches) or not self._queues

    def take(self, limit: int) -> Batch:
        return self._take_by_time(limit) if self._by_time else self._take_in_turns(limit)

    def _take_in_turns(self, limit: int) -> Batch:
        runs = []
        for queue in self._turns:
            while limit and queue.has_messages():
                runs.append(queue.take(limit))
                limit -= queue.taken - runs[-1][1].start
        self._turns.rotate()
        return joined(runs)

    def _take_by_time(self, limit: int) -> Batch:
        """The earliest message may go once each empty queue has been seen to end since it arrived.

        Until then such a queue may hold an earlier one. An idle partition answers every fetch, so it
        holds nothing up for long.
        """
        heads = []
        known_in = self._polls
        for rank, queue in enumerate(self._queues.values()):
            if queue.has_messages():
                heads.append((queue.messages.times[queue.taken], rank, queue))
            else:
                known_in = min(known_in, queue.ended_in)
        heapq.heapify(heads)
        taken: list[tuple[Batch, int]] = []
        while heads and len(taken) < limit:
            _, rank, queue = heads[0]
            if queue.arrived_in > known_in:
                break
            taken.append((queue.messages, queue.taken))
            queue.taken += 1
            if queue.taken < len(queue.messages.times) or queue.has_messages():
                heapq.heapreplace(heads, (queue.messages.times[queue.taken], rank, queue))
            else:
                heapq.heappop(heads)
                known_in = min(known_in, queue.ended_in)
        return picked(taken)
