"""A model that this process owns: it learns a little at a time, and commits when it is due."""

import math
from collections.abc import Callable, Collection, Mapping

from mistakebound.model.frozen import Frozen
from perceptrond.errors import Unavailable
from perceptrond.kafka.partitioner import Sightings
from perceptrond.kafka.timing import TIMING
from perceptrond.logs import RejectionLog
from perceptrond.messages.posted import Answer
from perceptrond.pipeline import Pipeline
from perceptrond.service.intake import Intake
from perceptrond.settings import GroupSettings
from perceptrond.snapshots import Ledger, Place, TopicPlace
from perceptrond.threads import spawn
from perceptrond.topics.answered import Answered
from perceptrond.topics.layout import Layout
from perceptrond.topics.offsets import Offsets
from perceptrond.topics.outputs import origin_of
from perceptrond.topics.reader import Reader
from perceptrond.topics.shared_labels import SharedLabels, waiting_labels
from perceptrond.topics.transactions import Commit, Writer
from perceptrond.web.published import PUBLISH_SECONDS

KEYS_SEEN_A_STEP, LONGEST_KEY = 32, 1024  # Hashing is slow in Python.
COMMITS_A_TIDYING = 64


class OwnedModel:
    def __init__(
        self,
        pipeline: Pipeline,
        layout: Layout,
        set_aside: Mapping[str, TopicPlace],
        reader: Reader,
        writer: Writer,
        group: GroupSettings,
        clock: Callable[[], float],
        answered: Answered,
        given: Collection[str],
    ) -> None:
        """`set_aside` holds its places in topics that it no longer reads. `given` names settings."""
        self.layout = layout
        self.writer = writer
        self.leaving = False
        self.silent_since: float | None = None  # When the broker stopped answering fetches.
        self.held_up: str | None = None  # Why the next message cannot be decoded yet.
        self._pipeline = pipeline
        self._set_aside = set_aside
        self._reader = reader
        self._group, self._answered, self._given = group, answered, sorted(given)
        self._state_end = 0
        self.places: Mapping[int, Place] = {}  # Of every model's last commit, as far as the loop knows.
        self.answered: list[Answer] = []  # Since the loop last took them.
        saved, self._shared = pipeline.model.place, None
        self._sightings = Sightings(layout.inputs[group.topic].partitions, saved and saved.partitioners)
        if group.labels_topic and layout.models > 1:
            self._shared = SharedLabels(
                layout, group.labels_topic, pipeline.model.number, saved and saved.ledger
            )
            pipeline.model.join.share_labels()
        self._mirrored: Offsets | None = None
        self._settled_with: Mapping[int, Place] = {}
        self._clock = clock
        self._rejections = RejectionLog(clock=clock)
        self._intake = Intake(pipeline, reader)
        self._committed: Offsets | None = None
        # The first commit is at once: it fixes the starting place, and shows any missing right.
        self._committed_at = self._published_at = self._retry_at = -math.inf
        self._unpublished, self._uncommitted = True, False

    @property
    def resting(self) -> bool:
        """Whether it can neither learn nor fetch just now. It first commits what it began with."""
        return self._committed is None or self.writer.behind or self._clock() < self._retry_at

    def learn(self) -> bool:
        """One bounded step on what has been fetched. Returns whether there was any to take."""
        try:
            return self._step() or self._reader.decoding
        except Unavailable as wait:
            self.held_up, self._retry_at = str(wait), self._clock() + TIMING.retry
            self.silent_since = None
            return True
        except BaseException:
            self.abandon()  # The model may hold a part of a step.
            raise

    def fetch(self, seconds: float) -> None:
        if self._intake.poll(seconds):
            self.silent_since = None
        elif self.silent_since is None:
            self.silent_since = self._clock()

    def lag(self) -> Offsets:
        return self._reader.lag(self._intake.positions())

    def commit_if_due(self, state_end: int) -> None:
        """`state_end` shows an undo or a restore. The commit then fails, and the model is taken over anew."""
        if self.writer.committing:
            return
        overtaken = state_end != self._state_end and self.writer.is_overtaken(state_end)
        waited, self._state_end = self._clock() - self._committed_at, state_end
        is_due = waited >= self._group.commit_interval and (
            waited >= TIMING.idle_commit or self._has_changed()
        )
        if overtaken or is_due:
            self._commit()

    def view_if_due(self) -> Frozen | None:
        now = self._clock()
        if not self._unpublished or now - self._published_at < PUBLISH_SECONDS:
            return None
        self._unpublished, self._published_at = False, now
        return self._pipeline.view(self._place(self._intake.positions()))

    def release(self) -> None:
        """Stop learning, and commit. It is over when the writer has ended."""
        if not self.leaving:
            if self._has_changed():
                self._commit()
            self.writer.finish()
            self._leave()

    def abandon(self) -> None:
        """Stop, and forget everything since the last commit."""
        self.writer.abandon()
        self._leave()

    def _leave(self) -> None:
        if not self.leaving:
            self.leaving = True
            spawn("close", self._reader.close)

    def _step(self) -> bool:
        if (step := self._intake.step()) is None:
            return False
        batch, processed = step
        if processed.taken:
            self.held_up = None
        self._unpublished = self._uncommitted = True
        self.writer.send(batch, processed)
        self.answered += processed.answered
        if self._shared:
            self._shared.note(processed.unmatched, processed.used)
        elif unmatched := self._answered.new_unmatched([origin for _, origin in processed.unmatched]):
            self.writer.send_unmatched(unmatched)
        for index in processed.records[-KEYS_SEEN_A_STEP:] if self.layout.models > 1 else ():
            if (key := batch.keys[index]) and len(key) <= LONGEST_KEY:
                self._sightings.note(key, batch.partitions[index].number)
        for index, rejection in processed.rejections:
            self._rejections.note(rejection, **origin_of(batch, index))
        return True

    def _has_changed(self) -> bool:
        offsets = self._intake.positions()
        if self._shared and self.places is not self._settled_with:
            self._uncommitted |= self._shared.has_news(self.places)
            self._uncommitted |= self._shared.mirrored(self.places, offsets) != self._mirrored
            self._settled_with = self.places
        return self._uncommitted or offsets != self._committed

    def _place(self, offsets: Offsets) -> Place:
        place = self.layout.place(offsets, self._reader.epochs(offsets), self._set_aside)
        place.partitioners = self._sightings.fitting()
        place.belong_to(self._group)
        place.given, place.label_times = self._given, self._pipeline.model.label_times
        place.reached = self._answered.saved()
        return place

    def _commit(self) -> None:
        offsets = self._committed = self._intake.positions()
        self._committed_at, self._uncommitted = self._clock(), False
        place, model = self._place(offsets), self._pipeline.model
        if self._shared:
            unused = self._shared.settle(self.places, offsets, model.join.origins)
            if unmatched := self._answered.new_unmatched(unused):
                self._pipeline.count_unmatched(len(unmatched))
                self.writer.send_unmatched(unmatched)
                self._unpublished = True
            place.ledger = self._shared.ledger(self.places, offsets)
            offsets = self._mirrored = self._shared.mirrored(self.places, offsets)
        if self.writer.commits % COMMITS_A_TIDYING == COMMITS_A_TIDYING - 1:
            self._answered.tidy(self._committed, waiting_labels(model, place.ledger or Ledger()))
        place.reached = self._answered.saved()
        self.writer.commit(Commit(model.save(place, whole=False), offsets, place, model.examples))
