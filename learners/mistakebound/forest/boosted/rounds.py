"""The boosted forest's round: score a row, perhaps keep it, perhaps refit a tree."""

import math

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.forest import keeping
from mistakebound.forest.boosted import fitting
from mistakebound.forest.boosted.trees import DEPTH, LEAVES, TREES
from mistakebound.forest.state import ROWS, State
from mistakebound.numerics.arrays import Floats, Records
from mistakebound.numerics.compiler import compiled, entry_point

_YOUNG_EFFORT = 64.0  # How many kept rows are refitted a round.
_OLD_EFFORT = 3.0
_YOUTH = 8192.0


@entry_point
def run(state: State, rows: Rows, steps: Records, first: int, last: int, scores: Floats) -> tuple[int, bool]:
    """Score these examples, and learn those with labels. Returns the next, and whether a survey is due."""
    status = state.status
    for i in range(first, last):
        scores[i, 0] = _descend(state, keeping.take_in_hand(state, rows, i, steps[i])) + status.intercept
        weight, label = keeping.count(status, rows, i), rows.labels[i]
        if not weight:
            continue
        error = 1.0 / (1.0 + math.exp(label * scores[i, 0]))
        if keeping.has_changed(status, int(label > 0), error):
            _fell(state)
        keeping.offer(state, rows, i, steps[i], weight, error)
        if keeping.is_time_to_refit(state):
            effort = max(_YOUNG_EFFORT / (1.0 + status.rounds / _YOUTH), _OLD_EFFORT)
            status.refit_at = status.rounds + int(fitting.refit(state) / (32 * effort))
        if status.taken >= status.survey_at:
            return i + 1, True
    return last, False


@entry_point
def catch_up(state: State, sampled: int) -> None:
    """After a change of bins or a load: bin the last `sampled` rows afresh, and score every kept row."""
    status, kept = state.status, state.kept
    keeping.bin_afresh(state, sampled)
    for back in range(1, status.kept + 1):
        row = (status.taken - back) & (ROWS - 1)
        for k in range(kept.widths[row]):
            state.bins.in_hand[state.bins.names[kept.cells[row, k]]] = kept.cells[row, k]
        _descend(state, row)


@compiled
def _descend(state: State, row: int) -> float:
    """Take the row in hand down every tree, and let go of it."""
    in_hand, score = state.bins.in_hand, 0.0
    for tree in range(TREES):
        node = 1
        for _ in range(DEPTH):
            split = state.trees.splits[tree, np.uint64(node)]
            node = 2 * node + (np.uint16(in_hand[split.name] - split.low) < split.span)
        state.scratch.leaves[row, tree] = node - LEAVES
        score += state.trees.values[tree, np.uint64(node - LEAVES)]
    state.scratch.scores[row] = score
    keeping.let_go(state, row)
    return score


@compiled
def _fell(state: State) -> None:
    for tree in range(TREES):
        for leaf in range(LEAVES):
            state.trees.values[tree, leaf] = 0.0
    for row in range(ROWS):
        state.scratch.scores[row] = 0.0
