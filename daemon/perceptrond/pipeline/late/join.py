"""Records that wait for their labels, and labels that wait for their records."""

import math
from typing import Any

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED, Examples
from mistakebound.learner import Learner
from mistakebound.numerics.arrays import Records
from mistakebound.rejection import Reason, Rejection, quoted
from perceptrond.pipeline.counters import LATE_LABEL_RESULTS
from perceptrond.pipeline.late.in_order import ServingCopy
from perceptrond.pipeline.late.queue import Entry, Journal
from perceptrond.pipeline.late.schedule import Lessons
from perceptrond.settings import ModelSettings

_LABELLED, _EXPIRED = b"labelled", b""


class LateLabels:
    """Pairs each record with its label, and adds to the encoder what is to be scored or learned."""

    def __init__(
        self, settings: ModelSettings, encoder: Encoder, learner: Learner, serving: ServingCopy | None
    ) -> None:
        self._settings, self._encoder, self._learner, self._serving = settings, encoder, learner, serving
        self._timeout = math.inf if settings.label_timeout is None else 1000 * settings.label_timeout
        self._lessons = Lessons(encoder)
        self.records, self._early_labels = Journal(), Journal()
        self._settled = Journal()  # The latest ids whose wait is over: a repeat must not be learned again.
        self.journals = (self.records, self._early_labels, self._settled)
        self.results = dict.fromkeys(LATE_LABEL_RESULTS, 0)
        self.arrivals = 0  # The next record's number.

    def take(self, record: dict[str, Any], label: int, identity: str | None, time: int) -> int | None:
        """Take a message. Returns the example that holds its prediction, or None if it is only a label."""
        example = None
        if label == UNLABELLED:
            example = self._take_record(record, self._required(identity), time)
        elif self._is_known(identity) or not self._encoder.has_features(record):
            self._take_label(label, self._required(identity), time)
        else:
            example = self._learn_at_once(record, label, identity)
            if identity is not None:
                self.results["repeated"] += self._early_labels.pop(identity) is not None
        self._end_waits(time)
        if self._serving:
            self._serving.advance(self.arrivals, self._lessons)
        return example

    def run(self, examples: Examples) -> Records:
        return self._lessons.run(examples, self._learner, self._serving.learner if self._serving else None)

    def _is_known(self, identity: str | None) -> bool:
        return identity is not None and bool(self.records.get(identity) or self._settled.get(identity))

    def _required(self, identity: str | None) -> str:
        if identity is None:
            field = quoted(self._settings.id)
            raise Rejection(
                Reason.BAD_ID, f"there is no id in field {field}, so record and label cannot be paired"
            )
        return identity

    def _take_record(self, record: dict[str, Any], identity: str, time: int) -> int:
        if early := self._early_labels.get(identity):
            example = self._learn_at_once(record, early.label, identity)
            self.results["matched"] += 1
            self._early_labels.pop(identity)
            return example
        example = self._encoder.add(record, UNLABELLED)
        if self._is_known(identity):
            self.results["repeated"] += 1
            return example
        waiting = self._arrive(record, example, identity, time)
        self.records.add(waiting)
        if self._serving:
            self._serving.line_up(waiting)
        return example

    def _learn_at_once(self, record: dict[str, Any], label: int, identity: str | None) -> int:
        example = self._encoder.add(record, label)
        if identity is not None:
            self._settle(identity, _LABELLED)
        if self._serving:
            entry = self._arrive(record, example, "", 0)
            self._serving.take_label(entry, label, self.arrivals, self._lessons)
        return example

    def _arrive(self, record: dict[str, Any], example: int, identity: str, time: int) -> Entry:
        self.arrivals += 1
        return self._lessons.keep(record, example, self.arrivals - 1, identity, time)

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
        self._lessons.teach(waiting, label)
        if self._serving:
            self._serving.take_label(waiting, label, self.arrivals, self._lessons)

    def _settle(self, identity: str, how: bytes) -> None:
        self._settled.add(Entry(identity, 0, how))
        while len(self._settled) > self._settings.label_wait:
            self._settled.pop(self._settled.oldest().id)
