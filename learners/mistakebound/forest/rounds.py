"""The forest's round: score a row, perhaps keep it, perhaps refit a tree."""

import math

import numpy as np

from mistakebound.encoding.examples import UNLABELLED, Rows
from mistakebound.forest import bins, fitting
from mistakebound.forest.state import DEPTH, LEAVES, ROWS, SAMPLE_ROWS, TREES, State
from mistakebound.numerics.arrays import Floats, Ints, Records
from mistakebound.numerics.compiler import compiled, entry_point

_SURE_ERROR = 0.125  # A row with this error is always kept.
_LEAST_CHANCE = 0.03
_ALL_KEPT = 1024.0  # Rounds.
_YOUNG_EFFORT = 64.0  # How many kept rows are refitted a round.
_OLD_EFFORT = 3.0
_YOUTH = 8192.0
_USUAL_RATE = 0.002
_TOLERANCE = 0.1
_ALARM = 25.0
_MAX_WEIGHT = 1e4  # Times the mean.


@entry_point
def run(state: State, rows: Rows, steps: Records, first: int, last: int, scores: Floats) -> tuple[int, bool]:
    """Score these examples, and learn those with labels. Returns the next, and whether a survey is due."""
    status, kept = state.status, state.kept
    for i in range(first, last):
        start, end, row = rows.starts[i], rows.starts[i + 1], status.taken & (len(kept.widths) - 1)
        keys, values, label = rows.keys[start:end], rows.values[start:end], rows.labels[i]
        if steps[i].taught:
            _forget(state, steps[i].round)
        kept.widths[row] = bins.read(state.bins, keys, values, kept.cells[row])
        _descend(state, row)
        scores[i] = kept.scores[row] + status.intercept
        if label == UNLABELLED or not rows.weights[i] > 0.0:
            continue
        status.rounds += 1
        status.mean_weight += (rows.weights[i] - status.mean_weight) / min(status.rounds, ROWS)
        weight = min(rows.weights[i] / status.mean_weight, _MAX_WEIGHT)
        error = 1.0 / (1.0 + math.exp(label * scores[i]))
        _watch_for_change(state, int(label > 0), error)
        # A row that was foreseen teaches little. Few such are kept, and each stands for those that were not.
        chance = min(
            max(weight * error / _SURE_ERROR, weight * _LEAST_CHANCE, _ALL_KEPT / status.rounds, 1e-3), 1.0
        )
        status.owed += chance
        if status.owed >= 1.0:
            status.owed -= 1.0
            kept.targets[row], kept.rounds[row] = label * weight / chance, steps[i].round
            status.taken, status.kept = status.taken + 1, min(status.kept + 1, ROWS - 1)
            if status.survey_at - status.taken < SAMPLE_ROWS:
                _add_to_sample(state, keys, values)
        if status.rounds >= status.refit_at and len(state.bins.keys) > 1:
            effort = max(_YOUNG_EFFORT / (1.0 + status.rounds / _YOUTH), _OLD_EFFORT)
            status.refit_at = status.rounds + int(fitting.refit(state) / (32 * effort))
        if status.taken >= status.survey_at:
            return i + 1, True
    return last, False


@entry_point
def catch_up(state: State, sampled: int) -> None:
    """After a change of bins or a load: bin the last `sampled` rows afresh, and score every kept row."""
    status, kept, sample = state.status, state.kept, state.sample
    for back in range(1, status.kept + 1):
        row = (status.taken - back) & (ROWS - 1)
        if back <= sampled:
            start, end = sample.starts[sampled - back], sample.starts[sampled - back + 1]
            kept.widths[row] = bins.read(
                state.bins, sample.keys[start:end], sample.values[start:end], kept.cells[row]
            )
        for k in range(kept.widths[row]):
            state.bins.in_hand[state.bins.names[kept.cells[row, k]]] = kept.cells[row, k]
        _descend(state, row)


@compiled
def _forget(state: State, round: int) -> None:
    """The row of a record whose label has changed, if it was kept."""
    for row in range(ROWS if round else 0):
        state.kept.targets[row] = 0.0 if state.kept.rounds[row] == round else state.kept.targets[row]


@compiled
def _descend(state: State, row: int) -> None:
    """Take the row in hand down every tree, and let go of it."""
    kept, in_hand, score = state.kept, state.bins.in_hand, 0.0
    for tree in range(TREES):
        node = 1
        for _ in range(DEPTH):
            split = state.trees.splits[tree, np.uint64(node)]
            node = 2 * node + (np.uint16(in_hand[split.name] - split.low) < split.span)
        kept.leaves[row, tree] = node - LEAVES
        score += state.trees.values[tree, np.uint64(node - LEAVES)]
    kept.scores[row] = score
    for k in range(kept.widths[row]):
        in_hand[state.bins.names[kept.cells[row, k]]] = 0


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
def _watch_for_change(state: State, positive: int, error: float) -> None:
    """Page's test on the errors. Each class has its own usual error, so a burst of rare ones is no change."""
    status = state.status
    usual = status.usual_error[positive]
    status.usual_error[positive] += (error - usual) * max(_USUAL_RATE, 1.0 / status.rounds)
    status.surprise = max(status.surprise + error - usual - _TOLERANCE, 0.0)
    if status.surprise == 0.0 or status.rounds < _ALL_KEPT:
        status.surprise, status.calm_at = 0.0, status.taken
    elif status.surprise > _ALARM:
        status.kept = min(status.kept, status.taken - status.calm_at)
        status.surprise = status.intercept = 0.0
        status.usual_error[0] = status.usual_error[1] = 0.5
        status.sampled, status.survey_at, status.refit_at = 0, status.taken + SAMPLE_ROWS, 0
        for tree in range(TREES):
            for leaf in range(LEAVES):
                state.trees.values[tree, leaf] = 0.0
        for row in range(ROWS):
            state.kept.scores[row] = 0.0
