"""When a record's turn to be learned comes: once its label is unlikely to change any more.

Turns come in the records' own order, or the model would learn to tell new records from old. Delays are
counted in records, so a replay gives what the daemon gave.
"""

from mistakebound.join.clock import remember
from mistakebound.join.state import DELAYS, DROPPED, NEGATIVE, WAITING, State
from mistakebound.learner.steps import LABELS_MISSED
from mistakebound.numerics.arrays import Record
from mistakebound.numerics.compiler import compiled

# On a young stream the usual delay would leave most of it unlearned, so a turn waits at most
# this share of it.
_SHARE_OF_STREAM = 1 / 8
_LEAST_DELAYS = 8  # The first labels to come are the quickest, and say little of the rest.
_LONGEST_STOP = 32  # Records.
_KEPT = 1 - 1 / 16384


@compiled
def is_due(state: State, entry: Record) -> bool:
    status = state.status
    missed = LABELS_MISSED
    if entry.state != WAITING or status.mode == DROPPED:
        # Corrections matter by their share of the rarer label.
        rarer = min(status.by_label[0], status.by_label[1]) if state.rules.binary else status.by_label[1]
        missed *= max(rarer, status.corrections) / max(status.corrections, 1e-100)
        if missed >= 1.0 or status.corrections < 0.5:
            return True
    elif status.mode != NEGATIVE:
        return False
    if status.delay_count < (_LEAST_DELAYS if entry.state == WAITING and status.mode == NEGATIVE else 1):
        return False
    # The line slows, but never stops: the model would then hear of nothing but changed labels.
    return status.arrivals - status.last_turn >= 2 or status.arrivals - 1 - entry.number > _patience(
        status, missed
    )


@compiled
def note_turn(state: State) -> None:
    status = state.status
    state.cursors.turn += 1
    status.last_turn = min(max(status.last_turn + 2, status.arrivals), status.arrivals + _LONGEST_STOP)


@compiled
def _patience(status: Record, missed: float) -> float:
    """The delay that only this share of the latest changes had passed."""
    count = min(status.delay_count, DELAYS)
    usual, median = status.sorted_delays[int((1.0 - missed) * count)], status.sorted_delays[count // 2]
    return min(float(usual), max(float(median), _SHARE_OF_STREAM * status.arrivals))


@compiled
def note_first_label(state: State, entry: Record, label: int) -> None:
    status = state.status
    status.corrections *= _KEPT
    status.by_label[0] = status.by_label[0] * _KEPT + (label < 0)
    status.by_label[1] = status.by_label[1] * _KEPT + (label > 0)
    if label > 0 and status.mode != DROPPED:
        _note_delay(status, entry)


@compiled
def note_correction(state: State, entry: Record, label: int) -> None:
    state.status.corrections += 1
    state.status.by_label[int(label > 0)] += state.rules.binary
    _note_delay(state.status, entry)


@compiled
def _note_delay(status: Record, entry: Record) -> None:
    remember(status.delays, status.sorted_delays, status.delay_count, status.arrivals - 1 - entry.number)
    status.delay_count += 1
