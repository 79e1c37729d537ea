"""What a record with no label is taken for.

Under `auto` it is negative while first labels are all positive and records go without, and else dropped.
"""

from mistakebound.join.state import DROPPED, NEGATIVE, UNDECIDED, State
from mistakebound.numerics.arrays import Record
from mistakebound.numerics.compiler import compiled

_LEAST_RUN, _LEAST_RUN_AFTER_BOTH = 8, 128  # Positives in a row. Some streams have long runs by nature.
_UNLIKELY = 14.0  # A run that chance would give once in a million times, in nats.
_SETTLED = 32  # Positives, after which one stray negative changes nothing.
_BLIND = 100.0  # Records, over which a stream that has had no label comes to look like one of rare positives.


@compiled
def set_mode(state: State, mode: int) -> None:
    """Records that were passed over for lack of a label get another turn."""
    if state.status.mode == DROPPED and mode != DROPPED:
        state.status.turn = state.cursors.turn = 0
    state.status.mode = mode


@compiled
def note_first_label(state: State, entry: Record, label: int) -> None:
    status, negatives, positives = state.status, state.status.by_label[0], state.status.by_label[1]
    if label != status.run_label:
        status.run_label, status.run, status.run_first, status.run_last = label, 0, entry.number, entry.number
    status.run += 1
    status.run_first, status.run_last = (
        min(status.run_first, entry.number),
        max(status.run_last, entry.number),
    )
    status.negatives_lately = 0.99 * status.negatives_lately + (label < 0)
    if state.rules.mode != UNDECIDED:
        return
    if label < 0:
        if status.mode != NEGATIVE or positives < _SETTLED or status.negatives_lately > 2.5:
            status.mode = DROPPED
    elif status.mode != NEGATIVE and status.run >= (_LEAST_RUN if negatives < 2.5 else _LEAST_RUN_AFTER_BOTH):
        share = negatives / (negatives + max(positives - status.run, 0.0) + 1e-9)
        if negatives < 0.5 or status.run * share > _UNLIKELY:
            set_mode(state, NEGATIVE if goes_without(status) else DROPPED)


@compiled
def goes_without(status: Record) -> bool:
    """Whether records among those of the latest run of equal labels have none."""
    return status.run_last - status.run_first > 1.1 * status.run


@compiled
def note_expiry(state: State) -> None:
    """It cannot stay undecided any longer, or it would learn the positives and lose the rest."""
    if state.status.mode == UNDECIDED and state.status.run:
        state.status.mode = NEGATIVE


@compiled
def share_of_positives(status: Record) -> float:
    """What to predict until a negative has been learned, or 0 to leave that to the model."""
    if status.mode == DROPPED or not status.waiting:
        return 0.0
    prior = _BLIND if status.mode == UNDECIDED and not status.run else 1.0
    return min((status.by_label[1] + prior / 2) / (status.arrivals + 1 + prior), 0.5)
