"""Records that wait for their labels, and labels that wait for their records."""

import math
from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Any

from mistakebound.engine import UNLABELLED, Block, Encoded, Encoder, Id, Learner, Table, id_text
from mistakebound.rejection import Reason, Rejection, quoted
from perceptrond.messages.batch import Batch
from perceptrond.pipeline.counters import LATE_LABEL_RESULTS
from perceptrond.pipeline.late.in_order import ServingCopy
from perceptrond.pipeline.late.queue import Entry, Journal
from perceptrond.pipeline.late.schedule import Learned, Schedule
from perceptrond.settings import ModelSettings

_LABELLED, _EXPIRED = b"labelled", b""
# A message's example, why it has none, or None for a label that brings no feature.
_Example = int | Rejection | None


class LateLabels:
    """Pairs each record with its label, and schedules what is to be scored or learned."""

    def __init__(
        self, settings: ModelSettings, encoder: Encoder, learner: Learner, serving: ServingCopy | None
    ) -> None:
        self._settings, self._encoder, self._learner, self._serving = settings, encoder, learner, serving
        self._timeout = math.inf if settings.label_timeout is None else 1000 * settings.label_timeout
        self.records, self._early_labels = Journal(), Journal()
        self._settled = Journal()  # The latest ids whose wait is over: a repeat must not be learned again.
        self.journals = (self.records, self._early_labels, self._settled)
        self.results = dict.fromkeys(LATE_LABEL_RESULTS, 0)
        self.arrivals = 0  # The next record's number.

    def learn(self, blocks: Iterable[Block], batch: Batch) -> Iterator[Learned]:
        records = [
            record for block in blocks for record in (block.records() if isinstance(block, Table) else block)
        ]
        for encoded in self._encoder.encode([records]):
            self._schedule = Schedule(encoded.examples, self._encoder)
            steps, positions, ids, rejections = [], [], [], []
            for position, example, label, identity in self._messages(encoded, records):
                try:
                    time = batch.times[position] if batch.times else 0
                    step = self._take(records[position], example, label, id_text(identity), time)
                except Rejection as rejection:
                    rejections.append((position, rejection.with_traceback(None)))
                    continue
                if step is not None:
                    steps.append(step)
                    positions.append(position)
                    ids.append(identity)
            examples, forecasts = self._schedule.run(
                self._learner, self._serving.learner if self._serving else None
            )
            yield Learned(encoded.end, examples, forecasts[steps], positions, ids, rejections)

    def _messages(self, encoded: Encoded, records: list[Any]) -> list[tuple[int, _Example, int, Id]]:
        """In order, each message's position, example, label and id."""
        labels, widths = encoded.examples.labels.tolist(), encoded.examples.widths().tolist()
        examples = [
            k if width or not label else None
            for k, (width, label) in enumerate(zip(widths, labels, strict=True))
        ]
        messages: list[Any] = list(zip(encoded.positions, examples, labels, encoded.ids, strict=True))
        for position, rejection in encoded.rejections:  # A label needs none of the fields that come with it.
            try:
                if isinstance(records[position], Rejection):
                    raise rejection
                _, value, identity = self._encoder.fields.split(records[position])
                messages.append((position, rejection, self._encoder.fields.labels.read(value), identity))
            except Rejection:
                messages.append((position, rejection, None, None))
        return sorted(messages, key=itemgetter(0)) if encoded.rejections else messages

    def _take(
        self, record: Any, example: _Example, label: int | None, identity: str | None, time: int
    ) -> int | None:
        """Take a message. Returns the step that holds its prediction, or None if it is only a label."""
        step = None
        if label == UNLABELLED:
            step = self._take_record(record, self._required(identity), _usable(example), time)
        elif label and (example is None or self._is_known(identity)):
            self._take_label(label, self._required(identity), time)
        else:
            step = self._learn_at_once(record, _usable(example), label or 0, identity)
            if identity is not None:
                self.results["repeated"] += self._early_labels.pop(identity) is not None
        self._end_waits(time)
        if self._serving:
            self._serving.advance(self.arrivals, self._schedule)
        return step

    def _is_known(self, identity: str | None) -> bool:
        return identity is not None and bool(self.records.get(identity) or self._settled.get(identity))

    def _required(self, identity: str | None) -> str:
        if identity is None:
            field = quoted(self._settings.roles.id)
            raise Rejection(
                Reason.BAD_ID, f"there is no id in field {field}, so record and label cannot be paired"
            )
        return identity

    def _take_record(self, record: dict[str, Any], identity: str, example: int, time: int) -> int:
        if early := self._early_labels.pop(identity):
            self.results["matched"] += 1
            return self._learn_at_once(record, example, early.label, identity)
        step = self._schedule.add(example, UNLABELLED)
        if self._is_known(identity):
            self.results["repeated"] += 1
            return step
        waiting = self._arrive(record, step, identity, time)
        self.records.add(waiting)
        if self._serving:
            self._serving.line_up(waiting)
        return step

    def _learn_at_once(self, record: dict[str, Any], example: int, label: int, identity: str | None) -> int:
        step = self._schedule.add(example, label)
        if identity is not None:
            self._settle(identity, _LABELLED)
        if self._serving:
            self._serving.take_label(self._arrive(record, step, "", 0), label, self.arrivals, self._schedule)
        return step

    def _arrive(self, record: dict[str, Any], step: int, identity: str, time: int) -> Entry:
        self.arrivals += 1
        return self._schedule.keep(record, step, self.arrivals - 1, identity, time)

    def _take_label(self, label: int, identity: str, time: int) -> None:
        self._end_waits(time)
        if waiting := self.records.pop(identity):
            self.results["matched"] += 1
            self._settle(identity, _LABELLED)
            self._learn(waiting, label)
        elif settled := self._settled.get(identity):
            self.results["repeated" if settled.body == _LABELLED else "unmatched"] += 1
        elif self._early_labels.get(identity):
            self.results["repeated"] += 1
        else:
            self._early_labels.add(Entry(identity, time, b"", label=label))

    def _end_waits(self, now: int) -> None:
        while waiting := self._pop_overdue(self.records, now):
            self.results["expired"] += 1
            self._settle(waiting.id, _EXPIRED)
            if self._settings.unlabelled_is == "negative":
                self._learn(waiting, -1)
        while self._pop_overdue(self._early_labels, now):
            self.results["unmatched"] += 1

    def _pop_overdue(self, queue: Journal, now: int) -> Entry | None:
        if count := len(queue):
            oldest = queue.oldest()
            if count > self._settings.label_wait or now - oldest.time > self._timeout:
                return queue.pop(oldest.id)
        return None

    def _learn(self, waiting: Entry, label: int) -> None:
        self._schedule.teach(waiting, label)
        if self._serving:
            self._serving.take_label(waiting, label, self.arrivals, self._schedule)

    def _settle(self, identity: str, how: bytes) -> None:
        self._settled.add(Entry(identity, 0, how))
        while len(self._settled) > self._settings.label_wait:
            self._settled.pop(self._settled.oldest().id)


def _usable(example: _Example) -> int:
    if not isinstance(example, int):
        raise example or AssertionError()
    return example
