"""Questions about topics and groups."""

import contextlib
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec, TransactionState

from perceptrond.errors import UsageError
from perceptrond.kafka.clients import open_client
from perceptrond.kafka.failures import Denied, Interrupted, translated
from perceptrond.kafka.options import largest_message
from perceptrond.kafka.patches import epoch_ends
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Partition
from perceptrond.settings import Connection

# "end" is the high watermark. "stable" stops before the first open transaction.
Edge = Literal["start", "stable", "end"]

# A replication factor is invalid while too few brokers are up.
_PASSING = (errors.RetriableError, errors.InvalidReplicationFactorError, errors.UnknownError)


@dataclass(frozen=True)
class Topic:
    id: str | None  # Changes when the topic is deleted and made again.
    partitions: int
    replicas: int = field(compare=False)


class TopicConfig(NamedTuple):
    cleanup_policy: str
    max_message_bytes: int


class Refused(UsageError):
    """The broker will never create this topic."""


class Cluster:
    """Safe from any thread. It connects when first asked, and again after any interruption."""

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self._lock = threading.Lock()
        self._client: Any = None

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """Those of the topics that exist."""
        began = time.monotonic()
        try:
            return self._topics(names)
        except Interrupted:
            if time.monotonic() - began > TIMING.request / 2:
                raise
            return self._topics(names)  # One broker has gone. A new client finds another, if there is one.

    def _topics(self, names: Collection[str]) -> dict[str, Topic]:
        found = {}
        with self._admin("look up topics") as admin:
            for topic in admin.describe_topics(list(names)):
                name, error = topic["name"], errors.for_code(topic["error_code"])
                if error is errors.NoError:
                    replicas = [len(partition["replica_nodes"]) for partition in topic["partitions"]]
                    found[name] = Topic(topic.get("topic_id"), len(replicas), min(replicas, default=1))
                elif error is errors.InvalidTopicError:
                    raise UsageError(f"The broker allows no topic by the name {name}. Choose another.")
                elif error is not errors.UnknownTopicOrPartitionError:
                    raise error(name)
        return found

    def await_topics(self, names: Collection[str]) -> dict[str, Topic]:
        """As `topics`, but allowing the brokers a moment to hear of new ones."""
        deadline = time.monotonic() + TIMING.request / 2
        while len(found := self.topics(names)) < len(names) and time.monotonic() < deadline:
            time.sleep(0.02)
        return found

    def config(self, topic: str) -> TopicConfig:
        with self._admin(f"read the settings of {topic}") as admin:
            resource = ConfigResource(ConfigResourceType.TOPIC, topic)
            values = admin.describe_configs([resource], config_filter="all")["topic"][topic]
            if values:
                limit = int(values["max.message.bytes"]["value"])
                largest = largest_message(limit, self.connection.kafka_option)
                return TopicConfig(values["cleanup.policy"]["value"], largest)
            # The library drops the error code, so ask whether it was a refusal.
            described = admin.describe_topics([topic])[0]
            if not described["error_code"] and "DESCRIBE_CONFIGS" not in described["authorized_operations"]:
                raise Denied(f"DescribeConfigs on the topic {topic}")
            raise errors.UnknownTopicOrPartitionError(topic)

    def create(self, topic: str, partitions: int, replicas: int, configs: Mapping[str, str]) -> bool:
        """Returns False if it exists already."""
        with self._admin(f"create {topic}") as admin:
            wanted = {
                topic: {"num_partitions": partitions, "replication_factor": replicas, "configs": configs}
            }
            [result] = admin.create_topics(wanted, raise_errors=False)["topics"]
            error = errors.for_code(result["error_code"])
            if issubclass(error, errors.AuthorizationError):
                raise Denied(f"Create on the topic {topic}, unless that is made for it")
            if issubclass(error, _PASSING):
                raise error(result["error_message"])
            if error not in (errors.NoError, errors.TopicAlreadyExistsError):
                cause = (result["error_message"] or error.__name__).rstrip(".")
                mend = "Choose another name" if error is errors.InvalidTopicError else "Create it yourself"
                raise Refused(f"The broker will not create {topic}: {cause}. {mend}.")
            return error is errors.NoError

    def offsets(self, partitions: Collection[Partition], edge: Edge) -> dict[Partition, int]:
        spec = OffsetSpec.EARLIEST if edge == "start" else OffsetSpec.LATEST
        return self._list_offsets(
            partitions, spec, "read_committed" if edge == "stable" else "read_uncommitted"
        )

    def offsets_at(self, partitions: Collection[Partition], time_ms: int) -> dict[Partition, int]:
        """Each partition's first record from that time on, or its end if there is none."""
        ends = self.offsets(partitions, "stable")
        found = self._list_offsets(partitions, max(0, time_ms), "read_committed")
        return {partition: offset if offset >= 0 else ends[partition] for partition, offset in found.items()}

    def cuts(self, offsets: Mapping[Partition, int], epochs: Mapping[Partition, int]) -> dict[Partition, int]:
        """Where each log that has lost its end since it was read up to `offsets`, in `epochs`, was cut."""
        found = {}
        with (
            self._admin("look up leader epochs") as admin,
            contextlib.suppress(errors.IncompatibleBrokerVersion),
        ):
            for partition, answer in epoch_ends(admin, epochs) if epochs else ():
                if answer.error_code:
                    raise errors.for_code(answer.error_code)(partition.topic)
                offset, epoch = offsets[partition], epochs[partition]
                if answer.end_offset < 0:
                    if epoch > 0:  # The log has not got so far. At 0 it is a server that keeps no epochs.
                        found[partition] = offset
                elif answer.end_offset < offset or 0 <= answer.leader_epoch < epoch:
                    found[partition] = min(offset, answer.end_offset)
        return found

    def group_offsets(self, group: str) -> dict[Partition, int]:
        with self._admin("read the group's offsets") as admin:
            found = _patiently(admin.list_group_offsets, group)
        return {Partition(*partition): at.offset for partition, at in found.items() if at.offset >= 0}

    def members(self, group: str) -> dict[str, set[Partition]]:
        """What the coordinator has given each member, by client id. Nothing, in a rebalance."""
        with self._admin("describe the group") as admin:
            described = _patiently(partial(_describe_groups, admin), group)
        return {
            member["client_id"]: {
                Partition(topic["topic"], number)
                for topic in (member["member_assignment"] or {}).get("assigned_partitions", ())
                for number in topic["partitions"]
            }
            for member in described["members"]
        }

    def open_transactions(self, topics: Collection[str]) -> dict[Partition, int]:
        """The partitions on which a reader of committed records is being held up, and at which offset."""
        found = self.topics(topics).items()
        partitions = [Partition(name, number) for name, topic in found for number in range(topic.partitions)]
        ends = self.offsets(partitions, "end")
        return {each: at for each, at in self.offsets(partitions, "stable").items() if at < ends[each]}

    def last_committed(self, transactional_id: str) -> bool:
        """Whether the last transaction of that id ended in a commit."""
        with self._admin("look up a transaction") as admin:
            try:
                state = _patiently(admin.describe_transactions, transactional_id).state
            except (errors.TransactionalIdNotFoundError, errors.IncompatibleBrokerVersion):
                return False
        return state in (TransactionState.PREPARE_COMMIT, TransactionState.COMPLETE_COMMIT)

    def _list_offsets(self, partitions: Collection[Partition], spec: int, level: str) -> dict[Partition, int]:
        with self._admin("look up offsets") as admin:
            found = admin.list_partition_offsets({TopicPartition(*each): spec for each in partitions}, level)
        return {Partition(*partition): at.offset for partition, at in found.items()}

    @contextlib.contextmanager
    def _admin(self, doing: str) -> Iterator[Any]:
        with self._lock:
            if self._client is None:
                self._client = open_client(KafkaAdminClient, self.connection)
            try:
                with translated(doing):
                    yield self._client
            except Interrupted:
                self.close()
                raise


def _patiently(ask: Callable[[list[str]], Any], name: str) -> Any:
    """Ask a coordinator. A new cluster, or one that has just restarted, needs a moment to have one."""
    deadline = time.monotonic() + TIMING.request
    while time.monotonic() < deadline:
        with contextlib.suppress(errors.CoordinatorNotAvailableError, errors.CoordinatorLoadInProgressError):
            return ask([name])[name]
        time.sleep(0.05)
    return ask([name])[name]


def _describe_groups(admin: Any, names: list[str]) -> Any:
    """The library gives a group's error as text, such as "[Error 30] GroupAuthorizationFailedError"."""
    groups = admin.describe_groups(names)
    for name, group in groups.items():
        if code := re.match(r"\[Error (-?\d+)\]", group["error"] or ""):
            error = errors.for_code(int(code[1]))
            if error is not errors.GroupIdNotFoundError:
                raise error(name)
    return groups
