"""Replacing a group's models from outside it, all in one transaction, whether or not they have owners.

No model is taken over while a transaction is open on its partition. So this opens one, then fences the
owners, and from then on nothing changes. They go on answering, and take over whatever is there at its end.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import NamedTuple

from perceptrond.errors import Failure
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.producing import TransactionalProducer
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Partition
from perceptrond.settings import GroupSettings
from perceptrond.topics.layout import Layout, check_state_topic, state_topic, transactional_id
from perceptrond.topics.state import HOLD_KEY, Contents, StateReader, StateWriter
from perceptrond.topics.transactions import Commit, Transactions

FENCES_AT_ONCE = 8


class Replacement(NamedTuple):
    commit: Commit
    replaced: Contents | None
    checkpoints: int  # How many of the oldest are still part of its past.


class Rewrite:
    def __init__(self, cluster: Cluster, group: GroupSettings, layout: Layout) -> None:
        self._cluster, self._group, self._layout = cluster, group, layout
        self._topic, self._limit = state_topic(group.group), check_state_topic(cluster, group.group)
        name = transactional_id(group.group, "all")
        self._producer = TransactionalProducer(cluster.connection, {self._topic: self._limit}, name, 0)

    def close(self) -> None:
        self._producer.abort()
        self._producer.close()

    def hold(self, models: Collection[int]) -> bool:
        """Returns False if a commit got in between, which could not be read until this has ended."""
        self._producer.fence()
        self._producer.begin()
        sent = {model: self._producer.send(self._topic, HOLD_KEY, None, partition=model) for model in models}
        held = {Partition(self._topic, model): self._producer.offset_of(sent[model]) for model in models}
        with ThreadPoolExecutor(FENCES_AT_ONCE) as pool:
            list(pool.map(self._fence, models))
        with closing(StateReader(self._cluster, self._topic, committed=False)) as reader:
            return self._cluster.offsets(held, "stable") == held and not any(
                reader.has_manifest_after(each.number, offset) for each, offset in held.items()
            )

    def commit(self, replacements: Mapping[int, Replacement]) -> None:
        offsets: dict[Partition, int] = {}
        for model, (commit, replaced, checkpoints) in replacements.items():
            partition, keep = Partition(self._topic, model), self._group.keep_checkpoints
            writer = StateWriter(self._producer, partition, self._limit, replaced, keep)
            del writer.checkpoints[checkpoints:]
            writer.write(commit.snapshot, commit.examples, time.time())
            offsets |= commit.offsets
        self._producer.flush()
        if self._cluster.topics([self._topic]).get(self._topic) != self._layout.state:
            raise Failure(f"{self._topic} has been deleted meanwhile, and nothing has changed. Try again.")
        try:
            self._producer.commit(self._group.group, offsets)
        except Interrupted as error:
            raise Failure(
                f"{str(error).rstrip('.')}. Either all of it was done, or none. It is safe to do it again."
            ) from None

    def _fence(self, model: int) -> None:
        Transactions(self._cluster, self._group.without_outputs(), self._layout, model).close()


@contextmanager
def holding(
    cluster: Cluster, group: GroupSettings, layout: Layout, models: Collection[int]
) -> Iterator[Rewrite]:
    """While the block lasts, what can be read of those models is their last commit."""
    deadline = time.monotonic() + TIMING.deadline
    while True:
        with closing(Rewrite(cluster, group, layout)) as rewrite:
            if rewrite.hold(models):
                yield rewrite
                return
        if time.monotonic() > deadline:
            raise Failure(
                f"Another transaction stays open on {state_topic(group.group)}, and nothing has changed. "
                "Try again in a minute."
            )
