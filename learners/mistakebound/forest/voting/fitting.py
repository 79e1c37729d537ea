"""Growing the oldest tree afresh, much as Geurts, Ernst and Wehenkel's extremely randomized trees are grown.

A node tries a few splits, each halfway between two of its rows whose classes differ, and takes the one with
the least Gini impurity on a sample of its rows.
"""

import numpy as np

from mistakebound.forest.bins import WIDTH
from mistakebound.forest.state import ROWS, State
from mistakebound.forest.voting.trees import DEPTH, NODES, TREES, vote
from mistakebound.numerics.arrays import Ints, Record
from mistakebound.numerics.compiler import compiled, never_inline

_TRIES = 8
_JUDGES = 32  # The rows on which a split is tried.


@compiled
def refit(state: State) -> int:
    """Returns the work done, in rows read."""
    never_inline()
    status, kept, (_, order, spans, _, dice) = state.status, state.kept, state.scratch
    splits, leaves = state.trees.splits[status.refits % TREES], state.trees.leaves[status.refits % TREES]
    dice[0], count, nodes, work = status.rounds, 0, 1, 0
    for j in range(status.taken - status.kept, status.taken):
        order[count] = j & (ROWS - 1)
        count += kept.targets[j & (ROWS - 1)] > 0.0
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, count, 0
    for node in range(NODES):
        split, leaf = splits[node], leaves[node]
        if node >= nodes and not split.child and not leaf.total:  # The old tree ends here too.
            break
        split.child = split.name = split.low = split.span = split.gain = 0
        leaf.classes[0] = leaf.classes[1] = leaf.weights[0] = leaf.weights[1] = leaf.total = 0
        if node >= nodes:
            continue
        start, end, depth = spans[node, 0], spans[node, 1], spans[node, 2]
        rows = order[start:end]
        work += len(rows)
        if depth < DEPTH and nodes + 2 <= NODES and _is_mixed(kept.classes, rows):
            _choose(state, rows, split)
            work += _TRIES * (min(len(rows), _JUDGES) + 4)
        if not split.span:
            for row in rows:
                vote(leaf, kept.classes[row], kept.targets[row])
            continue
        middle = start + _part(kept.cells, rows, split)
        spans[nodes, 0], spans[nodes, 1], spans[nodes + 1, 0], spans[nodes + 1, 1] = (
            start,
            middle,
            middle,
            end,
        )
        spans[nodes, 2] = spans[nodes + 1, 2] = depth + 1
        split.child, nodes = nodes, nodes + 2
    status.refits += 1
    return work


@compiled
def _is_mixed(classes: Ints, rows: Ints) -> bool:
    for row in rows:  # noqa: SIM110 (numba has no generator expressions)
        if classes[row] != classes[rows[0]]:
            return True
    return False


@compiled
def _choose(state: State, rows: Ints, split: Record) -> None:
    """It is left as it is if no try tells two rows apart."""
    best, judges = -1.0, min(len(rows), _JUDGES)
    for _ in range(_TRIES):
        name, low, span = _between_two(state, rows)
        purity = _purity(state, rows, low, span) if span else -1.0
        if purity > best:
            best, split.name, split.low, split.span = purity, name, low, span
    if split.span:
        split.gain = max(best - _purity(state, rows, 0, 0), 0.0) * len(rows) / judges


@compiled
def _between_two(state: State, rows: Ints) -> tuple[int, int, int]:
    """A name, and a span of its bins that holds just one of two rows."""
    kept, bins, dice = state.kept, state.bins, state.scratch.dice
    one = other = rows[_roll(dice, len(rows))]
    for _ in range(8):
        other = rows[_roll(dice, len(rows))] if kept.classes[other] == kept.classes[one] else other
    for _ in range(5):
        own = int(kept.cells[one, _roll(dice, kept.widths[one])])
        name = int(bins.names[own])
        first, end, theirs = bins.first[name], bins.first[name + 1], np.uint16(0)
        for k in range(WIDTH):
            cell = kept.cells[other, k]
            theirs |= cell if np.uint16(cell - first) < np.uint16(end - first) else np.uint16(0)
        if own and theirs != own:
            low = (own + int(theirs) + 1) // 2 if theirs else first
            return name, low, end - low
    return 0, 0, 0


@compiled
def _purity(state: State, rows: Ints, low: int, span: int) -> float:
    """Σ over the sides of (Σ over the classes of count²) / count."""
    never_inline()
    kept, counts, judges = state.kept, state.scratch.counts, min(len(rows), _JUDGES)
    stride, inside, squares, squares_inside = (len(rows) << 8) // judges, 0, 0, 0
    for i in range(judges):
        row = rows[i * stride >> 8]
        side, label = int(_is_inside(kept.cells, row, low, span)), np.uint16(kept.classes[row])
        more = 2 * counts[side, label] + 1
        inside, squares, squares_inside = inside + side, squares + more, squares_inside + side * more
        counts[side, label] += 1
    for i in range(judges):
        label = np.uint16(kept.classes[rows[i * stride >> 8]])
        counts[0, label] = counts[1, label] = 0
    return squares_inside / max(inside, 1) + (squares - squares_inside) / max(judges - inside, 1)


@compiled
def _part(cells: Ints, rows: Ints, split: Record) -> int:
    """Put the first child's rows first, and return how many they are."""
    low, span, outside = split.low, split.span, 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i], rows[outside] = rows[outside], row
        outside += not _is_inside(cells, row, low, span)
    return outside


@compiled
def _is_inside(cells: Ints, row: int, low: int, span: int) -> bool:
    inside = False
    for k in range(WIDTH):
        inside |= bool(np.uint16(cells[row, k] - low) < np.uint16(span))
    return inside


@compiled
def _roll(dice: Ints, sides: int) -> int:
    """By Knuth's linear congruential generator."""
    dice[0] = dice[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(dice[0] >> np.uint64(33)) * sides >> 31  # type: ignore[return-value]
