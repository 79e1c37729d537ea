"""Taking a model over: fence its last owner, then restore it, then find its place."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from mistakebound.model.model import Model
from mistakebound.settings import Settings
from mistakebound.store.sections import Snapshot
from perceptrond import snapshots
from perceptrond.choice import Choice
from perceptrond.counters import Counters
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.fetching import Consumer
from perceptrond.kafka.timing import TIMING
from perceptrond.messages.batch import Batch, Partition
from perceptrond.pipeline import Pipeline
from perceptrond.service.owned_model import OwnedModel
from perceptrond.settings import GroupSettings, MessageSettings
from perceptrond.topics.answered import Answered
from perceptrond.topics.layout import Layout, input_topics, state_topic
from perceptrond.topics.offsets import (
    Epochs,
    Offsets,
    first_offsets,
    resumed_offsets,
    set_aside,
    start_of,
)
from perceptrond.topics.origins import origin_in
from perceptrond.topics.reader import Reader, Room
from perceptrond.topics.refusals import check_copies, refusing
from perceptrond.topics.state import Damaged, StateReader, Stored
from perceptrond.topics.transactions import Commit, Transactions, Writer

log = logging.getLogger(__name__)

# How long the broker holds an empty fetch, which is how long an idle partition can delay a busy one.
FETCH_WAIT, LONE_FETCH_WAIT = 0.1, 0.5


class Start(NamedTuple):
    model: Model | Settings
    offsets: Offsets
    epochs: Epochs
    set_aside: dict[str, snapshots.TopicPlace]


@dataclass(frozen=True)
class Takeover:
    cluster: Cluster
    group: GroupSettings
    messages: MessageSettings
    choice: Choice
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
                transactions.check_topics("take the model over")
                if stored:
                    transactions.continue_from(stored.contents)
                    start = self._restore(stored, model, layout, counters)
                elif self.cluster.group_offsets(self.group.group).keys() & layout.share(model):
                    raise Damaged("it is gone, though the group has offsets that show it has read this topic")
            learned, offsets, epochs, aside = (
                start if stored else self._begin(model, layout, transactions.committed_before)
            )
            saved = learned.place if stored and isinstance(learned, Model) else None
            answered = Answered(layout, saved.reached if saved else {})
            if saved:
                answered.cut(
                    {
                        each: at
                        for each, at in offsets.items()
                        if at < saved.offsets(each.topic).get(each.number, 0)
                    }
                )
            pipeline = Pipeline(
                learned,
                model,
                counters=counters,
                predictions=self.group.predictions_topic is not None,
                messages=self.messages,
                labels_topic=self.group.labels_topic,
                group=self.group.group,
                origin=self._origin(model),
                sift=answered.new_in,
            )
            room = Room.of(layout.models, len(offsets))
            consumer = Consumer(
                self.cluster.connection,
                input_topics(self.group),
                wait=FETCH_WAIT if len(offsets) > 1 else LONE_FETCH_WAIT,
                partition_bytes=room.piece,
                total_bytes=room.fetch,
            )
            on_failure.callback(consumer.close)
            input_reader = Reader(
                consumer, offsets, epochs, room, by_time=pipeline.model.settings.label_wait > 0
            )
            on_failure.pop_all()
        how = "restored" if stored else "warm-started" if self.group.warm_start else "started"
        where = " ".join(f"{topic}:{number}@{offset}" for (topic, number), offset in offsets.items())
        log.info("%s a model", how, extra={"model": model, "offsets": where})
        writer = Writer(
            transactions, Commit(stored.snapshot, offsets, None, pipeline.model.examples) if stored else None
        )
        if not stored:
            pipeline.model.place = None  # A warm start's is another group's.
        return OwnedModel(
            pipeline, layout, aside, input_reader, writer, self.group, self.clock, answered, self.choice.given
        )

    def _origin(self, model: int) -> Callable[[Batch, int], bytes] | None:
        """Of a label that several models read, only the one that answers for it keeps anything."""
        models, whole = self.group.models, self.group.dead_letter_topic is not None

        def origin(batch: Batch, index: int) -> bytes:
            return origin_in(batch, index, whole) if batch.partitions[index].number % models == model else b""

        return origin if whole or (models > 1 and self.group.labels_topic) else None

    def _confirm(self, model: int) -> None:
        """Ask the coordinator, since a process that was frozen or cut off would fence the rightful owner."""
        partition = Partition(state_topic(self.group.group), model)
        deadline = time.monotonic() + TIMING.heartbeat
        while partition not in self.cluster.members(self.group.group).get(self.client_id, ()):
            if time.monotonic() > deadline:
                raise Interrupted("Waiting for the group to confirm its owner")
            time.sleep(0.05)

    def _restore(self, stored: Stored, model: int, layout: Layout, counters: Counters) -> Start:
        restored = self._load(stored.snapshot, model)
        place = restored.place
        if place is None:
            raise Damaged("it holds no place in the input")
        if place.models != layout.models:
            raise snapshots.SettingsChanged(f"it was made with --models {place.models}, not {layout.models}")
        offsets, epochs = resumed_offsets(
            self.cluster, self.group, layout, model, place, counters, int(restored.join.status.now)
        )
        aside = set_aside(place, self.group)
        if aside and not self.group.labels_topic and restored.settings.label_wait:
            log.warning(
                "the model's labels came from %s, and without --labels-topic records wait for them in vain",
                " and ".join(aside),
                extra={"model": model},
            )
        return Start(restored, offsets, epochs, aside)

    def _begin(self, model: int, layout: Layout, committed_before: bool) -> Start:
        partitions = layout.partitions(model)
        if committed_before:  # Deleting the input topic deletes the group's offsets too.
            log.warning(
                "starting afresh, though this group once had a model, which went when %s was deleted. "
                "If that was a slip, stop, and put a backup in its place with `perceptrond restore`",
                state_topic(self.group.group),
                extra={"model": model},
            )
        if not self.group.warm_start:
            return Start(
                self.choice.over(), first_offsets(self.cluster, partitions, self.group.start_from), {}, {}
            )
        saved = self._load(snapshots.read(self.group.warm_start), model)
        check_copies(saved, self.group.models)
        lenient = replace(self.group, on_data_loss="skip")  # A new group has lost nothing.
        return Start(saved, *start_of(self.cluster, lenient, layout, model, saved), {})

    def _load(self, snapshot: Snapshot, number: int) -> Model:
        model = snapshots.load(snapshot, number=number)
        saved = model.settings
        snapshots.under(model, self.choice.over(saved))
        self.choice.tell(saved, model.settings, model=number)
        return model
