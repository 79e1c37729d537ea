"""Which rows a forest keeps, and when it gives them up."""

from mistakebound.encoding.examples import UNLABELLED, Rows
from mistakebound.forest import bins
from mistakebound.forest.state import ROWS, SAMPLE_ROWS, State
from mistakebound.numerics.arrays import Floats, Ints, Record
from mistakebound.numerics.compiler import compiled

_SURE_ERROR = 0.125  # A row with this error is always kept.
_LEAST_CHANCE = 0.03
_ALL_KEPT = 1024.0  # Rounds.
_USUAL_RATE = 0.002
_TOLERANCE = 0.1
_ALARM = 25.0
_MAX_WEIGHT = 1e4  # Times the mean.


@compiled
def take_in_hand(state: State, rows: Rows, i: int, step: Record) -> int:
    """Bin example i into the ring's free place, and return that."""
    kept, start, end = state.kept, rows.starts[i], rows.starts[i + 1]
    for row in range(ROWS if step.taught and step.round else 0):  # Its label has changed.
        kept.targets[row] = 0.0 if kept.rounds[row] == step.round else kept.targets[row]
    row = state.status.taken & (len(kept.widths) - 1)
    kept.widths[row] = bins.read(state.bins, rows.keys[start:end], rows.values[start:end], kept.cells[row])
    return row


@compiled
def let_go(state: State, row: int) -> None:
    for k in range(state.kept.widths[row]):
        state.bins.in_hand[state.bins.names[state.kept.cells[row, k]]] = 0


@compiled
def count(status: Record, rows: Rows, i: int) -> float:
    """Returns example i's weight over the mean, or 0 if it teaches nothing."""
    if rows.labels[i] == UNLABELLED or not rows.weights[i] > 0.0:
        return 0.0
    status.rounds += 1
    status.mean_weight += (rows.weights[i] - status.mean_weight) / min(status.rounds, ROWS)
    return min(rows.weights[i] / status.mean_weight, _MAX_WEIGHT)


@compiled
def offer(state: State, rows: Rows, i: int, step: Record, weight: float, error: float) -> None:
    """A row that was foreseen teaches little. Few such are kept, and each stands for those that were not."""
    status, kept, label = state.status, state.kept, rows.labels[i]
    chance = max(weight * error / _SURE_ERROR, weight * _LEAST_CHANCE, _ALL_KEPT / status.rounds, 1e-3)
    status.owed += min(chance, 1.0)
    if status.owed >= 1.0:
        status.owed -= 1.0
        row, start, end = status.taken & (ROWS - 1), rows.starts[i], rows.starts[i + 1]
        kept.targets[row] = (weight if label > 0 else -weight) / min(chance, 1.0)
        kept.rounds[row], kept.classes[row] = step.round, abs(label)
        status.taken, status.kept = status.taken + 1, min(status.kept + 1, ROWS - 1)
        if status.survey_at - status.taken < SAMPLE_ROWS:
            _add_to_sample(state, rows.keys[start:end], rows.values[start:end])


@compiled
def _add_to_sample(state: State, keys: Ints, values: Floats) -> None:
    """Wide rows fill it early, and then it starts again unless that is the survey's turn."""
    status, sample = state.status, state.sample
    start = sample.starts[status.sampled]
    count = min(len(keys), len(sample.keys) - start)
    for k in range(count):
        sample.keys[start + k], sample.values[start + k] = keys[k], values[k]
    status.sampled += 1
    sample.starts[status.sampled] = start + count
    if start + 2 * count > len(sample.keys) or status.sampled == SAMPLE_ROWS:
        status.survey_at = status.taken


@compiled
def has_changed(status: Record, side: int, error: float) -> bool:
    """Page's test on the errors. If it fires, the rows from before the change are given up.

    Of two classes each has its own usual error, so a burst of rare ones is no change.
    """
    usual = status.usual_error[side]
    status.usual_error[side] += (error - usual) * max(_USUAL_RATE, 1.0 / status.rounds)
    status.surprise = max(status.surprise + error - usual - _TOLERANCE, 0.0)
    if status.surprise == 0.0 or status.rounds < _ALL_KEPT:
        status.surprise, status.calm_at = 0.0, status.taken
    if status.surprise <= _ALARM:
        return False
    status.kept = min(status.kept, status.taken - status.calm_at)
    status.surprise = status.intercept = 0.0
    status.usual_error[0] = status.usual_error[1] = 0.5
    status.sampled, status.survey_at, status.refit_at = 0, status.taken + SAMPLE_ROWS, 0
    return True


@compiled
def is_time_to_refit(state: State) -> bool:
    return state.status.rounds >= state.status.refit_at and len(state.bins.keys) > 1


@compiled
def bin_afresh(state: State, sampled: int) -> None:
    """The last so many rows, after a change of bins."""
    kept, sample = state.kept, state.sample
    for k in range(sampled):
        row, start, end = (
            (state.status.taken - sampled + k) & (ROWS - 1),
            sample.starts[k],
            sample.starts[k + 1],
        )
        kept.widths[row] = bins.read(
            state.bins, sample.keys[start:end], sample.values[start:end], kept.cells[row]
        )
        let_go(state, row)
