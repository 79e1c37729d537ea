"""The voting forest's round: count a row's votes, add its own, perhaps keep it, perhaps refit a tree."""

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.forest import keeping
from mistakebound.forest.state import State
from mistakebound.forest.voting import fitting
from mistakebound.forest.voting.trees import TREES, vote
from mistakebound.numerics.arrays import Floats, Records
from mistakebound.numerics.compiler import compiled, entry_point

_YOUNG_EFFORT = 700.0  # How many rows a round the refits read.
_OLD_EFFORT = 200.0
_YOUTH = 16384.0


@entry_point
def run(state: State, rows: Rows, steps: Records, first: int, last: int, votes: Floats) -> tuple[int, bool]:
    """As the boosted forest's, with each class's share of the votes."""
    status, nodes, leaves = state.status, state.scratch.nodes, state.trees.leaves
    for i in range(first, last):
        trees, shares = min(status.refits, TREES), votes[i]
        _descend(state, keeping.take_in_hand(state, rows, i, steps[i]), trees)
        for tree in range(trees):
            leaf = leaves[tree, nodes[tree]]
            for k in range(2):
                if 0 < leaf.classes[k] <= len(shares) and leaf.weights[k] > 0.0:
                    shares[leaf.classes[k] - 1] += leaf.weights[k] / (leaf.total * trees)
        weight, label = keeping.count(status, rows, i), rows.labels[i]
        if not weight:
            continue
        for tree in range(trees):
            vote(leaves[tree, nodes[tree]], label, weight)
        error = 1.0 - shares[label - 1]
        if keeping.has_changed(status, 0, error):
            status.refits = 0
        keeping.offer(state, rows, i, steps[i], weight, error)
        if keeping.is_time_to_refit(state):
            effort = max(_YOUNG_EFFORT / (1.0 + status.rounds / _YOUTH), _OLD_EFFORT)
            status.refit_at = status.rounds + int(fitting.refit(state) / effort)
        if status.taken >= status.survey_at:
            return i + 1, True
    return last, False


@entry_point
def catch_up(state: State, sampled: int) -> None:
    keeping.bin_afresh(state, sampled)


@compiled
def _descend(state: State, row: int, trees: int) -> None:
    """Take the row in hand down all trees at once, so that none waits for memory, and let go of it."""
    nodes, in_hand, moving = state.scratch.nodes, state.bins.in_hand, True
    for tree in range(trees):
        nodes[tree] = 0
    while moving:
        moving = False
        for tree in range(trees):
            split = state.trees.splits[tree, nodes[tree]]
            child = split.child + (np.uint16(in_hand[split.name] - split.low) < split.span)
            nodes[tree], moving = (child if split.child else nodes[tree]), moving | (split.child != 0)
    keeping.let_go(state, row)
