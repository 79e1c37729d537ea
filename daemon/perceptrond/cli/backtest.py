"""A back-test: a file's records and their late labels, in the order that the daemon would have had."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from mistakebound.encoding.encoder import LONGEST_RUN, Record, Table
from mistakebound.encoding.roles import Fields, LabelOnly
from mistakebound.encoding.times import instant
from mistakebound.join.clock import REACH
from mistakebound.rejection import HARMLESS, Rejection
from mistakebound.settings import Settings
from perceptrond.cli.types import Delay
from perceptrond.errors import UsageError
from perceptrond.files import open_records
from perceptrond.files.columns import no_label
from perceptrond.messages.batch import Batch, Partition
from perceptrond.messages.decoder import Decoder
from perceptrond.settings import ROW, FileFormat, MessageSettings, flag

_NEVER = 1 << 62
_SLIGHTLY_LATE = 60_000  # Milliseconds.
_FAR = 0.01  # Of the time that the file spans.


class Message(NamedTuple):
    record: Record
    position: int
    source: Partition  # Its name is what a position counts, such as "labels.csv, line".


def decoded(decoder: Decoder, batches: Iterable[Batch], source: Partition) -> Iterator[Message]:
    for batch in batches:
        blocks = decoder.blocks(batch)
        records = (
            each for block in blocks for each in (block.records() if isinstance(block, Table) else block)
        )
        for record, position in zip(records, batch.positions, strict=True):
            yield Message(record, position, source)


class Backtest:
    """Only the labels that are still to come are held in memory."""

    def __init__(self, settings: Settings, delay: Delay | None, records_before: int) -> None:
        self._settings, self._fields, self._delay = settings, Fields(settings), delay
        self._label_time = settings.label_time or settings.event_time or ""
        self._id = settings.id or ROW
        self._not_features = {self._id, settings.label, *settings.time_fields()}
        self._records_before = records_before  # So that the ids of a warm start's rows are not given again.
        self._order = count()
        self._by_time: list[tuple[int, int, Message]] = []  # A heap.
        self._by_count: deque[tuple[int, Message]] = deque()
        self._now, self._first, self._stragglers = 0, _NEVER, 0
        self._last_label: tuple[int, int, Message] | None = None  # Of the file, until the first record.
        self._worst: tuple[int, str] = 0, ""

    def read_labels(self, path: Path, format: FileFormat, messages: MessageSettings) -> None:
        """One that cannot be given its place in time would bend the figures, so it stops the back-test."""
        wanted = {"label": self._settings.label, "id": self._id, "label_time": self._label_time}
        shared = FileFormat(encoding=format.encoding, no_header=format.no_header)
        found: dict[str, None] = {}
        undated = None
        with open_records(path, shared, self._settings) as file:
            source, decoder = Partition(f"{file.name}, {file.unit}", 1), Decoder(self._settings, messages)
            for record, position, _ in decoded(decoder, file.batches(), source):
                try:
                    if isinstance(record, Rejection):
                        raise record
                    flat = self._fields.flat(record)
                    time = instant(self._label_time, flat.get(self._label_time), self._settings.date_order)
                except Rejection as rejection:
                    if rejection.reason in HARMLESS:
                        continue
                    raise UsageError(f"{source.topic} {position}: {rejection.spelled(flag)}.") from None
                if not all(name in found for name in wanted.values()):
                    found |= dict.fromkeys(islice(flat, LONGEST_RUN))
                label = LabelOnly({name: flat[name] for name in wanted.values() if name in flat})
                self._hold(time or 0, Message(label, position, source))
                undated = undated or (None if time else position)
        for role, name in wanted.items():
            if found and name not in found:
                raise no_label(file.name, name, found, "field", role=role)
        if undated:
            raise UsageError(
                f"{source.topic} {undated}: the label has no time in field {self._label_time!r}."
            )
        self._last_label = max(self._by_time, default=None)

    def batches(self, records: Iterable[Message]) -> Iterator[Batch]:
        """Their payloads are records, decoded already."""
        merged = self._merged(records)
        while messages := list(islice(merged, LONGEST_RUN)):
            payloads, positions, sources = zip(*messages, strict=True)
            yield Batch(payloads, positions, partitions=sources)

    def disorder(self) -> str | None:
        """A warning, once all is read."""
        behind, where = self._worst
        if not behind or behind <= _FAR * (self._now - self._first):
            return None
        return (
            f"the records are far out of order: {self._stragglers:,} come after later ones, the worst by "
            f"{timedelta(seconds=behind // 1000)} on {where}. They are predicted with labels "
            f"from their future, which flatters the figures; sort them by {self._settings.event_time!r}"
        )

    def _merged(self, records: Iterable[Message]) -> Iterator[Message]:
        """A record comes before a label of the same time."""
        for number, (time, now, message) in enumerate(_looking_ahead(records, self._time)):
            self._note_order(time, now, message)
            if self._last_label and time:
                self._check_overlap()
            while self._by_time and self._by_time[0][0] < self._now:
                yield heapq.heappop(self._by_time)[2]
            yield self._without_label(message, number, time or self._now) if self._delay else message
            while self._by_count and self._by_count[0][0] <= number:
                yield self._by_count.popleft()[1]
        yield from (message for _, message in self._by_count)
        while self._by_time:
            yield heapq.heappop(self._by_time)[2]

    def _check_overlap(self) -> None:
        """Such as a spreadsheet's day numbers, read as seconds, would make every label known beforehand."""
        last, self._last_label = self._last_label, None
        if last and last[0] < self._now and not self._records_before:
            raise UsageError(
                f"{last[2].source.topic} {last[2].position}: the latest label is from {_moment(last[0])}, "
                f"before the records begin at {_moment(self._now)}. Check {self._label_time!r}: "
                "a number is read as epoch seconds or milliseconds."
            )

    def _time(self, record: Record) -> int | None:
        """A bad one is the model's to reject."""
        with suppress(Rejection):
            if (name := self._settings.event_time) and isinstance(record, dict):
                return instant(name, self._fields.flat(record).get(name), self._settings.date_order)
        return None

    def _note_order(self, time: int | None, now: int, message: Message) -> None:
        if time:
            self._now, self._first = max(self._now, now), min(self._first, time)
            if (behind := self._now - time) > _SLIGHTLY_LATE:
                self._stragglers += 1
                self._worst = max(self._worst, (behind, f"{message.source.topic} {message.position}"))

    def _without_label(self, message: Message, number: int, time: int) -> Message:
        """Its label is held back."""
        if not isinstance(message.record, dict):
            return message
        try:
            record = dict(self._fields.flat(message.record))
        except Rejection:
            return message
        name, (records, seconds) = self._settings.label, self._delay or Delay()
        if self._id == ROW:
            record[ROW] = f"{self._records_before}+{number}"
        elif record.keys() <= self._not_features:  # It is a late label already.
            return message
        if (value := record.pop(name, None)) not in (None, "") and record.get(self._id) not in (None, ""):
            label: dict[str, Any] = LabelOnly({self._id: record[self._id], name: value})
            if seconds is None:
                self._by_count.append((number + (records or 0), message._replace(record=label)))
            else:
                due = time + round(1000 * seconds)
                with suppress(OverflowError):  # After the year 9999 it takes the stream's time.
                    label[self._label_time] = _moment(due)
                self._hold(due, message._replace(record=label))
        return message._replace(record=record)

    def _hold(self, time: int, label: Message) -> None:
        heapq.heappush(self._by_time, (time, next(self._order), label))


def _moment(time: int) -> datetime:
    return datetime(1970, 1, 1) + timedelta(milliseconds=time)


def _looking_ahead(
    messages: Iterable[Message], time_of: Callable[[Record], int | None]
) -> Iterator[tuple[int | None, int, Message]]:
    """Each with its time, and the earliest of the next few, so that a wrong clock lets no label out."""
    held: deque[Message] = deque()
    times: deque[int] = deque()

    def first() -> tuple[int | None, int, Message]:
        earliest, time = min(times), times.popleft()
        return None if time == _NEVER else time, earliest, held.popleft()

    for message in messages:
        held.append(message)
        times.append(time_of(message.record) or _NEVER)
        if len(held) > REACH:
            yield first()
    while held:
        yield first()
