"""The forest as a learner drives it, and what it stores."""

from typing import Self

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.forest import rounds, survey
from mistakebound.forest.bins import MAX_BINS, MAX_NAMES, WIDTH, new_bins
from mistakebound.forest.state import (
    ROWS,
    SAMPLE_FEATURES,
    SAMPLE_ROWS,
    State,
    latest,
    new_kept,
    new_sample,
    new_scratch,
    new_state,
)
from mistakebound.numerics.arrays import Arrays, Floats, Records, copied
from mistakebound.numerics.pinning import Pin
from mistakebound.numerics.storage import Listing, Ranges, load_listed, require_all, save_listed, stored

_LISTING: Listing = {
    "forest.status": {
        "i8": "rounds taken kept sampled survey_at refits refit_at calm_at",
        "f8": "mean_weight owed intercept usual_error surprise",
    },
    "forest.trees": {"f8": "values"},
    "forest.trees.splits": {"u2": "name low span", "f4": "gain"},
}
_RANGES: Ranges = {"mean_weight": (0, 1e31), "intercept": (-20, 20), "trees.values": (-3, 3), "owed": (0, 1)}
# The rest is as long as the bins, the kept rows and the sample are.
_KINDS = {
    "bins.keys": "u8",
    "bins.counts": "u1",
    "bins.edges": "f8",
    "kept.widths": "u1",
    "kept.cells": "u2",
    "kept.targets": "f4",
    "kept.rounds": "i8",
    "sample.starts": "i8",
    "sample.keys": "u8",
    "sample.values": "f8",
}


class Forest:
    def __init__(self, state: State | None = None) -> None:
        self.forest, self._run = state or new_state(), Pin(rounds.run)

    def run(self, rows: Rows, steps: Records, first: int, end: int, scores: Floats) -> None:
        """Write each example's score in log-odds, and then learn it if it has a label."""
        while first < end:
            first, survey_due = self._run(self.forest, rows, steps, first, end, scores)
            if survey_due:
                self.forest = survey.survey(self.forest)

    def for_scoring(self) -> Self:
        status, bins, trees = map(copied, self.forest[:3])
        return type(self)(State(status, bins, trees, new_kept(1), new_sample(0), new_scratch(1, 1)))

    def save(self) -> Arrays:
        status, bins, _, kept, sample, _ = self.forest
        rows, size = latest(self.forest, status.kept), sample.starts[status.sampled]
        widths = kept.widths[rows]
        arrays = (
            *(bins.keys[1:], np.diff(bins.first)[1:], bins.edges[1:]),
            *(
                widths,
                kept.cells[rows][np.arange(WIDTH) < widths[:, None]],
                kept.targets[rows],
                kept.rounds[rows],
            ),
            *(sample.starts[: status.sampled + 1], sample.keys[:size], sample.values[:size]),
        )
        rest = {
            f"forest.{name}": array.astype(kind)
            for (name, kind), array in zip(_KINDS.items(), arrays, strict=True)
        }
        return save_listed(self, _LISTING) | rest

    @classmethod
    def load(cls, saved: Arrays) -> Self:
        """A new forest, if none was saved."""
        self = cls()
        if not any(name.startswith("forest.") for name in saved):
            return self
        load_listed(self, saved, _RANGES, _LISTING)
        arrays = [stored(saved, f"forest.{name}", kind) for name, kind in _KINDS.items()]
        self._check(*arrays)
        keys, counts, edges, widths, cells, targets, tags, starts, sampled_keys, values = arrays
        bins = new_bins(keys, np.split(edges, counts.cumsum(dtype=int))[:-1])
        state = self.forest = self.forest._replace(bins=bins, scratch=new_scratch(len(bins.edges), ROWS))
        rows, table = latest(state, len(widths)), np.zeros((len(widths), WIDTH), np.uint16)
        table[np.arange(WIDTH) < widths[:, None]] = cells
        state.kept.cells[rows], state.kept.widths[rows], state.kept.targets[rows] = table, widths, targets
        state.kept.rounds[rows] = tags
        for array, part in zip(state.sample, (starts, sampled_keys, values), strict=True):
            array[: len(part)] = part
        rounds.catch_up(state, 0)
        return self

    def _check(self, *arrays: Floats) -> None:
        keys, counts, edges, widths, cells, targets, tags, starts, sampled_keys, values = arrays
        status, splits = self.forest.status, self.forest.trees.splits
        facts = {
            "bins": len(keys) == len(counts) == len(set(keys.tolist())) <= MAX_NAMES
            and ((counts >= 1) & (counts <= MAX_BINS)).all()
            and counts.sum(dtype=int) == len(edges)
            and np.isfinite(edges).all(),
            "trees": splits["name"].max() <= len(keys)
            and (splits["low"].astype(int) + splits["span"]).max() <= len(edges) + 1,
            "kept": len(widths) == len(targets) == len(tags) == status.kept < min(ROWS, status.taken + 1)
            and widths.max(initial=0) <= WIDTH
            and widths.sum(dtype=int) == len(cells)
            and cells.max(initial=0) <= len(edges)
            and (abs(targets) < 1e9).all(),
            "sample": len(starts) - 1 == status.sampled < SAMPLE_ROWS
            and status.sampled <= status.kept
            and starts[0] == 0
            and (starts[1:] >= starts[:-1]).all()
            and starts[-1] == len(sampled_keys) == len(values) <= SAMPLE_FEATURES
            and not np.isinf(values).any(),
            "status": status.calm_at <= status.taken < status.survey_at,
        }
        require_all("forest", facts)
