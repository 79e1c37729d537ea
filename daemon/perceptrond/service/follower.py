"""Follows the last committed snapshot of each model that another process owns, so that any can predict."""

import logging
import queue
import threading
from contextlib import closing
from functools import partial

from mistakebound.history.stored import Journal
from mistakebound.model.frozen import Frozen
from perceptrond import snapshots
from perceptrond.choice import Choice
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.membership import Membership
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Partition
from perceptrond.pipeline import Pipeline
from perceptrond.service.foreign_group import InUse, foreign_topic
from perceptrond.settings import GroupSettings
from perceptrond.topics.layout import state_topic
from perceptrond.topics.refusals import Incompatible, Unusable, refusing
from perceptrond.topics.state import StateReader, Stored

log = logging.getLogger(__name__)


class Follower:
    def __init__(
        self, cluster: Cluster, group: GroupSettings, choice: Choice, membership: Membership
    ) -> None:
        self._cluster = cluster
        self._group = group
        self._choice = choice
        self._membership = membership
        self._topic = state_topic(group.group)
        self._read_to: dict[Partition, int] = {}
        self._ours: set[int] = set()  # The models that are known to learn from --topic.
        self._foreign_at: dict[int, int] = {}  # The generation at which each other was first seen.
        self._journals: dict[int, Journal | None] = {}  # So that only what has changed is read again.
        self.views: queue.SimpleQueue[Frozen] = queue.SimpleQueue()
        self.caught_up = False
        self.ends: dict[int, int] = {}  # Of each model's partition, as far as it is committed.

    def serve(self, stop: threading.Event) -> None:
        while not stop.is_set():
            assigned = self._membership.assigned
            if assigned is not None:
                try:
                    self._look(assigned)
                except Interrupted as error:
                    log.debug("could not follow the other models", extra={"cause": str(error)})
                    stop.wait(TIMING.retry)
            stop.wait(TIMING.probe / 2 if self.caught_up else 0.02)

    def _look(self, assigned: frozenset[int]) -> None:
        every = [Partition(self._topic, model) for model in range(self._group.models)]
        self.ends = {each.number: end for each, end in self._cluster.offsets(every, "stable").items()}
        ends = {each: self.ends[each.number] for each in every if each.number not in assigned}
        if moved := [partition for partition, end in ends.items() if end != self._read_to.get(partition, 0)]:
            with closing(StateReader(self._cluster, self._topic)) as reader:
                for partition in moved:
                    self._follow(reader, partition.number)
        self._read_to, self.caught_up = ends, True

    def _follow(self, reader: StateReader, model: int) -> None:
        try:
            with refusing(self._group.group, model):
                earlier = self._journals.get(model)
                stored = reader.read(model, partial(snapshots.parts_to_predict, earlier=earlier))
                if stored and self._is_ours(model, stored):
                    followed = snapshots.load(stored.snapshot, None, model, False, earlier)
                    self._journals[model] = followed.journal
                    snapshots.under(followed, self._choice.over(followed.settings))
                    self.views.put(Pipeline(followed, group=self._group.group).view(followed.place))
        except Incompatible:
            raise  # Better now than when this process is needed.
        except Unusable as error:
            log.warning("%s", error)  # Its owner stops for this, or writes a sound one.

    def _is_ours(self, model: int, stored: Stored) -> bool:
        """Two daemons that start at once both find the group unused, and only its commits tell them apart."""
        if model not in self._ours and (topic := foreign_topic(stored.snapshot, self._group)):
            generation = stored.contents.manifest.generation
            if (
                self._group.on_data_loss != "skip"
                or self._foreign_at.setdefault(model, generation) != generation
            ):
                raise InUse(self._group, topic)
            return False
        self._ours.add(model)
        return True
