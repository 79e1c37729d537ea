"""A snapshot of format 1 or 2 as today's sections. Its waiting records were JSON, and become examples."""

from collections.abc import Iterator, Mapping
from itertools import compress
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import keys_of
from mistakebound.join import stored
from mistakebound.join.entries import RECEIPT_SIZE
from mistakebound.join.join import described
from mistakebound.join.state import (
    ANSWERED,
    CLOSED,
    DELAYS,
    EARLY,
    ENTRY,
    LATE,
    NEGATIVE,
    NOT_YET,
    RESULTS,
    STAMPS,
    STATUS,
    UNKNOWN,
    WAITING,
)
from mistakebound.join.waiting import Kept, Page
from mistakebound.learner.multiclass import blend as many
from mistakebound.numerics.arrays import Arrays, Record, Records, layout, record
from mistakebound.numerics.storage import require
from mistakebound.predictors import blend as two
from mistakebound.settings import Settings
from mistakebound.store.migrations import arrays
from mistakebound.store.sections import Array, Count, Head, Library, as_arrays, by_prefix, settings_of, unpack

# What a model of format 1 means by the settings that it lacks, whatever a new model's defaults are.
FIRST_SETTINGS = {"promise_slack": 20.0, "trees": True, "max_classes": 256}

# A receipt's length tells its kind.
_RECEIPT_1: dict[str, Any] = {
    "inputs": ("<f8", 7),
    "score": "<f8",
    "probability": "<f8",
    "positive": "<i4",
    "previous_label": "<i4",
}
_RECEIPT_2 = _RECEIPT_1 | {
    "inputs": ("<f8", 9),
    "decision": "<i2",
    "bold": "<i2",
    "promise": "<i4",
    "age": "<i8",
}
_OF_CLASSES: dict[str, Any] = {
    "probability": "<f8",
    "others": "<f8",
    "chances": ("<f8", 11),
    "inputs": ("<f4", (11, 6)),
    "labels": ("<i2", 10),
    **dict.fromkeys(("previous_label", "classes", "decision", "bold"), "<i2"),
    "promise": "<i4",
}


class _Entry(Struct, array_like=True, gc=False):
    id: str
    time: Count
    body: bytes
    receipt: bytes = b""
    number: Count = 0
    label: Annotated[int, Meta(ge=-1, le=1024)] = 0


class _Queue(Struct):
    entries: list[_Entry] = []
    parts: list[tuple[str, bytes]] = []  # A name, and 1 for each of that part's entries that is still queued.

    def count(self) -> int:
        return len(self.entries) + sum(queued.count(1) for _, queued in self.parts)

    def read(self, parts: Mapping[str, bytes]) -> Iterator[_Entry]:
        for name, queued in self.parts:
            yield from compress(unpack(parts[name], list[_Entry]), queued)
        yield from self.entries


class _Pace(Struct):
    next_number: Count = 0
    delays: list[Count] = []


class _Serving(Struct):
    pace: _Pace
    queue: _Queue
    arrays: dict[str, Array]


class _Clock(Struct):
    now: Count
    since: Count
    stamps: list[Count]
    ids: list[str | None]
    wrong: Count


class _Body(Struct):
    settings: dict[str, Any]
    arrays: dict[str, Array]
    model: Count = 0
    place: Any = None
    rejected: dict[str, Count] = {}
    late_labels: dict[str, Count] = {}
    arrivals: Count = 0
    queues: tuple[_Queue, _Queue, _Queue] | None = None  # Records, early labels, and ids whose wait is over.
    serving: _Serving | None = None
    clock: _Clock | None = None
    trouble: dict[str, float] = {}
    library: Library | None = None


def head(packed: bytes) -> Head:
    return _head(unpack(packed, _Body))


def _head(body: _Body) -> Head:
    if body.settings.get("unlabelled_is") == "dropped":  # It was the default.
        body.settings["unlabelled_is"] = "auto"
    return Head(
        FIRST_SETTINGS | body.settings, body.model, body.place, body.rejected, library_of(body.library)
    )


def library_of(old: Library | None) -> Library:
    """It predicted booleans by default, and held the names of sparse fields, which may be words."""
    if old is None:
        return Library(own_labels=False)
    return msgspec.structs.replace(old, sparse=sorted(keys_of(list(map(str, old.sparse))).tolist()))


def opened(
    packed: bytes, version: int, parts: Mapping[str, bytes], whole: bool
) -> tuple[Head, dict[str, Arrays]]:
    body = unpack(packed, _Body)
    found, learner = _head(body), arrays.migrated(as_arrays(body.arrays), version)
    if body.serving:
        learner = arrays.as_serving_copy(learner, arrays.migrated(as_arrays(body.serving.arrays), version))
    queues = *(body.queues or [_Queue()] * 3), body.serving.queue if body.serving else _Queue()
    waiting, early, settled, held = (list(queue.read(parts)) if whole else [] for queue in queues)
    status = _status(body, waiting)
    status.waiting, status.settlings = queues[0].count(), len(settled) + len(held)
    outcomes = [
        learner[f"memory.tally.{name}"].sum()
        for name in ("true_negative", "false_positive", "true_positive", "false_negative")
    ]
    status["by_label"] = np.reshape(outcomes, (2, 2)).sum(axis=1) * min(1, 16384 / (1 + sum(outcomes)))
    kept = sorted(waiting + held, key=lambda entry: entry.number)
    entries = np.zeros(len(settled) + len(kept) + len(early), ENTRY)
    for column in ("time", "number", "label"):
        entries[column] = [getattr(entry, column) for entry in settled + kept + early]
    entries["key"] = keys_of([entry.id for entry in settled + kept + early])
    closed, records, labels = np.split(entries, [len(settled), len(settled) + len(kept)])

    labelled = np.array([entry.body == b"labelled" for entry in settled], bool)
    closed["state"], closed["settled"] = CLOSED, np.arange(len(closed)) + 1
    closed["label"], closed["source"] = UNKNOWN * labelled, LATE * labelled
    labels["state"], labels["source"], labels["number"] = EARLY, LATE, status.arrivals
    # A record that the copy held up had been judged, and had lost its id. One past its turn was learned.
    is_held = records["label"] != 0
    records["state"], records["source"] = (
        np.where(is_held, ANSWERED, WAITING),
        np.where(is_held, LATE, NOT_YET),
    )
    records["settled"], records["judged"] = (len(closed) + is_held.cumsum()) * is_held, records["label"]
    records["key"][is_held], records["taught"] = 0, np.where(records["number"] < status.turn, -1, 0)
    pages = list(_pages(settings_of(found), kept, records))
    sections = stored.sections(status, entries, pages, {})
    return found, by_prefix(learner) | {name: section.arrays for name, section in sections}


def _status(body: _Body, waiting: list[_Entry]) -> Record:
    status = record(STATUS)
    for name in RESULTS:
        status[name] = body.late_labels.get(name, 0)
    for name in ("labels", "matches", "clock_suspect_for"):
        status[name] = body.trouble.get(name, 0)
    status.arrivals, status.last_turn = body.arrivals, body.arrivals + 32
    if body.serving:
        delays = body.serving.pace.delays[-DELAYS:]
        status.mode, status.turn, status.delay_count = NEGATIVE, body.serving.pace.next_number, len(delays)
        status["delays"][: len(delays)], status["sorted_delays"][: len(delays)] = delays, sorted(delays)
    # Format 1 kept no clock, so the last records set it.
    times = [entry.time for entry in waiting[-STAMPS:] if entry.time]
    middle = sorted(times)[(len(times) - 1) // 2] if times else 0
    clock = body.clock or _Clock(middle, times[0] if times else 0, times, [None] * len(times), 0)
    count = status.stamp_count = len(clock.stamps)
    status.now, status.since, status.wrong_clocks = clock.now, clock.since, clock.wrong
    status["stamps"][:count], status["sorted_stamps"][:count] = clock.stamps, sorted(clock.stamps)
    status["stamped"][:count] = keys_of([identity or "" for identity in clock.ids])
    return status


def _pages(settings: Settings, kept: list[_Entry], records: Records) -> Iterator[Page]:
    """It completes `records` with what their examples say."""
    bodies = [msgspec.json.decode(entry.body, type=dict[str, Any]) for entry in kept]
    for events in Encoder(settings).encode([bodies], "unread"):
        for _, rejection in events.rejections:
            raise rejection
        span, messages = slice(events.positions[0], events.end), described(events.examples, events.ids)
        for column in ("fields", "values", "content"):
            records[column][span] = messages[column]
        records["size"][span] = messages["size"] + RECEIPT_SIZE
        receipts = _receipts([entry.receipt for entry in kept[span]], settings.multiclass)
        yield Page.of(Kept(records["number"][span].copy(), events.examples, receipts))


def _receipts(saved: list[bytes], multiclass: bool) -> Records:
    kinds = [layout(**kind) for kind in ([_OF_CLASSES] if multiclass else [_RECEIPT_1, _RECEIPT_2])]
    receipts, lengths = (
        np.zeros(len(saved), (many if multiclass else two).FORECAST),
        np.array(list(map(len, saved))),
    )
    require(np.isin(lengths, [kind.itemsize for kind in kinds]).all(), "a waiting record", "is damaged")
    for kind in kinds:
        found = np.frombuffer(b"".join(data for data in saved if len(data) == kind.itemsize), kind)
        for name in kind.names or ():
            corner = map(slice, found[name].shape[1:])  # An older one has fewer inputs.
            receipts[name][lengths == kind.itemsize, *corner] = found[name]
    return receipts
