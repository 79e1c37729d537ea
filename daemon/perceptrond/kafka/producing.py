"""Producers that check every delivery, and never wait without a deadline."""

import contextlib
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from kafka import OffsetAndMetadata, TopicPartition, errors

from perceptrond.errors import Failure
from perceptrond.kafka import patches
from perceptrond.kafka.clients import open_client
from perceptrond.kafka.failures import Interrupted, translate
from perceptrond.kafka.timing import TIMING, milliseconds
from perceptrond.messages.batch import Partition
from perceptrond.messages.headers import Headers
from perceptrond.settings import Connection

BATCH_BYTES = 256 << 10
# What a lone record needs beyond its key and value, within a topic's max.message.bytes.
FRAMING_BYTES = 200
# The library's buffer has no limit. A record in it takes about RECORD_OVERHEAD bytes besides its own.
MAX_UNCONFIRMED_BYTES = 32 << 20
RECORD_OVERHEAD = 1000


class Producer:
    """After any error it must be closed: the library would carry the failed work into later work."""

    def __init__(
        self, connection: Connection, topics: Collection[str], batch_size: int = BATCH_BYTES, **config: Any
    ) -> None:
        deadline = milliseconds(TIMING.deadline)
        config.setdefault("linger_ms", 20)
        self._client = open_client(
            patches.UnflushingProducer,
            connection,
            topics,
            batch_size=batch_size,
            max_request_size=64 << 20,  # The topic's own limit decides.
            max_block_ms=deadline,
            delivery_timeout_ms=deadline + milliseconds(TIMING.request),
            metrics_enabled=False,
            **config,
        )
        self._unconfirmed: deque[tuple[Any, int]] = deque()
        self._unconfirmed_bytes = 0

    def send(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Headers | None = None,
        partition: int | None = None,
    ) -> Any:
        """Returns a receipt for `offset_of`."""
        receipt = self.hand_over(topic, key, value, headers, partition)
        size = RECORD_OVERHEAD + len(key or b"") + len(value or b"")
        self._unconfirmed.append((receipt, size))
        self._unconfirmed_bytes += size
        if self._unconfirmed_bytes > MAX_UNCONFIRMED_BYTES:
            self._confirm(down_to=MAX_UNCONFIRMED_BYTES // 2)
        return receipt

    def hand_over(
        self,
        topic: str,
        key: bytes | None,
        value: bytes | None,
        headers: Headers | None,
        partition: int | None,
    ) -> Any:
        """As `send`, for a caller that checks the receipt itself."""
        try:
            return self._client.send(topic, value, key, headers, partition)
        # It raises ValueError for a topic that has just been deleted.
        except (errors.KafkaError, RuntimeError, ValueError) as error:
            raise self._failure(error, f"write to {topic}") from error

    def offset_of(self, receipt: Any) -> int:
        """Wait until a record is delivered."""
        with self._translated("deliver a record"):
            return receipt.get(TIMING.deadline).offset

    def flush(self) -> None:
        """Return once everything sent has been delivered.

        The library's own flush ignores a failed record, and raises for a batch that it has had to split.
        """
        self._confirm(down_to=0)

    def close(self) -> None:
        """Drop what is unsent."""
        self._client.close()

    def _confirm(self, down_to: int) -> None:
        while self._unconfirmed_bytes > down_to:
            receipt, size = self._unconfirmed.popleft()
            self._unconfirmed_bytes -= size
            if not receipt.succeeded():
                self.offset_of(receipt)

    @contextlib.contextmanager
    def _translated(self, doing: str) -> Iterator[None]:
        try:
            yield
        except (errors.KafkaError, RuntimeError, OSError) as error:
            raise self._failure(error, doing) from error

    def _failure(self, error: BaseException, doing: str) -> Failure:
        manager = patches.transactions_of(self._client)
        return translate((manager and manager.last_error) or error, doing, "Write")


class TransactionalProducer(Producer):
    def __init__(self, connection: Connection, limits: Mapping[str, int], name: str, lasting: float) -> None:
        """`limits` holds each topic's largest message. A transaction is meant to last `lasting` seconds."""
        batch_size = min(BATCH_BYTES, *limits.values())
        timeout = milliseconds(lasting + TIMING.transaction_slack)
        super().__init__(
            connection, limits, batch_size, transactional_id=name, transaction_timeout_ms=timeout
        )
        patches.stay_fenced(self._client)
        self._open = False

    def fence(self) -> None:
        """Stop every earlier producer of this name for good, and settle the transaction that it left."""
        with self._translated("take over the transactional id"):
            self._client.init_transactions()

    def begin(self) -> None:
        """Open a transaction, unless one is open."""
        if not self._open:
            with self._translated("begin a transaction"):
                self._client.begin_transaction()
            self._open = True

    def write_markers(self, partitions: Collection[Partition], *, commit: bool) -> None:
        """End whatever this id has left open on the partitions, by a transaction that has no records."""
        manager = patches.transactions_of(self._client)
        with self._translated("end an earlier transaction"):
            self._client.begin_transaction()
            self._await(patches.add_to_transaction(self._client, partitions), TIMING.deadline)
            self._await(manager.begin_commit() if commit else manager.begin_abort(), TIMING.deadline)

    def commit(self, group: str, offsets: Mapping[Partition, int]) -> None:
        """If this raises, the transaction may have been committed all the same."""
        self.flush()  # The library would commit after a failed send.
        mirrored = {
            TopicPartition(*each): OffsetAndMetadata(offset, "", -1) for each, offset in offsets.items()
        }
        manager = patches.transactions_of(self._client)
        with self._translated("commit"):
            if mirrored:
                # The bare group id: this producer is fenced by its name, and is no member.
                self._await(manager.send_offsets_to_transaction(mirrored, group), TIMING.deadline)
            self._await(manager.begin_commit(), TIMING.deadline)
        self._open = False

    def abort(self) -> None:
        """Spare readers the wait for the transaction's timeout, if that can be done quickly."""
        if self._open:
            with contextlib.suppress(Failure), self._translated("abort"):
                self._await(patches.transactions_of(self._client).begin_abort(), TIMING.retry)

    def _await(self, result: Any, seconds: float) -> None:
        """The library's own calls wait for ever while the broker is down."""
        patches.wake(self._client)
        if not result.wait(milliseconds(seconds)):
            raise Interrupted(f"Could not commit: the broker has not answered for {seconds:g} s")
