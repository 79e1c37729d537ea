"""A model's input: the order in which its partitions' messages are learned, within a bound on memory."""

import heapq
import time
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

from perceptrond.kafka.batches import Piece, piece_of
from perceptrond.kafka.fetching import NO_EPOCH, PARTITION_BYTES, Consumer
from perceptrond.messages.batch import Batch, Partition
from perceptrond.topics.partition_queue import NEVER, PartitionQueue

# For the messages that a process has fetched and not learned. Its models share it.
HELD_BYTES = 64 << 20
BATCH_BYTES = 4 << 20
SHORTEST_RUN = 16  # Of one partition's messages, before the next has its turn.
DECODING_SECONDS = 0.1  # In one `take`.


class Room(NamedTuple):
    """A model's memory for input, in bytes."""

    total: int
    partition: int
    fetch: int  # What to ask a broker for: in all,
    piece: int  # and of each partition. As much is decoded at a time.

    @classmethod
    def of(cls, models: int, partitions: int) -> "Room":
        total = HELD_BYTES // models
        share = total // max(1, partitions)
        return cls(total, share, max(1 << 16, total // 4), min(PARTITION_BYTES, max(1 << 12, share // 4)))


class Reader:
    def __init__(
        self,
        consumer: Consumer,
        offsets: Mapping[Partition, int],
        epochs: Mapping[Partition, int],
        room: Room,
        *,
        by_time: bool,
    ) -> None:
        """With `by_time`, the order of `offsets` settles ties."""
        self._consumer, self._room = consumer, room
        self._queues = {
            partition: PartitionQueue(partition, offset, epochs.get(partition, NO_EPOCH), room.piece)
            for partition, offset in offsets.items()
        }
        self._turns = deque(self._queues.values())
        self._by_time = by_time and len(offsets) > 1
        self._awaited: PartitionQueue | None = None  # The last whose next message was due, but let go.
        self._over_their_share: dict[PartitionQueue, int] = {}  # What each holds.
        self._polls = 0
        self._deadline = 0.0
        self.decoding = False  # Whether `take` ran out of time, and will go on without a poll.
        consumer.read_from(offsets)
        for queue in self._queues.values():
            self._seek(queue)

    def close(self) -> None:
        self._consumer.close()

    def positions(self) -> dict[Partition, int]:
        return {partition: queue.position for partition, queue in self._queues.items()}

    def epochs(self, offsets: Mapping[Partition, int]) -> dict[Partition, int]:
        """The leader epochs at offsets that this reader has reached, where they are known."""
        found = {partition: self._queues[partition].epoch_at(at) for partition, at in offsets.items()}
        return {partition: epoch for partition, epoch in found.items() if epoch != NO_EPOCH}

    def lag(self, offsets: Mapping[Partition, int]) -> dict[Partition, int]:
        return {
            partition: max(0, queue.high_watermark - offsets[partition])
            for partition, queue in self._queues.items()
            if queue.high_watermark is not None
        }

    @property
    def has_more(self) -> bool:
        """Whether messages are known to be left, here or at the broker."""
        return any(queue.left or queue.ended_in == NEVER for queue in self._queues.values())

    def poll(self, seconds: float) -> bool:
        """Fetch more, when `take` gives nothing. Returns whether the broker has answered."""
        if self._by_time:
            self._consumer.pause([each.partition for each in self._queues.values() if self._has_enough(each)])
        self._polls += 1
        fetches = self._consumer.poll(seconds)
        for fetch in fetches:
            self._queues[fetch.partition].add(fetch, self._polls)
        return bool(fetches) or not self._queues

    def take(self, limit: int) -> Batch:
        """At most `limit` messages, and little more than BATCH_BYTES."""
        self._deadline, self.decoding = time.monotonic() + DECODING_SECONDS, False
        return self._take_by_time(limit) if self._by_time else self._take_in_turns(limit)

    def _take_in_turns(self, limit: int) -> Batch:
        """Where memory is short, the partitions that have begun go on, and the others wait."""
        columns, partitions, size = piece_of([]), list[Partition](), 0
        decoded = sum(queue.decoded_bytes for queue in self._turns)
        waiting = deque(queue for queue in self._turns if queue.left or queue.can_decode)
        run = max(SHORTEST_RUN, limit // (4 * len(self._turns) or 1))
        while waiting and len(partitions) < limit and size < self._batch_bytes:
            queue = waiting.popleft()
            if not queue.left:
                before = queue.decoded_bytes
                if before or decoded <= self._room.total // 2:
                    while not queue.left and self._decode(queue):
                        pass
                decoded += queue.decoded_bytes - before
                if self.decoding:  # Out of time. It keeps its turn, or those that have begun would run ahead.
                    waiting.appendleft(queue)
                    break
            fitting = max(1, queue.count_within(self._batch_bytes - size))
            if count := min(run if waiting else limit, limit - len(partitions), queue.left, fitting):
                for column, source in zip(columns, queue.messages, strict=True):
                    column += source[queue.taken : queue.taken + count]  # type: ignore[index]
                partitions += [queue.partition] * count
                size += queue.take(count)
                waiting.append(queue)
        if waiting:
            self._turns.rotate(-self._turns.index(waiting[0]))
        self.decoding |= not partitions and any(queue.can_decode for queue in self._turns)
        return _batch(columns, partitions)

    def _take_by_time(self, limit: int) -> Batch:
        """The earliest message may go once each empty queue has been seen to end since it arrived.

        Until then such a partition may hold an earlier one. An idle one answers every fetch, so it holds
        nothing up for long.
        """
        heads, known_in, self._over_their_share = [], self._polls, {}
        for rank, queue in enumerate(self._queues.values()):
            if (due := self._next_due(queue)) is None:
                known_in = min(known_in, queue.ended_in)
            else:
                heads.append((due, rank, queue))
        heapq.heapify(heads)
        cells: list[Any] = []
        partitions: list[Partition] = []
        room = self._batch_bytes
        while heads and limit and room > 0:
            _, rank, queue = heads[0]
            if (at := queue.taken) == len(queue.due):
                self._awaited = queue
                break
            if queue.arrived_in[at] > known_in:
                break
            values, offsets, times, keys, headers, sizes = queue.messages[:]  # A plain tuple unpacks faster.
            cells += values[at], offsets[at], times[at], keys[at], headers[at], 0
            partitions.append(queue.partition)
            limit, room = limit - 1, room - sizes[at]
            queue.taken = at = at + 1
            if (due := queue.due[at] if at < len(queue.due) else self._next_due(queue)) is None:
                heapq.heappop(heads)
                known_in = min(known_in, queue.ended_in)
            else:
                heapq.heapreplace(heads, (due, rank, queue))
        return _batch(piece_of(cells), partitions)

    def _next_due(self, queue: PartitionQueue) -> int | None:
        """The merge needs every partition's next time. Where memory is short, only that is kept."""
        queue.free_if_taken()
        self._over_their_share.pop(queue, None)
        while not queue.look_ahead():
            if not self._decode(queue):
                return queue.shed_due
        if (held := queue.held_bytes) > self._room.partition and queue is not self._awaited:
            self._over_their_share[queue] = held
            if (
                len(self._over_their_share) > 1
                and sum(self._over_their_share.values()) > self._room.total // 2
            ):
                del self._over_their_share[queue]
                queue.shed(self._room.partition // 2)
                self._seek(queue)
        return queue.due[queue.taken] if queue.taken < len(queue.due) else queue.shed_due

    def _has_enough(self, queue: PartitionQueue) -> bool:
        if queue.taken < len(queue.due):
            return queue.shed_due is not None or queue.held_bytes > 2 * self._room.piece
        return queue.shed_due is not None and queue is not self._awaited

    def _decode(self, queue: PartitionQueue) -> bool:
        if queue.can_decode and time.monotonic() > self._deadline:
            self.decoding = True
        elif queue.can_decode:
            queue.decode_more()
            return True
        return False

    def _seek(self, queue: PartitionQueue) -> None:
        self._consumer.seek(queue.partition, queue.fetched_to, queue.epoch_at(queue.fetched_to))

    @property
    def _batch_bytes(self) -> int:
        return min(BATCH_BYTES, self._room.total // 16)


def _batch(columns: Piece, partitions: list[Partition]) -> Batch:
    return Batch(columns.values, columns.offsets, columns.times, columns.keys, partitions, columns.headers)
