"""A model that this process owns: it learns a batch at a time, and commits when it is due."""

import math
from collections.abc import Callable

from perceptrond.kafka.timing import TIMING
from perceptrond.logs import RejectionLog
from perceptrond.messages.batch import Batch
from perceptrond.pipeline.pipeline import Pipeline
from perceptrond.pipeline.view import ModelView
from perceptrond.snapshots.snapshot import checkpoint
from perceptrond.threads import spawn
from perceptrond.topics.layout import Layout
from perceptrond.topics.offsets import Offsets
from perceptrond.topics.outputs import origin_of
from perceptrond.topics.reader import Reader
from perceptrond.topics.transactions import Writer
from perceptrond.web.published import PUBLISH_SECONDS

# A batch is sized to take about this long, so that a slow model cannot hold up the loop.
BATCH_SECONDS = 0.05
LARGEST_BATCH = 8192


class OwnedModel:
    def __init__(
        self,
        pipeline: Pipeline,
        layout: Layout,
        reader: Reader,
        writer: Writer,
        commit_interval: float,
        clock: Callable[[], float],
    ) -> None:
        self.layout = layout
        self.reader = reader
        self.writer = writer
        self.leaving = False
        self.silent_since: float | None = None  # When the broker stopped answering fetches.
        self._pipeline = pipeline
        self._commit_interval = commit_interval
        self._clock = clock
        self._rejections = RejectionLog(clock=clock)
        self._batch_size = 64
        self._committed: Offsets | None = None
        # The first commit is at once: it fixes the starting place, and shows any missing right.
        self._committed_at = self._published_at = -math.inf
        self._unpublished = True

    def learn(self) -> bool:
        """Learn one batch of what has been fetched. Returns whether there was any."""
        try:
            batch = self.reader.take(self._batch_size)
            if batch:
                self._process(batch)
        except BaseException:
            self.abandon()  # The place has moved past records that the model may not hold.
            raise
        return bool(batch)

    def fetch(self, seconds: float) -> None:
        if self.reader.poll(seconds):
            self.silent_since = None
        elif self.silent_since is None:
            self.silent_since = self._clock()

    def commit_if_due(self) -> None:
        waited = self._clock() - self._committed_at
        if waited < self._commit_interval or self.writer.committing:
            return
        if waited >= TIMING.idle_commit or self.reader.positions() != self._committed:
            self._commit()

    def view_if_due(self) -> ModelView | None:
        now = self._clock()
        if not self._unpublished or now - self._published_at < PUBLISH_SECONDS:
            return None
        self._unpublished, self._published_at = False, now
        return self._pipeline.view()

    def release(self) -> None:
        """Stop learning, and commit. It is over when the writer has ended."""
        if not self.leaving:
            if self.reader.positions() != self._committed:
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
            spawn("close", self.reader.close)

    def _process(self, batch: Batch) -> None:
        began = self._clock()
        processed = self._pipeline.process(batch.payloads, batch.times)
        self._unpublished = True
        self.writer.send(batch, processed)
        for index, rejection in processed.rejections:
            self._rejections.note(rejection, **origin_of(batch, index))
        took = self._clock() - began
        if took > BATCH_SECONDS:
            self._batch_size = max(1, len(batch) // 2)
        elif took < BATCH_SECONDS / 2 and len(batch) == self._batch_size:
            self._batch_size = min(LARGEST_BATCH, 2 * self._batch_size)

    def _commit(self) -> None:
        self._committed, self._committed_at = self.reader.positions(), self._clock()
        self.writer.commit(checkpoint(self._pipeline, self.layout.place(self._committed)), self._committed)
