"""Records that wait for their labels, and labels that wait for their records."""

import math
from typing import Any

from mistakebound.encoding.examples import UNLABELLED
from mistakebound.encoding.roles import id_text
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings
from perceptrond.pipeline.counters import LATE_LABEL_RESULTS
from perceptrond.pipeline.late.clock import REACH, Clock, Time
from perceptrond.pipeline.late.in_order import ServingCopy
from perceptrond.pipeline.late.messages import Message
from perceptrond.pipeline.late.queue import Entry, Journal
from perceptrond.pipeline.late.schedule import Schedule
from perceptrond.pipeline.late.trouble import Trouble

_LABELLED, _EXPIRED = b"labelled", b""


class LateLabels:
    """Pairs each record with its label, and puts on `schedule` what is to be scored or learned."""

    schedule: Schedule

    def __init__(self, settings: Settings, serving: ServingCopy | None) -> None:
        self._settings, self._serving = settings, serving
        self._timeout = math.inf if settings.label_timeout is None else 1000 * settings.label_timeout
        self.records, self._early_labels = Journal(), Journal()
        self._settled = Journal()  # The latest ids whose wait is over: a repeat must not be learned again.
        self.journals = (self.records, self._early_labels, self._settled)
        self.results = dict.fromkeys(LATE_LABEL_RESULTS, 0)
        self.arrivals = 0  # The next record's number.
        self.clock, self.trouble = Clock(Time(), self._timeout), Trouble()

    def resume(self, time: Time | None) -> None:
        """Go on from journals that have been filled. Format 1 kept no clock, so the last records set it."""
        self.clock = Clock(time or Time(), self._timeout)
        for entry in self.records.newest(2 * REACH + 1) if time is None else ():
            if entry.time > 0:
                self.clock.tick(entry.time, None)
        if self._serving:
            self._serving.resume(self.records)

    def take(self, message: Message, record: Any, stamp: int | None, *, only_label: bool) -> int | None:
        """Returns the step that holds the message's prediction, or None if it is only a label."""
        if not message.readable:
            message.usable_example()
        label, identity, step = message.label, id_text(message.id), None
        time = stamp if stamp and stamp > 0 else 0 if stamp is None else self.clock.time.now
        waited = self.records.count() + self._early_labels.count()
        if label == UNLABELLED:
            if only_label:
                field = quoted(self._settings.label)
                raise Rejection(
                    Reason.NO_LABEL, f"a message that can only be a label has none in field {field}"
                )
            step = self._take_record(record, self._required(identity), message.usable_example(), time)
        elif only_label or not message.has_features or self._is_known(identity):
            self._take_label(label, self._required(identity), time)
        else:
            step = self._learn_at_once(record, message.usable_example(), label, identity)
            if identity is not None:
                self.results["repeated"] += self._early_labels.pop(identity) is not None
        if stamp is not None:
            waits = self.records.count() + self._early_labels.count() > waited
            self._tick(stamp, identity if waits else None)
        return step

    def catch_up(self) -> bool:
        """End the waits that are over, and teach the serving copy. False if the schedule fills first."""
        schedule, serving = self.schedule, self._serving
        if not serving and self._timeout == math.inf:  # Then only a crowd ends a wait.
            most = self._settings.label_wait
            if self.records.count() <= most and self._early_labels.count() <= most:
                return not schedule.full
        while not schedule.full:
            if waiting := self._overdue(self.records):
                self._expire(waiting)
            elif early := self._overdue(self._early_labels):
                self._early_labels.pop(early.id)
                self.results["unmatched"] += 1
            elif serving and (entry := serving.due(self.arrivals)):
                serving.teach(entry, schedule)
            else:
                return True
            schedule.chores += 1
        return False

    @property
    def behind(self) -> bool:
        due = self._serving and self._serving.due(self.arrivals)
        return bool(due or self._overdue(self.records) or self._overdue(self._early_labels))

    def forget_oldest(self) -> None:
        """Drop a waiting record unlearned, whatever becomes of the others."""
        waiting = self.records.oldest()
        self.records.pop(waiting.id)
        self.results["expired"] += 1
        self.schedule.expire(waiting)
        if self._serving:
            self._serving.forget(waiting)

    def _tick(self, stamp: int, waits: str | None) -> None:
        time = self.clock.time
        wrong = time.wrong
        if misdated := self.clock.tick(stamp, waits):
            self.records.restamp(misdated, time.now)
            self._early_labels.restamp(misdated, time.now)
        if time.wrong > wrong or self.trouble.clock_suspect_for:
            self.trouble.note_clock(time.wrong > wrong)

    def _is_known(self, identity: str | None) -> bool:
        return identity is not None and bool(self.records.get(identity) or self._settled.get(identity))

    def _required(self, identity: str | None) -> str:
        if identity is None:
            field = quoted(self._settings.id)
            raise Rejection(
                Reason.BAD_ID, f"there is no id in field {field}, so record and label cannot be paired"
            )
        return identity

    def _take_record(self, record: dict[str, Any], identity: str, example: int, time: int) -> int:
        if early := self._early_labels.pop(identity):
            self._match()
            return self._learn_at_once(record, example, early.label, identity)
        step = self.schedule.add(example, UNLABELLED)
        if self._is_known(identity):
            self.results["repeated"] += 1
            return step
        waiting = self._arrive(record, step, identity, time)
        self.records.add(waiting)
        if self._serving:
            self._serving.line_up(waiting)
        return step

    def _learn_at_once(self, record: dict[str, Any], example: int, label: int, identity: str | None) -> int:
        step = self.schedule.add(example, label)
        if identity is not None:
            self._settle(identity, _LABELLED)
        if self._serving:
            self._serving.take_label(self._arrive(record, step, "", 0), label, self.arrivals, self.schedule)
        return step

    def _arrive(self, record: dict[str, Any], step: int, identity: str, time: int) -> Entry:
        self.arrivals += 1
        return self.schedule.keep(record, step, self.arrivals - 1, identity, time)

    def _take_label(self, label: int, identity: str, time: int) -> None:
        waiting = self.records.get(identity)
        if waiting and waiting.time > 0 and time - waiting.time > self._timeout:
            self._expire(waiting)  # Too late by its own stamp, which can cost no other record.
        settled = self._settled.get(identity)
        if (settled and settled.body == _LABELLED) or self._early_labels.get(identity):
            self.results["repeated"] += 1
            return
        self.trouble.note_label()
        if waiting := self.records.pop(identity):
            self._match()
            self._settle(identity, _LABELLED)
            self._learn(waiting, label)
        elif settled:
            self.results["unmatched"] += 1
        else:
            self._early_labels.add(Entry(identity, time, b"", label=label))

    def _match(self) -> None:
        self.results["matched"] += 1
        self.trouble.note_match()

    def _overdue(self, queue: Journal) -> Entry | None:
        count = queue.count()
        if count > self._settings.label_wait:
            return queue.oldest()
        if count and self._timeout < math.inf and self.clock.age(queue.oldest().time) > self._timeout:
            return queue.oldest()
        return None

    def _expire(self, waiting: Entry) -> None:
        self.records.pop(waiting.id)
        self.results["expired"] += 1
        self._settle(waiting.id, _EXPIRED)
        if self._settings.unlabelled_is == "negative":
            self._learn(waiting, -1)
        elif self._settings.promise:
            self.schedule.expire(waiting)

    def _learn(self, waiting: Entry, label: int) -> None:
        self.schedule.teach(waiting, label)
        if self._serving:
            self._serving.take_label(waiting, label, self.arrivals, self.schedule)

    def _settle(self, identity: str, how: bytes) -> None:
        self._settled.add(Entry(identity, 0, how))
        while self._settled.count() > self._settings.label_wait:
            self._settled.pop(self._settled.oldest().id)
