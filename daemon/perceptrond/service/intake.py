"""A model's messages between the reader and the learner. One job is made while the one before it runs."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import wait
from dataclasses import dataclass, fields
from functools import partial

from perceptrond.errors import Unavailable
from perceptrond.kafka.failures import Interrupted
from perceptrond.messages.batch import Batch
from perceptrond.pipeline import Job, Pipeline, Processed
from perceptrond.threads import spawn
from perceptrond.topics.offsets import Offsets
from perceptrond.topics.reader import Reader

BATCH_MESSAGES = 4096
EARLY_FETCH_SECONDS = 0.005


@dataclass
class _Open:
    """A batch that has left the reader, and has not all been taken by the model."""

    batch: Batch
    starts: Offsets  # The reader's positions before it.
    taken: int = 0


class Intake:
    """Between its calls nothing is running, so the model may be saved."""

    def __init__(self, pipeline: Pipeline, reader: Reader) -> None:
        self._pipeline, self._reader = pipeline, reader
        self._open: deque[_Open] = deque()
        self._jobs: deque[tuple[_Open, Job]] = deque()
        self._coming: Iterator[Job] = iter(())  # The rest of the last batch's.
        # What was met in working ahead. Each is raised when the work before it is done.
        self._wait: Unavailable | None = None
        self._interruption: Interrupted | None = None

    def step(self) -> tuple[Batch, Processed] | None:
        """None if there is nothing to learn. After Unavailable, the next step tries that message again."""
        try:
            while self._jobs or self._make_job():
                source, job = self._jobs[0]
                if processed := self._run(job):
                    source.taken = processed.taken
                    if self._open and self._open[0].taken == len(self._open[0].batch):
                        self._open.popleft()
                    return source.batch, processed
                self._jobs.popleft()
        except Unavailable:
            starts, source = self.positions(), self._open.pop()
            self._jobs.clear()
            self._wait = None
            self._begin(_rest(source.batch, source.taken), starts)
            raise
        return None

    def poll(self, seconds: float) -> bool:
        """Fetch more, when `step` gives nothing. Returns whether the broker has answered."""
        if self._interruption:
            raise self._interruption
        return self._reader.poll(seconds)

    def positions(self) -> Offsets:
        """Each partition's first message that the model has not taken."""
        positions = self._reader.positions()
        for each in reversed(self._open):
            if each.taken:
                rest = _rest(each.batch, each.taken)
                positions = positions | dict(zip(rest.partitions[::-1], rest.positions[::-1], strict=True))
            else:
                positions = each.starts
        return positions

    def _run(self, job: Job) -> Processed | None:
        """The compiled learner releases the GIL."""
        if len(self._jobs) > 1 or self._wait or not self._reader.has_more:
            return next(job, None)
        learning = spawn("learner", partial(next, job, None))
        try:
            self._work_ahead()
        finally:
            wait([learning])
        return learning.result()

    def _work_ahead(self) -> None:
        try:
            if not (self._make_job() or self._reader.decoding or self._interruption):
                self._reader.poll(EARLY_FETCH_SECONDS)
                self._make_job()
        except Unavailable as error:
            self._wait = error
        except Interrupted as error:
            self._interruption = error

    def _make_job(self) -> bool:
        if self._wait:
            raise self._wait
        while (job := next(self._coming, None)) is None:
            starts, batch = self._reader.positions(), self._reader.take(BATCH_MESSAGES)
            if not batch and not self._pipeline.model.join.behind:
                return False
            self._begin(batch, starts)
        self._jobs.append((self._open[-1], job))
        return True

    def _begin(self, batch: Batch, starts: Offsets) -> None:
        self._open.append(_Open(batch, starts))
        self._coming = self._pipeline.jobs(batch)


def _rest(batch: Batch, taken: int) -> Batch:
    return Batch(*(getattr(batch, column.name)[taken:] for column in fields(Batch)))
