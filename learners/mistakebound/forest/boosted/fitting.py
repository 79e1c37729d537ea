"""Refitting the oldest tree to the logistic gradients that the others leave.

A row's gradient and curvature are packed into one whole number, its pull. One addition then sums both, and a
child's histogram is exactly its parent's less its sibling's.
"""

import math

import numpy as np

from mistakebound.forest.bins import WIDTH
from mistakebound.forest.boosted.trees import DEPTH, GRAIN, LEAVES, TREES
from mistakebound.forest.state import ROWS, State
from mistakebound.numerics.arrays import Record
from mistakebound.numerics.compiler import compiled, never_inline

_RATE = 0.4
_RIDGE = 5.0
_LEAST_CURVATURE = 0.2  # On each side of a split.
_MAX_LEAF = 2.0
_MAX_INTERCEPT = 20.0
_CURVATURE = (1 << 32) - 1  # Its bits in a pull.


@compiled
def refit(state: State) -> int:
    """Returns the work done, in cells read."""
    never_inline()
    status, kept, scratch = state.status, state.kept, state.scratch
    tree, oldest = status.refits % TREES, status.taken - status.kept
    splits, values = state.trees.splits[tree], state.trees.values[tree]
    unit, cells = _take_out(state, tree)
    for depth in range(DEPTH):
        _fill_histograms(state, 1 << depth)
        for node in range(1 << depth, 2 << depth):
            _choose(state, node, unit, splits[node])
        for j in range(status.kept):
            row, node = (oldest + j) & (ROWS - 1), scratch.nodes[j]
            low, span, inside = splits[node].low, splits[node].span, False
            for k in range(WIDTH):
                inside |= np.uint16(kept.cells[row, k] - low) < span
            scratch.nodes[j] = child = 2 * node + inside
            scratch.counts[np.uint64(child)] += 1
    for leaf in range(LEAVES):
        scratch.sums[LEAVES + leaf] = 0
    scratch.sums[1] = 0
    for j in range(status.kept):
        scratch.sums[scratch.nodes[j]] += scratch.pulls[j]
        scratch.sums[1] += scratch.pulls[j]
    shift = _step(scratch.sums[1], unit, 1.0)
    status.intercept = min(max(status.intercept + (1.0 - _RATE) * shift, -_MAX_INTERCEPT), _MAX_INTERCEPT)
    for leaf in range(LEAVES):
        values[leaf] = (
            np.rint(_RATE * _step(scratch.sums[LEAVES + leaf], unit, _MAX_LEAF / _RATE) / GRAIN) * GRAIN
        )
    for j in range(status.kept):
        row = (oldest + j) & (ROWS - 1)
        scratch.leaves[row, tree] = scratch.nodes[j] - LEAVES
        scratch.scores[row] += values[scratch.leaves[row, tree]]
    status.refits += 1
    return cells + 16 * status.kept + 8 * len(state.bins.edges)


@compiled
def _take_out(state: State, tree: int) -> tuple[float, int]:
    """Put every row at the root with its pull. Returns what stands for 1 in a pull, and the rows' cells."""
    status, kept, scratch = state.status, state.kept, state.scratch
    oldest, weight, cells, total = status.taken - status.kept, 1.0, 0, 0
    for j in range(status.kept):
        weight += abs(kept.targets[(oldest + j) & (ROWS - 1)])
    unit = 2.0**30 / weight
    for j in range(status.kept):
        row = (oldest + j) & (ROWS - 1)
        scratch.scores[row] -= state.trees.values[tree, scratch.leaves[row, tree]]
        target = kept.targets[row]
        error = 1.0 / (1.0 + math.exp(math.copysign(1.0, target) * (scratch.scores[row] + status.intercept)))
        gradient = unit * target * error
        scratch.pulls[j] = (int(gradient) << 32) + int(abs(gradient) * (1.0 - error))
        scratch.nodes[j] = 1
        total += scratch.pulls[j]
        cells += kept.widths[row]
    for node in range(2 * LEAVES):
        scratch.counts[node] = 0
    scratch.sums[1], scratch.counts[0] = total, ROWS
    return unit, cells


@compiled
def _fill_histograms(state: State, first: int) -> None:
    """Those of the level that begins at node `first`. Of two siblings, only the smaller's rows are read."""
    status, kept, scratch = state.status, state.kept, state.scratch
    histograms, counts, oldest = scratch.histograms, scratch.counts, status.taken - status.kept
    smaller = 0  # A bit a node.
    for node in range(first, 2 * first):
        smaller |= (2 * counts[node] + node % 2 < 2 * counts[node ^ 1] + 1 - node % 2) << node
        for b in range(histograms.shape[1]):
            histograms[node, b] = 0
    for j in range(status.kept):
        if smaller >> scratch.nodes[j] & 1:
            row, node, pull = (oldest + j) & (ROWS - 1), scratch.nodes[j], scratch.pulls[j]
            for k in range(kept.widths[row]):
                histograms[node, kept.cells[row, k]] += pull
    for node in range(first, 2 * first):
        if not smaller >> node & 1:
            parent, sibling, own = histograms[node >> 1], histograms[node ^ 1], histograms[node]
            for b in range(len(own)):
                own[b] = parent[b] - sibling[b]


@compiled
def _choose(state: State, node: int, unit: float, split: Record) -> None:
    """The best split, or one that sends every row to the first child."""
    first, histogram, total = state.bins.first, state.scratch.histograms[node], state.scratch.sums[node]
    ridge, least = _RIDGE * unit, _LEAST_CURVATURE * unit
    best = unsplit = float(total >> 32) ** 2 / ((total & _CURVATURE) + ridge)
    chosen = low = high = second = 0
    for name in range(1, len(first) - 1):
        start, end, inside = first[name], first[name + 1], 0
        # Rows without the name go to the first child: with the high values, and then with the low.
        for at in range(start, 2 * end - start - 1):
            if at == end and inside == total:
                break
            pull = histogram[np.uint64(at if at < end else at - end + start)]
            inside += pull if at < end else -pull
            h, other_h = float(inside & _CURVATURE), float((total - inside) & _CURVATURE)
            g, other_g = float(inside >> 32), float((total - inside) >> 32)
            gain, divisor = (
                g * g * (other_h + ridge) + other_g * other_g * (h + ridge),
                (h + ridge) * (other_h + ridge),
            )
            if gain > best * divisor * (1.0 + 1e-9) and h >= least and other_h >= least:
                best, chosen, second = gain / divisor, name, inside
                low, high = (start, at + 1) if at < end else (at - end + start + 1, end)
        # If no row here lacks the name, one that does should go the way of most.
        if chosen == name and inside == total and 2 * (second & _CURVATURE) > total & _CURVATURE:
            low, high, second = high, end, total - second
    split.name, split.low, split.span, split.gain = chosen, low, high - low, (best - unsplit) / unit
    state.scratch.sums[2 * node], state.scratch.sums[2 * node + 1] = total - second, second


@compiled
def _step(pull: int, unit: float, most: float) -> float:
    """Newton's."""
    return min(max((pull >> 32) / ((pull & _CURVATURE) + _RIDGE * unit), -most), most)
