"""A model's input: the records fetched from each partition, and the order in which they are learned."""

import heapq
from collections import deque
from collections.abc import Mapping
from typing import Any

from perceptrond.kafka.batches import OFFSET, TIME, Message, Partition, decode
from perceptrond.kafka.fetching import PARTITION_BYTES, Consumer, Fetch

NEVER = -1


class PartitionQueue:
    """One partition. Polls are numbered, to tell which of two things was known first."""

    def __init__(self, partition: Partition, offset: int) -> None:
        self.partition = partition
        self.messages: deque[Message] = deque()
        self.arrived_in = NEVER  # The poll that brought `messages`.
        self.ended_in = NEVER  # The last poll, if it found that there was no more to fetch.
        self.high_watermark: int | None = None
        self.undecoded_bytes = 0
        self._undecoded: deque[tuple[Any, int]] = deque()
        self._decoded_to = self._fetched_to = offset

    def add(self, fetch: Fetch, poll: int) -> None:
        self._undecoded.extend((batch, poll) for batch in fetch.batches)
        self.undecoded_bytes += sum(batch.size_in_bytes for batch in fetch.batches)
        self._fetched_to = fetch.next_offset
        self.ended_in = poll if fetch.next_offset >= fetch.stable_offset else NEVER
        self.high_watermark = fetch.high_watermark

    def has_messages(self) -> bool:
        while not self.messages and self._undecoded:
            batch, self.arrived_in = self._undecoded.popleft()
            self.undecoded_bytes -= batch.size_in_bytes
            decoded = decode(batch, self.partition)
            if decoded and decoded[0][OFFSET] < self._decoded_to:  # A fetch begins with a whole batch.
                decoded = [message for message in decoded if message[OFFSET] >= self._decoded_to]
            if decoded:
                self._decoded_to = decoded[-1][OFFSET] + 1
                self.messages.extend(decoded)
        return bool(self.messages)

    @property
    def position(self) -> int:
        """The first offset that has not been taken."""
        if self.messages:
            return self.messages[0][OFFSET]
        return self._decoded_to if self._undecoded else self._fetched_to


class Reader:
    def __init__(self, consumer: Consumer, offsets: Mapping[Partition, int], *, by_time: bool) -> None:
        """With `by_time`, the order of `offsets` settles ties."""
        self._consumer = consumer
        self._lanes = {partition: PartitionQueue(partition, offset) for partition, offset in offsets.items()}
        self._turns = deque(self._lanes.values())
        self._by_time = by_time and len(offsets) > 1
        self._polls = 0
        consumer.read_from(offsets)

    def close(self) -> None:
        self._consumer.close()

    def positions(self) -> dict[Partition, int]:
        return {partition: lane.position for partition, lane in self._lanes.items()}

    def lag(self) -> dict[Partition, int]:
        return {
            partition: max(0, lane.high_watermark - lane.position)
            for partition, lane in self._lanes.items()
            if lane.high_watermark is not None
        }

    def poll(self, seconds: float) -> bool:
        """Fetch more, when `take` gives nothing. Returns whether the broker has answered."""
        if self._by_time:
            for partition, lane in self._lanes.items():
                self._consumer.set_paused(partition, lane.undecoded_bytes > PARTITION_BYTES)
        self._polls += 1
        fetches = self._consumer.poll(seconds)
        for fetch in fetches:
            self._lanes[fetch.partition].add(fetch, self._polls)
        return bool(fetches) or not self._lanes

    def take(self, limit: int) -> list[Message]:
        return self._take_by_time(limit) if self._by_time else self._take_in_turns(limit)

    def _take_in_turns(self, limit: int) -> list[Message]:
        taken: list[Message] = []
        for lane in self._turns:
            while len(taken) < limit and lane.has_messages():
                if len(lane.messages) <= limit - len(taken):
                    taken += lane.messages
                    lane.messages.clear()
                else:
                    taken += [lane.messages.popleft() for _ in range(limit - len(taken))]
        self._turns.rotate()
        return taken

    def _take_by_time(self, limit: int) -> list[Message]:
        """The earliest message may go once each empty lane has been seen to end since it arrived.

        Until then such a lane may hold an earlier one. An idle partition answers every fetch, so it
        holds nothing up for long.
        """
        heads = []
        known_in = self._polls
        for rank, lane in enumerate(self._lanes.values()):
            if lane.has_messages():
                heads.append((lane.messages[0][TIME], rank, lane))
            else:
                known_in = min(known_in, lane.ended_in)
        heapq.heapify(heads)
        taken: list[Message] = []
        while heads and len(taken) < limit:
            _, rank, lane = heads[0]
            if lane.arrived_in > known_in:
                break
            taken.append(lane.messages.popleft())
            if lane.messages or lane.has_messages():
                heapq.heapreplace(heads, (lane.messages[0][TIME], rank, lane))
            else:
                heapq.heappop(heads)
                known_in = min(known_in, lane.ended_in)
        return taken
