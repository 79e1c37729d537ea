"""The copy of the model that serves the predictions of a stream that labels only its positives.

The model itself learns a positive when its label comes, and a negative when its wait ends, which may be far
later. That keeps its counts and bounds exact, but it learns to tell new records from old. The copy learns
in the records' own order: each as soon as it has a label, or has waited longer than most positives do.
"""

import bisect
import math
from collections import OrderedDict
from operator import attrgetter

import msgspec

from mistakebound.learner.learner import Learner
from perceptrond.pipeline.late.queue import Entry, Journal
from perceptrond.pipeline.late.schedule import Schedule

_DELAYS_KEPT = 512
# Waiting for the slowest label too would leave the copy far behind the stream, which costs more.
_SHARE_AWAITED = 0.95
# On a young stream even that would leave most of it unlearned, so it waits at most this share of it.
_SHARE_OF_STREAM = 1 / 8


class Pace(msgspec.Struct):
    """Delays and places are counted in records, so a replay gives what the daemon gave."""

    next_number: int = 0  # Of the first record that the copy has yet to learn.
    delays: list[int] = []  # Of the latest positives.
    eager: bool = False  # Whether it waits less while the stream is young. Not in format 1.


class ServingCopy:
    def __init__(self, learner: Learner, pace: Pace, most_waiting: int) -> None:
        self.learner, self.pace, self._most_waiting = learner, pace, most_waiting
        self.labelled = Journal()  # Records that have their labels, and wait for their turn.
        self._in_line: OrderedDict[int, Entry] = OrderedDict()  # By number: those, and the unlabelled.
        self._sorted_delays = sorted(pace.delays)

    def resume(self, waiting: Journal) -> None:
        """Line up again what was in line when the journals were saved."""
        entries = sorted((*waiting, *self.labelled), key=attrgetter("number"))
        self._in_line = OrderedDict(
            (each.number, each) for each in entries if each.number >= self.pace.next_number
        )

    def line_up(self, entry: Entry) -> None:
        self._in_line[entry.number] = entry

    def forget(self, entry: Entry) -> None:
        self._in_line.pop(entry.number, None)

    def take_label(self, entry: Entry, label: int, arrivals: int, schedule: Schedule) -> None:
        if label > 0:
            self._note_delay(arrivals - 1 - entry.number)
        if entry.number >= self.pace.next_number:
            labelled = self._in_line[entry.number] = schedule.labelled(entry, label)
            self.labelled.add(labelled)
        elif label > 0:  # It was taken for a negative too soon.
            schedule.teach_serving(entry, label, again=True)

    def due(self, arrivals: int) -> Entry | None:
        """The record whose turn has come, if there is one."""
        entry = next(iter(self._in_line.values()), None)
        awaited = entry and not entry.label and arrivals - 1 - entry.number <= self._patience(arrivals)
        return None if awaited and len(self.labelled) <= self._most_waiting else entry

    def teach(self, entry: Entry, schedule: Schedule) -> None:
        del self._in_line[entry.number]
        if entry.label:
            self.labelled.pop(entry.id)
        schedule.teach_serving(entry, entry.label or -1)
        self.pace.next_number = entry.number + 1

    def _note_delay(self, delay: int) -> None:
        self.pace.delays.append(delay)
        bisect.insort(self._sorted_delays, delay)
        if len(self.pace.delays) > _DELAYS_KEPT:
            del self._sorted_delays[bisect.bisect_left(self._sorted_delays, self.pace.delays.pop(0))]

    def _patience(self, arrivals: int) -> float:
        if not (delays := self._sorted_delays):
            return math.inf
        usual, median = delays[int(_SHARE_AWAITED * len(delays))], delays[len(delays) // 2]
        return min(usual, max(median, _SHARE_OF_STREAM * arrivals)) if self.pace.eager else usual
