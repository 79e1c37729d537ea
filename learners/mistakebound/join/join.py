"""The join as a model drives it: events into steps, with the examples and receipts that they need."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mistakebound.encoding.events import Events
from mistakebound.encoding.examples import Examples, keys_of
from mistakebound.encoding.roles import Id, id_texts
from mistakebound.join import ids, rules
from mistakebound.join.state import (
    ANSWERED,
    CURSORS,
    DROPPED,
    EARLY,
    ENTRY,
    GONE,
    LOST,
    MESSAGE,
    NEGATIVE,
    NOTE,
    RULES,
    STATUS,
    UNDECIDED,
    USED,
    WAITING,
    State,
)
from mistakebound.join.waiting import Kept, Page, Pages
from mistakebound.learner.steps import STEP
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, record
from mistakebound.numerics.pinning import Pin
from mistakebound.settings import Settings

_MOST_STEPS = 8192
# With no waiting, what is kept to catch repeats and take corrections: ids, and records' features.
_IDS_REMEMBERED, _FEATURES_KEPT = 100_000, 1 << 20
_MODES = {"dropped": DROPPED, "negative": NEGATIVE, "auto": UNDECIDED}

# From a message's position, whatever the caller needs to set it aside later, or nothing if it never will.
Origin = Callable[[int], bytes]


class Plan(NamedTuple):
    """What is to be done for some events. Each step has its example."""

    taken: int  # The events so far.
    steps: Records
    examples: Examples
    receipts: Records | None
    rejected: list[int]  # Events.
    unmatched: list[tuple[int, bytes]]  # The keys and origins of labels that will never be used.
    used: list[int]  # The keys of those that have been, where models share labels.


class Join:
    def __init__(self, settings: Settings, status: Record = None, entries: Records = None) -> None:
        self.status = record(STATUS) if status is None else status
        self.pages = Pages()
        self.origins: dict[int, bytes] = {}  # By key, for the labels that wait.
        self.behind = entries is not None  # Whether there may be waits to end, even with no new message.
        self._rules, self._run = record(RULES), Pin(rules.run)
        self._scratch = np.zeros(_MOST_STEPS, STEP), np.zeros(_MOST_STEPS, NOTE)
        self._adopt(np.zeros(0, ENTRY) if entries is None else entries)
        self.reconfigure(settings)

    def reconfigure(self, settings: Settings) -> None:
        given, wait = self._rules, settings.label_wait
        given.most_waiting, given.most_remembered = wait, wait or _IDS_REMEMBERED
        given.most_kept_size = 1 << 62 if wait else _FEATURES_KEPT
        given.timeout = math.inf if settings.label_timeout is None else 1000 * settings.label_timeout
        given.mode = _MODES[settings.unlabelled_is] if wait and not settings.multiclass else DROPPED
        if given.mode == UNDECIDED and self.status.mode == DROPPED and not self.status.by_label.any():
            self.status.mode = UNDECIDED  # It has had no label to go by.
        if given.mode != UNDECIDED and not self._state.cursors.entries:
            self.status.mode = given.mode
        given.has_history = bool(settings.entity)
        given.binary, given.promises = not settings.multiclass, settings.promise is not None

    def give_up(self, giving_up: bool) -> None:
        self._rules.giving_up = giving_up

    def share_labels(self) -> None:
        """Other models read the same labels. The caller then says which are unmatched."""
        self._rules.shares_labels = True

    def count_unmatched(self, labels: int) -> None:
        self.status.unmatched += labels
        self.status.labels += labels

    def plans(
        self, events: Events, rounds: Callable[[], int], origin: Origin | None, answered: list[int]
    ) -> Iterator[Plan]:
        """At least one. Each must be carried out, and its records kept, before the next is asked for."""
        messages, taken = described(events.examples, events.ids), 0
        messages["label"], messages["kind"] = (
            events.examples.labels,
            0 if events.kinds is None else events.kinds,
        )
        messages["answered"][answered] = True
        messages["skipped"] = False if events.skipped is None else events.skipped
        timed = events.times is not None and bool(self._rules.most_waiting)
        messages["stamp"] = events.times if timed else 0
        while True:
            self._make_room()
            _, status, cursors, _, _, _, steps, notes = self._state
            steps[: cursors.steps + 1].view(np.uint8)[:] = 0
            cursors.steps, cursors.notes, cursors.revived_size, cursors.rounds = 0, 0, 0, rounds()
            first, first_number = taken, int(status.arrivals)
            taken, self.behind = self._run(self._state, messages, first, timed)
            rejected = (first + messages["rejected"][first:taken].nonzero()[0]).tolist()
            unmatched = self._unmatched(notes[: cursors.notes], events, origin) if origin else []
            planned = self._gathered(steps.take(np.arange(cursors.steps)), events.examples, first_number)
            if answered:
                planned[0]["answered"] = planned[0]["serves"] & messages["answered"][planned[0]["event"]]
            used = notes["key"][: cursors.notes][notes["event"][: cursors.notes] == USED].tolist()
            yield Plan(taken, *planned, rejected, unmatched, used)
            if taken == len(messages) and not self.behind:
                return

    def keep(self, plan: Plan, forecasts: Records, weights: Floats | None = None) -> None:
        """The plan's new records, with what was served for them, and the weights that counted."""
        cursors, oldest = self._state.cursors, int(self.status.arrivals)
        if cursors.first_kept < cursors.entries:
            oldest = int(self._state.entries["number"][cursors.first_kept])
        new = (plan.steps["serves"] & (plan.steps["number"] >= oldest)).nonzero()[0]
        self.pages.drop_before(oldest)
        if len(new):
            examples = plan.examples if weights is None else plan.examples.with_weights(weights)
            kept = Kept(plan.steps["number"][new], examples.select(new), forecasts.take(new))
            self.pages.add(Page.of(kept))

    def kept_numbers(self) -> Ints:
        """Of the records whose labels may still change."""
        entries = self._state.entries[: self._state.cursors.entries]
        return entries["number"][is_kept(entries)]

    def tidied(self) -> tuple[Records, Ints]:
        """The entries that are not gone, and the numbers of the kept records. All else is let go."""
        entries = self._state.entries[: self._state.cursors.entries]
        entries = entries.take((entries["state"] != GONE).nonzero()[0])
        kept = entries["number"][is_kept(entries)]
        self.pages.keep_only(kept)
        if self.origins:
            early = entries["key"][entries["state"] == EARLY].tolist()
            self.origins = {key: self.origins[key] for key in early if key in self.origins}
        return entries, kept

    def _make_room(self) -> None:
        if self._state.cursors.entries == len(self._state.entries):
            self._adopt(self.tidied()[0])

    def _adopt(self, entries: Records) -> None:
        count, cursors, states = len(entries), record(CURSORS), entries["state"]
        table = np.zeros(count + max(count // 4, min(count + 256, _MOST_STEPS)), ENTRY)
        table[:count].view(np.uint8)[:] = entries.view(np.uint8)
        settled, order = np.zeros(len(table), np.int32), entries["settled"].nonzero()[0]
        settled[: len(order)] = order[entries["settled"][order].argsort(kind="stable")]
        cursors.entries, cursors.early = count, (states == EARLY).sum()
        cursors.settled = cursors.remembered = len(order)
        cursors.kept_size = entries["size"][is_kept(entries)].sum(dtype=int)
        cursors.turn = entries["number"].searchsorted(self.status.turn)
        buckets = np.zeros(1 << (3 * len(table) // 2).bit_length(), np.int32)
        self._state = State(self._rules, self.status, cursors, table, buckets, settled, *self._scratch)
        self._scratch[0].view(np.uint8)[:] = 0
        if count:
            Pin(ids.index)(self._state)

    def _gathered(
        self, steps: Records, examples: Examples, first_number: int
    ) -> tuple[Records, Examples, Records | None]:
        """A late label is held against its record's step, if that is among these, or else its receipt."""
        numbers, sources, served = steps["number"], steps["event"].copy(), np.arange(len(steps))
        arrivals = (steps["serves"] & (numbers >= 0)).nonzero()[0]
        recent = (~steps["serves"] & (numbers >= first_number)).nonzero()[0]
        served[recent] = arrivals[numbers[recent] - first_number]
        sources[recent], receipts = sources[served[recent]], None
        if len(old := (sources < 0).nonzero()[0]):
            distinct, places = np.unique(numbers[old], return_inverse=True)
            _, revived, receipts = self.pages.get(distinct)
            sources[old], served[old] = len(examples) + places, len(steps) + places
            examples = examples.join(revived)
        steps["served"] = served
        return steps, examples.select(sources).with_labels(steps["label"] * steps["learns"]), receipts

    def _unmatched(self, notes: Records, events: Events, origin: Origin) -> list[tuple[int, bytes]]:
        lost = []
        for key, event in notes.tolist():
            held = self.origins.pop(key, None)
            if event >= 0 and (new := origin(events.positions[event])):
                self.origins[key] = new
            elif event == LOST and held:
                lost.append((key, held))
        return lost


def is_kept(entries: Records) -> Ints:
    return (entries["state"] == WAITING) | (entries["state"] == ANSWERED)


def described(examples: Examples, identities: list[Id]) -> Records:
    """As messages, with no labels or times yet."""
    messages, rows = np.zeros(len(examples), MESSAGE), examples.rows
    messages["key"] = keys_of(id_texts(identities))  # That of "" is 0.
    ids.describe(rows, rows.values.view(np.uint64), examples.name_numbers, examples.owners, messages)
    return messages
