"""A consumer that hands over each partition's committed batches whole, with where the partition ends."""

from collections.abc import Collection, Mapping

from kafka import TopicPartition

from perceptrond.kafka import patches
from perceptrond.kafka.clients import close_consumer, open_consumer
from perceptrond.kafka.failures import translated
from perceptrond.kafka.patches import Fetch
from perceptrond.kafka.timing import milliseconds
from perceptrond.messages.batch import Partition
from perceptrond.settings import Connection

PARTITION_BYTES = 1 << 20
TOTAL_BYTES = 16 << 20
# What a broker's socket.request.max.bytes allows by default, and so the largest batch there can be.
LARGEST_BATCH = 105 << 20
NO_EPOCH = -1


class Consumer:
    """Reads committed records from the offsets it is given. It belongs to no group."""

    def __init__(
        self,
        connection: Connection,
        topics: Collection[str],
        *,
        wait: float,
        partition_bytes: int = PARTITION_BYTES,
        total_bytes: int = TOTAL_BYTES,
        committed: bool = True,
    ) -> None:
        """`wait` is how long the broker holds back an answer that has no records.

        An answer's first batch comes whole, whatever the limits.
        """
        self._client = open_consumer(
            connection,
            topics,
            fetch_max_wait_ms=milliseconds(wait),
            fetch_max_bytes=total_bytes,
            isolation_level="read_committed" if committed else "read_uncommitted",
            max_partition_fetch_bytes=partition_bytes,
            receive_message_max_bytes=LARGEST_BATCH + TOTAL_BYTES,
            # In a session, idle partitions would not answer.
            enable_incremental_fetch_sessions=False,
        )
        patches.fetch_whole_answers(self._client)

    def read_from(self, offsets: Mapping[Partition, int]) -> None:
        """Read these partitions, and no others."""
        with translated("seek", "Read"):
            self._client.assign([TopicPartition(*partition) for partition in offsets])
        for partition, offset in offsets.items():
            self.seek(partition, offset)

    def seek(self, partition: Partition, offset: int, epoch: int = NO_EPOCH) -> None:
        patches.seek(self._client, partition, offset, epoch)

    def pause(self, partitions: Collection[Partition]) -> None:
        """Ask for no more of these, and again for all the others. What was asked for still comes."""
        patches.pause(self._client, partitions)

    def poll(self, seconds: float) -> list[Fetch]:
        with translated("fetch", "Read"):
            answers = self._client.poll(timeout_ms=seconds * 1000, max_records=1 << 30)
        return [fetch for fetches in answers.values() for fetch in fetches]

    def close(self) -> None:
        close_consumer(self._client)
