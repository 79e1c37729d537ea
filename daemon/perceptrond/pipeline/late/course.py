"""A batch's way under late labels: through the join, onto a schedule, and into the learners."""

from collections.abc import Iterable, Iterator

from mistakebound.encoding.encoder import Block, Encoder, Table
from mistakebound.encoding.examples import Builder, Examples
from mistakebound.learner.learner import Learner
from mistakebound.rejection import Rejection
from perceptrond.messages.batch import Batch, LabelOnly
from perceptrond.pipeline.late.join import LateLabels
from perceptrond.pipeline.late.messages import Message, messages_of
from perceptrond.pipeline.late.schedule import Learned, Schedule


class Course:
    def __init__(
        self,
        join: LateLabels,
        encoder: Encoder,
        learner: Learner,
        serving: Learner | None,
        labels_topic: str | None,
        explain: int,
    ) -> None:
        self._join, self._encoder, self._labels_topic = join, encoder, labels_topic
        self._learner, self._serving, self._explain = learner, serving, explain
        self._predicted: list[tuple[int, Message]] = []  # With its step.
        self._rejections: list[tuple[int, Rejection]] = []

    def learn(self, blocks: Iterable[Block], batch: Batch) -> Iterator[Learned]:
        """Every wait that a message ends is dealt with before the next, so pauses change no result."""
        join = self._join
        while join.behind:
            self._begin(Builder().examples())
            join.catch_up()
            yield self._run(0)
        start = 0
        for block in blocks:
            records = list(block.records()) if isinstance(block, Table) else block
            for encoded in self._encoder.encode([records]):
                self._begin(encoded.examples)
                for message in messages_of(encoded, records, self._encoder.fields):
                    record = records[message.position]
                    message.position += start
                    self._take(message, record, batch)
                    while not join.catch_up():
                        yield self._run(message.position + 1)
                        self._begin(encoded.examples)
                yield self._run(start + encoded.end)
            start += len(records)

    def forget_waiting(self) -> None:
        while self._join.records:
            self._begin(Builder().examples())
            while self._join.records and not self._join.schedule.full:
                self._join.forget_oldest()
            self._run(0)

    def _begin(self, examples: Examples) -> None:
        self._join.schedule = Schedule(examples, self._encoder, has_turns=self._serving is not None)
        self._predicted, self._rejections = [], []

    def _take(self, message: Message, record: object, batch: Batch) -> None:
        at = message.position
        only_label = type(record) is LabelOnly or (
            bool(batch.partitions) and batch.partitions[at].topic == self._labels_topic
        )
        try:
            step = self._join.take(
                message, record, batch.times[at] if batch.times else None, only_label=only_label
            )
        except Rejection as rejection:
            self._rejections.append((at, rejection.with_traceback(None)))
        else:
            if step is not None:
                self._predicted.append((step, message))

    def _run(self, end: int) -> Learned:
        examples, forecasts = self._join.schedule.run(self._learner, self._serving, self._explain)
        steps, messages = [step for step, _ in self._predicted], [message for _, message in self._predicted]
        positions, ids = [each.position for each in messages], [each.id for each in messages]
        return Learned(end, examples, forecasts[steps], positions, ids, self._rejections)
