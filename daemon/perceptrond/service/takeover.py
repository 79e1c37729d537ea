"""Taking a model over: fence its last owner, then restore it, then find its place."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass

from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.fetching import Consumer
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Partition
from perceptrond.pipeline.counters import Counters
from perceptrond.pipeline.pipeline import Pipeline
from perceptrond.service.owned_model import OwnedModel
from perceptrond.settings import GroupSettings, ModelSettings
from perceptrond.snapshots import snapshot
from perceptrond.topics.layout import Layout, input_topics, state_topic
from perceptrond.topics.offsets import Offsets, first_offsets, resumed_offsets
from perceptrond.topics.reader import Reader
from perceptrond.topics.refusals import refusing
from perceptrond.topics.state import Damaged, StateReader, Stored
from perceptrond.topics.transactions import Transactions, Writer

log = logging.getLogger(__name__)

# How long the broker holds an empty fetch, which is how long an idle partition can delay a busy one.
FETCH_WAIT, LONE_FETCH_WAIT = 0.1, 0.5


@dataclass(frozen=True)
class Takeover:
    cluster: Cluster
    group: GroupSettings
    settings: ModelSettings
    warm_start: bytes | None
    client_id: str  # Of this process's membership.
    clock: Callable[[], float]

    def __call__(self, model: int, layout: Layout, counters: Counters) -> OwnedModel:
        self._confirm(model)
        with ExitStack() as on_failure:
            transactions = Transactions(self.cluster, self.group, layout, model)
            on_failure.callback(transactions.close)
            with refusing(self.group.group, model):
                with closing(StateReader(self.cluster, state_topic(self.group.group))) as reader:
                    stored = reader.read_settled(model)
                if stored:
                    transactions.continue_from(stored.contents)
                    pipeline, offsets = self._restore(stored, model, layout, counters)
                else:
                    pipeline, offsets = self._begin(model, layout, counters)
            wait = FETCH_WAIT if len(offsets) > 1 else LONE_FETCH_WAIT
            consumer = Consumer(self.cluster.connection, input_topics(self.group), wait=wait)
            on_failure.callback(consumer.close)
            input_reader = Reader(consumer, offsets, by_time=self.settings.label_wait > 0)
            on_failure.pop_all()
        how = "restored" if stored else "warm-started" if self.warm_start else "started"
        where = " ".join(f"{topic}:{number}@{offset}" for (topic, number), offset in offsets.items())
        log.info("%s a model", how, extra={"model": model, "offsets": where})
        return OwnedModel(
            pipeline, layout, input_reader, Writer(transactions), self.group.commit_interval, self.clock
        )

    def _confirm(self, model: int) -> None:
        """Ask the coordinator, since a process that was frozen or cut off would fence the rightful owner."""
        partition = Partition(state_topic(self.group.group), model)
        deadline = time.monotonic() + TIMING.heartbeat
        while partition not in self.cluster.members(self.group.group).get(self.client_id, ()):
            if time.monotonic() > deadline:
                raise Interrupted("Waiting for the group to confirm its owner")
            time.sleep(0.05)

    def _restore(
        self, stored: Stored, model: int, layout: Layout, counters: Counters
    ) -> tuple[Pipeline, Offsets]:
        data, parts = stored.checkpoint
        pipeline, place = snapshot.load(
            data, self.settings, parts=parts, model=model, counters=counters, predictions=self._predicting
        )
        if place is None:
            raise Damaged("it holds no place in the input")
        if place.models != layout.models:
            raise snapshot.SettingsChanged(f"it was made with --models {place.models}, not {layout.models}")
        return pipeline, resumed_offsets(self.cluster, self.group, layout, model, place, counters)

    def _begin(self, model: int, layout: Layout, counters: Counters) -> tuple[Pipeline, Offsets]:
        partitions = layout.partitions(model)
        if self.cluster.group_offsets(self.group.group).keys() & partitions:
            raise Damaged("it is gone, though the group has offsets that show it has read this topic")
        if self.warm_start:
            pipeline, _ = snapshot.load(
                self.warm_start, self.settings, model=model, counters=counters, predictions=self._predicting
            )
        else:
            pipeline = Pipeline(self.settings, model, counters=counters, predictions=self._predicting)
        return pipeline, first_offsets(self.cluster, partitions, self.group.start_from)

    @property
    def _predicting(self) -> bool:
        return self.group.predictions_topic is not None
