"""Choosing names and bins from the sample, and carrying the trees and the kept rows over to them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mistakebound.forest.bins import MAX_BINS, MAX_NAMES, WIDTH, Bins, edges_by_name, new_bins
from mistakebound.forest.state import ROWS, SAMPLE_FEATURES, SAMPLE_ROWS, State, latest
from mistakebound.numerics.arrays import Floats, Ints

_QUANTILES = 64
_CROWDED = 5  # So many new edges within one old bin, and the name's values have moved.
_PRESENT = np.zeros(1)  # The edges of a category or a word.


def survey(state: State, rebin: Callable[[Bins, int], None]) -> None:
    """If the bins change, `rebin` is given them, and how many of the last rows the sample holds."""
    status, sample, old = state.status, state.sample, state.bins
    rows = int(status.sampled)
    size = int(sample.starts[rows])
    keys, names, counts = np.unique(sample.keys[:size], return_inverse=True, return_counts=True)
    chosen = _choose_names(state, keys, names, counts)

    by_name, ends = sample.values[:size][names.astype(np.uint32).argsort(kind="stable")], counts.cumsum()
    spans = dict(zip(keys.tolist(), zip((ends - counts).tolist(), ends.tolist(), strict=True), strict=True))
    had = dict(zip(old.keys[1:].tolist(), edges_by_name(old)[1:], strict=True))
    whole = rows == status.kept  # Then no row depends on the old edges.
    edges = [_edges(by_name[slice(*spans.get(key, (0, 0)))], had.get(key), whole) for key in chosen.tolist()]
    new = new_bins(chosen, edges)
    if not all(map(np.array_equal, new[:3], old[:3])):
        _carry_over(state, new)
        rebin(new, rows)

    status.survey_at = status.taken + min(status.taken, ROWS)
    if status.survey_at - status.taken + rows > SAMPLE_ROWS or 2 * size > SAMPLE_FEATURES:
        status.sampled = 0


def _choose_names(state: State, keys: Ints, names: Ints, counts: Ints) -> Ints:
    """Every name that recurs, if there is room. Else half of it is for those that the trees gain most by."""
    old, splits = state.bins.keys[1:], state.trees.splits
    used = splits["name"] > 0
    gains: Any = np.bincount(splits["name"][used], splits["gain"][used], len(old) + 1)[1:]
    candidates = np.union1d(old[gains > 0], keys[(counts > 1) | np.isin(keys, old)])
    shares = _values_at(candidates, keys, counts / state.status.sampled)
    if len(candidates) <= MAX_NAMES and shares.sum() <= WIDTH:
        return candidates
    merits = _values_at(candidates, keys, _association(state, names, counts)) + np.isin(candidates, old)
    gains = _values_at(candidates, old, gains)
    proven = _best(gains, shares, 0.5)
    merits[proven[gains[proven] > 0]] = np.inf
    return candidates[np.sort(_best(merits, shares, 1.0))]


def _values_at(wanted: Ints, keys: Ints, values: Floats) -> Floats:
    found = np.zeros(len(wanted))
    _, at, among = np.intersect1d(wanted, keys, assume_unique=True, return_indices=True)
    found[at] = values[among]
    return found


def _best(merits: Floats, shares: Floats, room: float) -> Ints:
    order = np.argsort(-merits, kind="stable")[: int(room * MAX_NAMES)]
    return order[shares[order].cumsum() <= room * WIDTH]


def _association(state: State, names: Ints, counts: Ints) -> Floats:
    """In standard errors, how far the label goes with each name's presence, or its value's rank."""
    rows = latest(state, int(state.status.sampled))
    labels = state.kept.classes[rows] * (state.kept.targets[rows] > 0)
    shares = np.bincount(labels) / len(rows)
    labels = np.repeat(labels, np.diff(state.sample.starts[: len(rows) + 1]))
    pairs, pair = np.unique(names * len(shares) + labels, return_inverse=True)
    values = np.nan_to_num(state.sample.values[: len(names)]).clip(-1e100, 1e100)
    values -= (np.bincount(names, values) / counts)[names]
    chi_squared = np.zeros(len(counts))
    for each in (values, np.ones(len(names))):
        squares = np.bincount(
            pairs // len(shares), np.bincount(pair, each) ** 2 / shares[pairs % len(shares)]
        )
        spread = np.bincount(names, each * each)
        chi_squared += (squares - np.bincount(names, each) ** 2) / np.where(spread > 0, spread, 1.0)
    return np.sqrt(chi_squared.clip(0) / max(np.count_nonzero(shares) - 1, 1))


def _edges(values: Floats, old: Floats | None, afresh: bool) -> Floats:
    """Old edges stay while they serve, since a kept row cannot be binned again exactly."""
    if not len(values) or values[0] != values[0]:
        return _PRESENT if old is None else old
    values = np.sort(values[values == values])
    firsts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    if len(firsts) > _QUANTILES:
        # Half by the rows and half by the distinct values, so that one common value does not take every bin.
        ranks = (firsts / len(values) + np.arange(len(firsts)) / len(firsts)) * (_QUANTILES / 2)
        firsts = firsts[np.unique(ranks.astype(int), return_index=True)[1]]
    new = values[firsts]
    if old is None or afresh:
        return new
    if len(both := np.union1d(old, new)) <= MAX_BINS:
        return both
    return new if np.bincount(old.searchsorted(new)).max() > _CROWDED else old


def _carry_over(state: State, new: Bins) -> None:
    """An old bin becomes the new one that holds its edge."""
    old, splits, cells = state.bins, state.trees.splits, state.kept.cells
    moved, starts, stops = np.zeros((3, len(old.edges)), np.uint16)
    _, were, are = np.intersect1d(old.keys[1:], new.keys[1:], assume_unique=True, return_indices=True)
    old_first, new_first = old.first.tolist(), new.first.tolist()
    for was, name in zip((were + 1).tolist(), (are + 1).tolist(), strict=True):
        start, end, first, stop = old_first[was], old_first[was + 1], new_first[name], new_first[name + 1]
        moved[start:end] = first + new.edges[first + 1 : stop].searchsorted(old.edges[start:end], "right")
        starts[start], stops[end - 1] = first, stop
    starts = np.where(starts, starts, moved)
    stops = np.where(stops, stops, np.roll(moved, -1) * (moved > 0))
    used = (splits["name"] > 0).nonzero()
    low, span = splits["low"][used], splits["span"][used]
    low, high = starts[low], stops[low + np.maximum(span, 1) - 1]
    splits["name"][used], splits["low"][used], splits["span"][used] = new.names[low], low, high - low
    rows, width = latest(state, state.status.kept), state.kept.widths.max()
    cells[rows, :width] = moved[cells[rows, :width]]
