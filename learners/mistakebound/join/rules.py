"""The join's rules: match, correct, withdraw, repeat, expire. docs/internals/labels.md has them."""

import numpy as np

from mistakebound.encoding.events import EITHER, ONLY_LABEL, UNDATED, UNSAID
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.join import clock, delays, entries, ids, turns, unlabelled
from mistakebound.join.ids import NOBODY
from mistakebound.join.state import (
    ANSWERED,
    CLOSED,
    EARLY,
    GONE,
    LATE,
    LOST,
    NOT_YET,
    OWN,
    UNDECIDED,
    UNKNOWN,
    USED,
    WAITING,
    State,
)
from mistakebound.numerics.arrays import Record, Records
from mistakebound.numerics.compiler import compiled, entry_point

_MOST_REVIVED = 1 << 20  # Features, so that no turn of the daemon's loop is long and no batch is large.
_SPARE = 4  # Steps or notes: more than one message makes.
_KEPT = 1 - 1 / 1000
_WARNED_FOR = 10_000  # Messages.


@entry_point
def run(state: State, messages: Records, first: int, timed: bool) -> tuple[int, bool]:
    """Take messages until something is full. Returns the next, and whether there are waits still to end.

    Every wait that a message ends is dealt with before the next message, so pauses change no result.
    """
    if state.rules.mode != UNDECIDED:
        unlabelled.set_mode(state, state.rules.mode)
    for i in range(first, len(messages) + 1):
        while _has_room(state) and _catch_up(state):
            pass
        if i == len(messages) or not _has_room(state) or state.cursors.entries == len(state.entries):
            return i, not _has_room(state)
        _take(state, messages[i], i, timed)
    return first, False


@compiled
def _has_room(state: State) -> bool:
    cursors = state.cursors
    return (
        max(cursors.steps, cursors.notes) + _SPARE <= len(state.steps)
        and cursors.revived_size < _MOST_REVIVED
    )


@compiled
def _take(state: State, message: Record, event: int, timed: bool) -> None:
    status, at, before = state.status, ids.find(state, message.key), state.cursors.entries
    time = message.stamp if message.stamp > 0 or not timed else status.now
    known = at != NOBODY and state.entries[at].state != EARLY
    another = known and message.size > 0 and ids.is_another_record(message, state.entries[at])
    if message.kind == UNSAID:
        message.kind = EITHER
        if message.size and (another or not known or message.content == state.entries[at].content):
            message.label, another = UNLABELLED, known and message.content != state.entries[at].content
            message.skipped = False
    waits, labels = state.rules.most_waiting > 0, message.label != UNLABELLED or message.skipped
    if message.kind == ONLY_LABEL or (labels and known and not another):
        # With no waiting, every record gets its prediction. An answered one is a retry, and has had it.
        if message.size and message.kind == EITHER and not (waits or message.answered):
            _serve(state, event, True)
        _take_label(state, message, event, at, time)
    elif message.kind != EITHER:
        message.rejected = True
        return
    elif labels and waits and not message.size:
        _take_label(state, message, event, at, time)
    elif (known and not another) or not (labels or waits):
        repeats = known and not another
        if message.answered and not repeats:
            repeats = _was_answered(state, message, time)
        status.repeated += repeats
        if not (repeats and message.answered):
            _serve(state, event, repeats)
    else:
        _take_record(state, message, event, at, time)
    status.crowded_for = max(status.crowded_for - 1, 0)
    if timed and message.stamp != UNDATED:
        _tick(state, message.stamp, message.key if state.cursors.entries > before else np.uint64(0))


@compiled
def _was_answered(state: State, message: Record, time: int) -> bool:
    """With no waiting. It is remembered under another key, since it may come again with its label."""
    message.key = ~message.key
    at = ids.find(state, message.key)
    if at != NOBODY and state.entries[at].content == message.content:
        return True
    entries.remember(state, message, time)
    return False


@compiled
def _serve(state: State, event: int, repeats: bool) -> None:
    """A prediction, and nothing more."""
    step = state.steps[state.cursors.steps]
    step.number, step.event, step.label, step.serves, step.predicts = -1, event, UNLABELLED, True, True
    step.repeats = repeats
    state.cursors.steps += 1


@compiled
def _take_record(state: State, message: Record, event: int, earlier: int, time: int) -> None:
    status, cursors, label = state.status, state.cursors, int(message.label)
    source, reused = OWN if label or message.skipped else NOT_YET, False
    status.withdrawn += message.skipped
    if earlier != NOBODY:
        old = state.entries[earlier]
        if old.state == EARLY:
            _note_use(state, message.key)
        if old.state != EARLY:
            reused = True
        elif label:
            status.repeated += label == old.label
            status.corrected += label != old.label
        elif not message.skipped:
            label, source = old.label, LATE
            _count_first_label(state, label)
        entries.forget(state, earlier)
    status.records, status.reused = status.records * _KEPT + 1, status.reused * _KEPT + reused
    is_next = cursors.turn == cursors.entries
    prior = unlabelled.share_of_positives(status)
    at = entries.add(state, message, time, WAITING)
    entry = state.entries[at]
    step = entries.new_step(state, entry)
    step.event, step.serves, step.waits, step.prior = event, True, True, prior
    if source != NOT_YET:
        _answer(state, at, step, label, source)
    entries.finish(state, step, entry, label, is_next and source != NOT_YET and turns.is_due(state, entry))
    if entry.taught and not entry.key:  # Nothing can name it again.
        entries.forget(state, at)


@compiled
def _take_label(state: State, message: Record, event: int, at: int, time: int) -> None:
    status, label, entry = state.status, int(message.label), state.entries[max(at, 0)]
    kind = GONE if at == NOBODY else entry.state
    if kind != GONE and kind != EARLY and entry.time > 0 and time - entry.time > state.rules.timeout:
        entries.close(state, at)  # Too late by its own stamp, which can cost no other record.
        kind = CLOSED
    is_ours = not (state.rules.shares_labels and kind in (GONE, EARLY))
    if kind != GONE and entry.source != NOT_YET and (entry.label == label or entry.label == UNKNOWN):
        status.repeated += is_ours
        if kind != EARLY:
            _note_use(state, message.key)
    elif kind in (GONE, CLOSED):
        if not state.rules.shares_labels:
            _note_label(status)
        _note(state, message.key, event)
        if kind == CLOSED:
            _lose(state, message.key)
        else:
            early = state.entries[entries.add(state, message, time, EARLY)]
            early.label, early.source = label, LATE
    elif kind == EARLY:
        if is_ours:
            _count_change(status, label)
        _note(state, message.key, event)
        entry.label = label
    else:
        _note_use(state, message.key)
        delays.note(status, entry, time)
        step = entries.new_step(state, entry)
        if kind == WAITING:
            _note_label(status)
            _count_first_label(state, label)
            _answer(state, at, step, label, LATE)
        else:
            _count_change(status, label)
            step.books, step.booked, entry.label = state.rules.promises, entry.label, label
            if label:
                turns.note_correction(state, entry, label)
        entries.finish(state, step, entry, label, entry.number < status.turn)


@compiled
def _answer(state: State, at: int, step: Record, label: int, source: int) -> None:
    entry = state.entries[at]
    entry.label, entry.source = label, source
    step.books = step.ends = state.rules.promises
    entries.settle(state, at, ANSWERED)
    if label:
        unlabelled.note_first_label(state, entry, label)
        turns.note_first_label(state, entry, label)


@compiled
def _catch_up(state: State) -> bool:
    """End one wait, or take one turn. Returns whether there was any."""
    rules, status, cursors, table = state.rules, state.status, state.cursors, state.entries
    cursors.first_waiting = _next(state, cursors.first_waiting, WAITING, WAITING)
    cursors.first_early = _next(state, cursors.first_early, EARLY, EARLY)
    cursors.first_kept = _next(state, cursors.first_kept, WAITING, ANSWERED)
    cursors.turn = _next(state, cursors.turn, WAITING, ANSWERED)
    status.turn = table[cursors.turn].number if cursors.turn < cursors.entries else status.arrivals
    crowded = status.waiting > rules.most_waiting
    if status.waiting and (crowded or rules.giving_up or _is_old(state, cursors.first_waiting)):
        if crowded and rules.timeout < np.inf:
            status.crowded_for = _WARNED_FOR
        entries.close(state, cursors.first_waiting)
    elif cursors.early and (cursors.early > rules.most_waiting or _is_old(state, cursors.first_early)):
        _lose(state, table[cursors.first_early].key)
        entries.forget(state, cursors.first_early)
    elif cursors.turn < cursors.entries and turns.is_due(state, table[cursors.turn]):
        entry = table[cursors.turn]
        entries.finish(
            state, entries.new_step(state, entry), entry, entries.current_label(state, entry), True
        )
        turns.note_turn(state)
    elif cursors.first_kept < cursors.first_waiting and (
        cursors.kept_size > rules.most_kept_size or _is_old(state, cursors.first_kept)
    ):
        entries.close(state, cursors.first_kept)
    elif cursors.remembered > rules.most_remembered:
        cursors.first_settled += 1
        if table[state.settled[cursors.first_settled - 1]].state != GONE:
            entries.forget(state, state.settled[cursors.first_settled - 1])
    else:
        return False
    return True


@compiled
def _next(state: State, at: int, least: int, most: int) -> int:
    while at < state.cursors.entries and not least <= state.entries[at].state <= most:
        at += 1
    return at


@compiled
def _is_old(state: State, at: int) -> bool:
    return clock.age(state.status, state.rules.timeout, state.entries[at].time) > state.rules.timeout


@compiled
def _tick(state: State, stamp: int, key: np.uint64) -> None:
    status, wrong = state.status, state.status.wrong_clocks
    misdated = ids.find(state, clock.tick(status, state.rules.timeout, stamp, key))
    if misdated != NOBODY:
        state.entries[misdated].time = status.now
    status.clock_suspect_for = (
        _WARNED_FOR if status.wrong_clocks > wrong else max(status.clock_suspect_for - 1, 0)
    )


@compiled
def _note_label(status: Record) -> None:
    status.labels, status.matches = status.labels * _KEPT + 1, status.matches * _KEPT


@compiled
def _count_first_label(state: State, label: int) -> None:
    state.status.matched += label != UNLABELLED
    state.status.withdrawn += label == UNLABELLED
    state.status.matches = min(state.status.matches + 1, state.status.labels)


@compiled
def _count_change(status: Record, label: int) -> None:
    status.corrected += label != UNLABELLED
    status.withdrawn += label == UNLABELLED


@compiled
def _lose(state: State, key: np.uint64) -> None:
    state.status.unmatched += not state.rules.shares_labels
    _note(state, key, LOST)


@compiled
def _note_use(state: State, key: np.uint64) -> None:
    if state.rules.shares_labels:
        _note(state, key, USED)


@compiled
def _note(state: State, key: np.uint64, event: int) -> None:
    state.notes[state.cursors.notes].key, state.notes[state.cursors.notes].event = key, event
    state.cursors.notes += 1
