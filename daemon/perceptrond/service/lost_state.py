"""If the state topic is deleted under a running group, the owners hold the only copies, and put them back."""

import logging
import time
from contextlib import closing, suppress
from dataclasses import replace

from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.timing import TIMING
from perceptrond.settings import GroupSettings
from perceptrond.topics.layout import Layout, create_state_topic, state_topic
from perceptrond.topics.refusals import refusing
from perceptrond.topics.state import Damaged, StateReader, no_parts
from perceptrond.topics.transactions import Transactions, Writer

log = logging.getLogger(__name__)


class Rescue:
    def __init__(self, cluster: Cluster, group: GroupSettings) -> None:
        self._cluster = cluster
        self._group = group
        self._topic = state_topic(group.group)
        self.writers: dict[int, Writer] = {}  # Of the models whose last commit was this process's.

    def is_needed(self, layout: Layout) -> bool:
        found = self._cluster.topics([self._topic]).get(self._topic)
        return found is None or found.id != layout.state.id

    def put_back(self, layout: Layout) -> Layout:
        """Returns the new layout once every model is in the state topic again. It needs no input topic."""
        create_state_topic(self._cluster, self._group, layout.state.replicas)
        if not (found := self._cluster.await_topics([self._topic])):
            raise Interrupted(f"Could not create {self._topic} again")
        layout = replace(layout, state=found[self._topic])
        with closing(StateReader(self._cluster, self._topic)) as reader:
            for model, writer in list(self.writers.items()):
                if writer.last and self._is_empty(reader, model):
                    self._write(replace(layout, inputs={}), model, writer)
            deadline = time.monotonic() + TIMING.deadline
            for model in range(layout.models):
                while self._is_empty(reader, model):
                    if time.monotonic() > deadline:
                        with refusing(self._group.group, model):
                            raise Damaged("it is gone: the topic was deleted, and no process had a copy")
                    time.sleep(TIMING.retry)
        return layout

    def _is_empty(self, reader: StateReader, model: int) -> bool:
        with suppress(Damaged):  # What the old owner was sending when the topic went.
            return reader.read(model, no_parts) is None
        return True

    def _write(self, layout: Layout, model: int, writer: Writer) -> None:
        with closing(
            Transactions(self._cluster, self._group.without_outputs(), layout, model)
        ) as transactions:
            # The old writer is fenced by now, so the group's offsets tell how its last attempt ended.
            mirrored = self._cluster.group_offsets(self._group.group).items()
            commits = writer.last
            commit = next((each for each in commits if each.offsets.items() <= mirrored), commits[0])
            transactions.commit(commit._replace(offsets={}), writer.copies)
        log.warning(
            "%s was deleted, so its last commit was written again. To start afresh, stop the group first",
            self._topic,
            extra={"model": model},
        )
