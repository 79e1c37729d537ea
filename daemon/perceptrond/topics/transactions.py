"""A model's transactions. They run on a thread of their own, in order, while the model goes on learning."""

import queue
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from mistakebound.store.sections import Snapshot
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.producing import TransactionalProducer
from perceptrond.messages.batch import Batch, Partition
from perceptrond.pipeline import Processed
from perceptrond.settings import GroupSettings
from perceptrond.snapshots import Place
from perceptrond.threads import spawn
from perceptrond.topics.layout import Layout, check_state_topic, output_topics, state_topic, transactional_id
from perceptrond.topics.offsets import Offsets
from perceptrond.topics.outputs import Outputs
from perceptrond.topics.state import Contents, StateWriter

# Batches of output that may wait to be sent, before learning waits instead.
MAX_BACKLOG = 8
# For copies of the latest checkpoints, in case the state topic is deleted. A process's models share it.
COPIES_BYTES = 32 << 20


class Commit(NamedTuple):
    snapshot: Snapshot
    offsets: Offsets  # For the group, where lag tools look.
    place: Place | None = None
    examples: int = 0


class Copy(NamedTuple):
    """A checkpoint, in memory."""

    snapshot: Snapshot
    examples: int
    time: float
    size: int


class Transactions:
    """Everything that one model writes. Making one fences every earlier writer of that model."""

    def __init__(self, cluster: Cluster, group: GroupSettings, layout: Layout, model: int) -> None:
        self._cluster = cluster
        self._group, self._keep = group.group, group.keep_checkpoints
        self.checkpoints: list[float] = []  # Their times, as of the last commit.
        self.copies: list[Copy] = []
        self._room = COPIES_BYTES // layout.models
        self.end = 0  # Of its partition of the state topic, just after that.
        self._partition = Partition(state_topic(group.group), model)
        self._topics = {**layout.inputs, self._partition.topic: layout.state}
        self.check_topics("take the model over")
        self._limit = check_state_topic(cluster, group.group)
        limits = {topic: cluster.config(topic).max_message_bytes for topic in output_topics(group)}
        self._producer = TransactionalProducer(
            cluster.connection,
            {self._partition.topic: self._limit, **limits},
            transactional_id(group.group, model),
            group.commit_interval,
        )
        self.outputs = Outputs(self._producer, group, limits)
        self.continue_from(None)
        try:
            self._fence(transactional_id(group.group, model), list(limits))
        except BaseException:
            self.close()
            raise

    def _fence(self, name: str, outputs: list[str]) -> None:
        """Kafka ends a transaction without telling a partition that has no leader just then.

        The records there would join this id's next transaction, and aborted predictions would be committed.
        So repeat the last outcome wherever something is still open.
        """
        committed = self.committed_before = self._cluster.last_committed(name)
        self._producer.fence()
        held_up = self._cluster.open_transactions([self._partition.topic, *outputs])
        if ours := [each for each in held_up if each == self._partition or each.topic in outputs]:
            self._producer.write_markers(ours, commit=committed)

    def continue_from(self, last: Contents | None) -> None:
        self._state = StateWriter(self._producer, self._partition, self._limit, last, self._keep)

    def check_topics(self, doing: str) -> None:
        """Requests name a topic and not its id, so only this shows that they have reached the right one."""
        found = self._cluster.topics(self._topics)
        for name, topic in self._topics.items():
            if name not in found or found[name].id != topic.id:
                raise Interrupted(f"Could not {doing}: the topic {name} has been deleted")

    def commit(self, commit: Commit, earlier: Sequence[Copy] = ()) -> None:
        """`earlier` are checkpoints to put back."""
        self.check_topics("commit")
        self._producer.begin()
        for copy in earlier:
            self._state.write(copy.snapshot, copy.examples, copy.time)
        manifest = self._state.write(commit.snapshot, commit.examples, now := time.time())
        self._producer.flush()
        self.check_topics("commit")  # A new state topic would lack the pieces that earlier commits wrote.
        self._producer.commit(self._group, commit.offsets)
        self.checkpoints = [each.time for each in self._state.checkpoints]
        self.end = manifest + 2  # The transaction's marker takes an offset too.
        if now in self.checkpoints:
            self._copy(commit, now)

    def _copy(self, commit: Commit, now: float) -> None:
        parts, size = {}, len(commit.snapshot.data)
        for name in commit.snapshot.parts:
            parts[name] = commit.snapshot.parts[name]
            if (size := size + len(parts[name])) > self._room:
                break
        copies = [each for each in self.copies if each.time in self.checkpoints]
        copies.append(Copy(Snapshot(commit.snapshot.data, parts), commit.examples, now, size))
        while sum(each.size for each in copies) > self._room:
            del copies[0]
        self.copies = copies

    def close(self) -> None:
        self._producer.abort()
        self._producer.close()


class Writer:
    def __init__(self, transactions: Transactions, restored: Commit | None) -> None:
        self._transactions = transactions
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._abandoned = False
        self._commits_asked = 0
        self.commits = 0
        self.last = (
            [restored] if restored else []
        )  # The last commit, and then any whose outcome is not known.
        self.last_commit: float | None = None  # Unix time.
        self.ended = spawn("writer", self._work)  # Holds the error, if one ended it.

    @property
    def committing(self) -> bool:
        return self.commits < self._commits_asked

    @property
    def checkpoints(self) -> list[float]:
        return self._transactions.checkpoints

    @property
    def copies(self) -> list[Copy]:
        return self._transactions.copies

    def is_overtaken(self, end: int) -> bool:
        """Whether someone else must have written to its partition of the state topic, which ends there."""
        return end > self._transactions.end

    @property
    def behind(self) -> bool:
        return self._jobs.qsize() >= MAX_BACKLOG

    def send(self, batch: Batch, processed: Processed) -> None:
        if self._transactions.outputs.has_any(processed):
            self._jobs.put(partial(self._transactions.outputs.send, batch, processed))

    def send_unmatched(self, origins: Sequence[bytes]) -> None:
        self._jobs.put(partial(self._transactions.outputs.send_unmatched, origins))

    def commit(self, commit: Commit) -> None:
        self._commits_asked += 1
        self._jobs.put(partial(self._commit, commit))

    def finish(self) -> None:
        """End once everything asked for is done."""
        self._jobs.put(None)

    def abandon(self) -> None:
        self._abandoned = True
        self.finish()

    def _commit(self, commit: Commit) -> None:
        self.last = [*self.last[:1], commit]
        self._transactions.commit(commit)
        self.last = [commit]
        self.last_commit = time.time()
        self.commits += 1

    def _work(self) -> None:
        try:
            while (job := self._jobs.get()) and not self._abandoned:
                job()
        finally:
            self._transactions.close()
