"""The join as docs/internals/labels.md words it, with lists and no thought for speed."""

import math
from collections import Counter
from dataclasses import dataclass


@dataclass(eq=False)
class Record:
    id: object
    content: int
    number: int
    time: int
    answered: bool = False
    label: int = 0
    believed: int = 0
    open: bool = True


class SlowJoin:
    """For two classes and sound clocks. A message is an id, a content or None, and a label, 0 or None."""

    def __init__(self, wait, timeout, assumes):
        self.wait, self.timeout, self.assumes = wait, timeout or math.inf, assumes
        self.records, self.settled, self.early, self.stamps = [], [], {}, []
        self.arrivals = self.turn = self.last_turn = self.corrections = 0
        self.delays, self.by_label = [], {-1: 0, 1: 0}
        self.counts, self.served, self.changes, self.unmatched = Counter(), [], [], []

    def take(self, position, identity, content, label, time):
        known = next((each for each in self.records if each.id == identity is not None), None)
        if content is None or (known and label and content == known.content):
            if content is not None and not self.wait:
                self.served.append(position)
            self._take_label(position, identity, known, label, time)
        else:
            self.served.append(position)
            if known and content == known.content:
                self.counts["repeated"] += 1
            elif label or self.wait:
                self._take_record(identity, known, content, label, time)
        self.stamps.append(time)
        while self._catch_up():
            pass

    def _take_record(self, identity, known, content, label, time):
        if known:
            self._forget(known)
        if early := self.early.pop(identity, None):
            if label:
                self.counts["repeated" if label == early[0] else "corrected"] += 1
            else:
                label = early[0]
                self.counts["matched" if label else "withdrawn"] += 1
        self.records.append(record := Record(identity, content, self.arrivals, time))
        self.arrivals += 1
        if label is not None:
            self._answer(record, label)
            if self.turn == record.number and self._is_due(record):
                self._believe(record, label)
                if identity is None:
                    self._forget(record)

    def _take_label(self, position, identity, known, label, time):
        if known and known.open and time - known.time > self.timeout:
            self._close(known)
        if (known and known.answered and known.label == label) or self.early.get(identity, "-")[0] == label:
            self.counts["repeated"] += 1
        elif identity in self.early:
            self.counts["corrected" if label else "withdrawn"] += 1
            self.early[identity] = label, self.early[identity][1], position
        elif not known:
            self.early[identity] = label, time, position
        elif not known.open:
            self._lose(position)
        else:
            self.counts[("corrected" if known.answered else "matched") if label else "withdrawn"] += 1
            if not known.answered:
                self._answer(known, label)
            elif label:
                self.corrections += 1
                self.by_label[label] += 1
                self.delays.append(self.arrivals - 1 - known.number)
            known.label = label
            if known.number < self.turn:
                self._believe(known, label)

    def _answer(self, record, label):
        record.answered, record.label = True, label
        self.settled.append(record)
        if label:
            kept = 1 - 1 / 16384
            self.corrections *= kept
            self.by_label = {each: count * kept + (each == label) for each, count in self.by_label.items()}
            if label > 0 and self.assumes:
                self.delays.append(self.arrivals - 1 - record.number)

    def _catch_up(self):
        kept = [each for each in self.records if each.open]
        waiting = [each for each in kept if not each.answered]
        line = [each for each in kept if each.number >= self.turn]
        self.turn = line[0].number if line else self.arrivals
        first_early = next(iter(self.early), None)
        if waiting and (len(waiting) > self.wait or self._is_old(waiting[0].time)):
            self._close(waiting[0])
        elif self.early and (len(self.early) > self.wait or self._is_old(self.early[first_early][1])):
            self._lose(self.early.pop(first_early)[2])
        elif line and self._is_due(line[0]):
            self._believe(line[0], self._current(line[0]))
            self.turn, self.last_turn = (
                self.turn + 1,
                min(max(self.last_turn + 2, self.arrivals), self.arrivals + 32),
            )
        elif kept and kept[0].answered and self._is_old(kept[0].time):
            self._close(kept[0])
        elif len(self.settled) > (self.wait or 100_000):
            self._forget(self.settled[0])
        else:
            return False
        return True

    def _is_old(self, time):
        stamps = self.stamps[-17:]
        median = sorted(stamps)[(len(stamps) - 1) // 2]
        return (stamps[-1] if stamps[-1] <= median + self.timeout / 10 else median) - time > self.timeout

    def _is_due(self, record):
        missed, delays = 0.05, sorted(self.delays[-512:])
        if record.answered or not self.assumes:
            if self.corrections < 0.5:
                return True
            missed *= max(min(self.by_label.values()), self.corrections) / self.corrections
        if missed >= 1 or len(delays) < (8 if self.assumes and not record.answered else 1):
            return missed >= 1
        patience = min(
            delays[int((1 - missed) * len(delays))], max(delays[len(delays) // 2], self.arrivals / 8)
        )
        return self.arrivals - 1 - record.number > patience or self.arrivals - self.last_turn >= 2

    def _current(self, record):
        return record.label if record.answered else -1 if self.assumes else 0

    def _believe(self, record, label):
        if label != record.believed:
            self.changes.append((record.content, record.believed, label))
        record.believed = label

    def _close(self, record):
        if record.open and not record.answered:
            self.counts["expired"] += 1
            self.settled.append(record)
        if record.open:
            self._believe(record, self._current(record))
        record.open = False

    def _forget(self, record):
        self._close(record)
        self.records.remove(record)
        self.settled.remove(record)

    def _lose(self, position):
        self.counts["unmatched"] += 1
        self.unmatched.append(position)
