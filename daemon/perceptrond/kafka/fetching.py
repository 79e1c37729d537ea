"""A consumer that hands over each partition's committed batches whole, with where the partition ends."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher

from perceptrond.kafka.batches import Partition
from perceptrond.kafka.clients import close_consumer, open_consumer
from perceptrond.kafka.failures import translated
from perceptrond.kafka.timing import milliseconds
from perceptrond.settings import Connection

PARTITION_BYTES = 1 << 20
TOTAL_BYTES = 16 << 20
# What a broker's socket.request.max.bytes allows by default, and so the largest batch there can be.
LARGEST_BATCH = 105 << 20


class Fetch(NamedTuple):
    """The broker's answer for one partition. An idle partition answers too, with no batches."""

    partition: Partition
    offset: int  # What was asked for. The first batch may begin earlier.
    batches: list[Any]  # For batches.decode.
    next_offset: int
    stable_offset: int
    high_watermark: int


class _WholeAnswer(Fetcher.PartitionRecords):  # type: ignore[misc,unused-ignore]
    answer: Any
    next_fetch_offset: int

    def _unpack_records(self, partition: Any, records: Any, *_: Any) -> Iterator[Fetch]:
        batches = []
        for batch in records:
            if batch.magic < 2:
                following = int.from_bytes(batch._buffer[:8], signed=True) + 1  # Its last record's offset.
                batches.append(batch)
            else:
                following, self.leader_epoch = batch.next_offset, batch.leader_epoch
                if self._is_committed_data(batch):
                    batches.append(batch)
            self.next_fetch_offset = max(self.next_fetch_offset, following)
        self.drain()  # Lets the next fetch leave now, while this one is learned.
        ends = self.answer.last_stable_offset, self.answer.high_watermark
        yield Fetch(Partition(*partition), self.fetch_offset, batches, self.next_fetch_offset, *ends)

    def _is_committed_data(self, batch: Any) -> bool:
        self._consume_aborted_transactions_up_to(batch.last_offset)
        if not batch.is_control_batch:
            return not self._is_batch_aborted(batch)
        # Compaction leaves empty control batches, on which the library raises.
        if batch.records_count and self._contains_abort_marker(batch):
            self.aborted_producer_ids.discard(batch.producer_id)
        return False


class _WholeFetcher(Fetcher):
    PartitionRecords = _WholeAnswer

    def _parse_fetched_data(self, completed: Any) -> Any:
        parsed = super()._parse_fetched_data(completed)
        if parsed is not None:
            parsed.answer = completed.partition_data
        return parsed


class Consumer:
    """Reads committed records from the offsets it is given. It belongs to no group."""

    def __init__(self, connection: Connection, topics: Collection[str], *, wait: float) -> None:
        """`wait` is how long the broker holds back an answer that has no records."""
        self._client = open_consumer(
            connection,
            topics,
            fetch_max_wait_ms=milliseconds(wait),
            fetch_max_bytes=TOTAL_BYTES,
            max_partition_fetch_bytes=PARTITION_BYTES,
            receive_message_max_bytes=LARGEST_BATCH + TOTAL_BYTES,
            # In a session, idle partitions would not answer.
            enable_incremental_fetch_sessions=False,
        )
        self._client._fetcher.__class__ = _WholeFetcher

    def read_from(self, offsets: Mapping[Partition, int]) -> None:
        """Read these partitions, and no others."""
        with translated("seek", "Read"):
            self._client.assign([TopicPartition(*partition) for partition in offsets])
            for partition, offset in offsets.items():
                self._client.seek(TopicPartition(*partition), offset)

    def set_paused(self, partition: Partition, paused: bool) -> None:
        (self._client.pause if paused else self._client.resume)(TopicPartition(*partition))

    def poll(self, seconds: float) -> list[Fetch]:
        with translated("fetch", "Read"):
            answers = self._client.poll(timeout_ms=seconds * 1000, max_records=1 << 30)
        return [fetch for fetches in answers.values() for fetch in fetches]

    def close(self) -> None:
        close_consumer(self._client)
