"""Every use of kafka-python's private names. Read this file against each new version of the library."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.consumer.fetcher import Fetcher
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.net.selector import NetworkSelector
from kafka.protocol.consumer import OffsetForLeaderEpochRequest

from perceptrond.messages.batch import Partition


class _Connections(KafkaConnectionManager):
    """Gives up once every broker has failed, and with the cause. The original retries, and hides it."""

    def __init__(self, net: Any, **config: Any) -> None:
        super().__init__(net, **config)
        self._failures: dict[str, BaseException] = {}

    def get_connection(self, node_id: Any, *args: Any, **kwargs: Any) -> Any:
        if self.bootstrapped or not self.cluster.is_bootstrap(node_id):
            return super().get_connection(node_id, *args, **kwargs)
        if len(self._failures) == len(self.cluster.bootstrap_brokers()):
            raise NoBroker(*self._failures.values())
        connection = super().get_connection(node_id, *args, **kwargs)
        connection.close_future.add_errback(self._failures.setdefault, node_id)
        return connection

    async def _build_transport(self, *args: Any, **kwargs: Any) -> Any:
        """The original drops an answer that arrives with the hang-up, as "wrong password" does."""
        transport = await super()._build_transport(*args, **kwargs)
        receive = transport._sock_recv

        def data_first() -> tuple[bytes, Exception | None]:
            data, error = receive()
            return data, None if data else error  # The next read meets the hang-up again.

        transport._sock_recv = data_first
        return transport


class _Network(KafkaNetClient):
    def await_ready(self, node_id: Any, timeout_ms: int = 30_000) -> bool:
        """When the original raises, the producer forgets the commit that it was about to send."""
        try:
            return super().await_ready(node_id, timeout_ms)
        except errors.KafkaConnectionError:
            self.poll(timeout_ms=50)
            return False


class NoBroker(Exception):
    """Its arguments are each broker's error."""


def new_network(topics: Collection[str], create: bool, settings: dict[str, Any]) -> Any:
    net = NetworkSelector(**settings)
    manager = _Connections(net, **settings)
    # The library accepts allow_auto_create_topics, but does not pass it on.
    manager.cluster.config["allow_auto_create_topics"] = create
    manager.cluster._topics = set(topics)
    return _Network(net, manager)


class Fetch(NamedTuple):
    """The broker's answer for one partition. An idle partition answers too, with no batches."""

    partition: Partition
    offset: int  # What was asked for. The first batch may begin earlier.
    batches: list[Any]  # For batches.decode.
    next_offset: int
    stable_offset: int
    high_watermark: int
    epochs: tuple[tuple[int, int], ...] = ()  # Each leader epoch of its batches, after its first offset.


class _WholeAnswer(Fetcher.PartitionRecords):  # type: ignore[misc,unused-ignore]
    answer: Any
    next_fetch_offset: int

    def _unpack_records(self, partition: Any, records: Any, *_: Any) -> Iterator[Fetch]:
        batches, epochs = [], dict[int, int]()
        for batch in records:
            self.bytes_read += batch.size_in_bytes  # By this the library sends a partition to the back.
            if batch.magic < 2:
                following = int.from_bytes(batch._buffer[:8], signed=True) + 1  # Its last record's offset.
                batches.append(batch)
            else:
                following, self.leader_epoch = batch.next_offset, batch.leader_epoch
                epochs.setdefault(batch.leader_epoch, batch.base_offset)
                if self._is_committed_data(batch):
                    batches.append(batch)
            self.next_fetch_offset = max(self.next_fetch_offset, following)
        self.drain()  # Lets the next fetch leave now, while this one is learned.
        ends = self.answer.last_stable_offset, self.answer.high_watermark
        firsts = tuple((offset, epoch) for epoch, offset in epochs.items())
        yield Fetch(Partition(*partition), self.fetch_offset, batches, self.next_fetch_offset, *ends, firsts)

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
    paused: frozenset[Partition] = frozenset()

    def _fetchable_partitions(self) -> list[Any]:
        return [each for each in super()._fetchable_partitions() if each not in self.paused]

    def _parse_fetched_data(self, completed: Any) -> Any:
        parsed = super()._parse_fetched_data(completed)
        if parsed is not None:
            parsed.answer = completed.partition_data
            # Or an empty answer makes it forget the epoch.
            parsed.leader_epoch = self._subscriptions.position(completed.topic_partition).leader_epoch
        return parsed


def fetch_whole_answers(consumer: Any) -> None:
    consumer._fetcher.__class__ = _WholeFetcher


def seek(consumer: Any, partition: Partition, offset: int, epoch: int) -> None:
    """With the leader epoch, the library notices a log that is cut short. Its own seek takes none."""
    consumer._subscription.seek(TopicPartition(*partition), OffsetAndMetadata(offset, "", epoch))


def pause(consumer: Any, partitions: Collection[Partition]) -> None:
    """The library's own pause holds on to the answers that are under way, out of anyone's sight."""
    consumer._fetcher.paused = frozenset(partitions)


def records_of(batch: Any) -> memoryview:
    """Still compressed. The library can only inflate them whole."""
    return memoryview(batch._buffer)[batch._pos :]


def epoch_ends(admin: Any, epochs: Mapping[Partition, int]) -> list[tuple[Partition, Any]]:
    """Ask each partition's leader where an epoch ended. The admin client has no call for it."""
    topic = OffsetForLeaderEpochRequest.OffsetForLeaderTopic

    async def ask() -> list[tuple[Partition, Any]]:
        answers = []
        leaders = await admin._async_get_leader_for_partitions({TopicPartition(*each) for each in epochs})
        for leader, partitions in leaders.items():
            asked = defaultdict(list)
            for name, number in partitions:
                epoch = epochs[Partition(name, number)]
                asked[name].append(
                    topic.OffsetForLeaderPartition(
                        partition=number, current_leader_epoch=-1, leader_epoch=epoch
                    )
                )
            request = OffsetForLeaderEpochRequest(replica_id=-1, topics=list(asked.items()))
            for each in (await admin._manager.send(request, node_id=leader)).topics:
                answers += [(Partition(each.topic, answer.partition), answer) for answer in each.partitions]
        return answers

    return admin._manager.run(ask)


def coordinator_of(consumer: Any) -> Any:
    return consumer._coordinator


def transactions_of(producer: Any) -> Any:
    return producer._transaction_manager


def stay_fenced(producer: Any) -> None:
    """After a refused write the library asks for a new epoch, which aborts the next owner's transaction."""
    producer._transaction_manager._supports_epoch_bump = lambda: False


def add_to_transaction(producer: Any, partitions: Collection[Partition]) -> Any:
    """Returns the result to wait for."""
    manager = producer._transaction_manager
    with manager._lock:
        for partition in partitions:
            manager.maybe_add_partition_to_transaction(TopicPartition(*partition))
        adding = manager._add_partitions_to_transaction_handler()
        manager._enqueue_request(adding)
    return adding.result


def wake(producer: Any) -> None:
    producer._sender.wakeup()


class UnflushingProducer(KafkaProducer):  # type: ignore[misc,unused-ignore]
    """The original flushes when it is closed or collected, and at exit. With the broker away, that raises."""

    _closed = True  # Until it has connected.

    def __init__(self, **config: Any) -> None:
        super().__init__(**config)
        self._unregister_cleanup()

    def close(self, *_: Any, **__: Any) -> None:
        if not self._closed:
            self._closed = True
            with contextlib.suppress(
                OSError, RuntimeError
            ):  # Its thread may close the socket that this wakes.
                self._sender.force_close()
