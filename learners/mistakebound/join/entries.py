"""An entry's life, and the steps that bring the learner up to date with it."""

from mistakebound.encoding.examples import UNLABELLED
from mistakebound.join import ids, unlabelled
from mistakebound.join.state import ANSWERED, CLOSED, DROPPED, EARLY, GONE, NEGATIVE, NOT_YET, WAITING, State
from mistakebound.numerics.arrays import Record
from mistakebound.numerics.compiler import compiled, never_inline

RECEIPT_SIZE = 16  # What a kept record costs beside its features, in features.


@compiled
def add(state: State, message: Record, time: int, kind: int) -> int:
    cursors = state.cursors
    at, entry = cursors.entries, state.entries[cursors.entries]
    entry.key, entry.number, entry.time, entry.state = message.key, state.status.arrivals, time, kind
    cursors.entries += 1
    ids.note(state, at)
    if kind == EARLY:
        cursors.early += 1
    else:
        entry.fields, entry.values, entry.content = message.fields, message.values, message.content
        entry.size = message.size + RECEIPT_SIZE
        state.status.arrivals += 1
        state.status.waiting += 1
        cursors.kept_size += entry.size
    return at


@compiled
def remember(state: State, message: Record, time: int) -> None:
    """Only that a message has come, among the ids that wait no more."""
    at = add(state, message, time, EARLY)
    state.entries[at].content = message.content
    state.cursors.early -= 1
    state.status.waiting += 1
    settle(state, at, CLOSED)


@compiled
def settle(state: State, at: int, kind: int) -> None:
    """A record waits no more."""
    status, cursors = state.status, state.cursors
    status.waiting -= 1
    status.settlings += 1
    state.entries[at].state, state.entries[at].settled = kind, status.settlings
    state.settled[cursors.settled] = at
    cursors.settled += 1
    cursors.remembered += 1


@compiled
def close(state: State, at: int) -> None:
    """Its wait ends, so its label is final."""
    never_inline()
    entry = state.entries[at]
    if entry.state != WAITING and entry.state != ANSWERED:
        return
    if entry.state == WAITING:
        unlabelled.note_expiry(state)
    label, step = UNLABELLED if state.rules.giving_up else current_label(state, entry), new_step(state, entry)
    if entry.state == WAITING:
        state.status.expired += 1
        settle(state, at, CLOSED)
        step.books = step.ends = state.rules.promises
    else:
        label = entry.label
    entry.state = CLOSED
    state.cursors.kept_size -= entry.size
    finish(state, step, entry, label, True)


@compiled
def forget(state: State, at: int) -> None:
    close(state, at)
    if state.entries[at].state == EARLY:
        state.cursors.early -= 1
    else:
        state.cursors.remembered -= 1
    state.entries[at].state = GONE


@compiled
def current_label(state: State, entry: Record) -> int:
    """The latest that came, an assumed one, or none."""
    return -1 if entry.source == NOT_YET and state.status.mode == NEGATIVE else int(entry.label)


@compiled
def _known_label(entry: Record) -> int:
    """One that has come is known at once, and an assumed one from its turn."""
    return int(entry.judged if entry.source == NOT_YET else entry.label)


@compiled
def new_step(state: State, entry: Record) -> Record:
    """It counts only once it is finished."""
    step = state.steps[state.cursors.steps]
    step.number, step.event = entry.number, -1
    step.books = step.ends = False
    step.booked, step.noted = UNLABELLED, _known_label(entry)
    return step


@compiled
def finish(state: State, step: Record, entry: Record, label: int, has_turn: bool) -> None:
    """From its turn on, whatever changes a record's label changes what is believed and reported."""
    never_inline()
    cursors, step.label = state.cursors, label
    if has_turn and label != entry.judged:
        if not entry.judged:
            entry.round = cursors.rounds + 1
        step.judges, step.judged, entry.judged = True, entry.judged, label
    if has_turn and label != entry.taught:
        step.learns, step.taught, entry.taught = label != UNLABELLED, entry.taught, label
        step.assumes = entry.state == WAITING
        cursors.rounds += step.learns
    # Where negatives are assumed, a positive waits for its turn, or it would count long before them.
    counts = has_turn or entry.shown != UNLABELLED or state.status.mode == DROPPED
    if state.rules.promises and counts and label != entry.shown:
        step.shows, step.shown, entry.shown = True, entry.shown, label
    step.round, step.predicts = entry.round, step.serves or step.learns
    step.notes = state.rules.has_history and _known_label(entry) != step.noted
    if step.predicts or step.notes or step.judges or step.books or step.shows or step.taught:
        cursors.steps += 1
        cursors.revived_size += 0 if step.serves else entry.size
