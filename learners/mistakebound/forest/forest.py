"""The forest as a learner drives it, and what it stores."""

from types import ModuleType
from typing import ClassVar, Self

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.forest import survey
from mistakebound.forest.bins import MAX_BINS, MAX_NAMES, WIDTH, Bins, new_bins
from mistakebound.forest.boosted import rounds as boosted_rounds
from mistakebound.forest.boosted import trees as boosted_trees
from mistakebound.forest.state import (
    ROWS,
    SAMPLE_FEATURES,
    SAMPLE_ROWS,
    State,
    latest,
    new_kept,
    new_sample,
    new_state,
)
from mistakebound.forest.voting import rounds as voting_rounds
from mistakebound.forest.voting import trees as voting_trees
from mistakebound.numerics.arrays import Arrays, Floats, Records, copied
from mistakebound.numerics.pinning import Pin
from mistakebound.numerics.storage import Listing, Ranges, load_listed, require_all, save_listed, stored
from mistakebound.settings import MAX_CLASSES

_LISTING: Listing = {
    "forest.status": {
        "i8": "rounds taken kept sampled survey_at refits refit_at calm_at",
        "f8": "mean_weight owed intercept usual_error surprise",
    },
    "forest.trees.splits": {"u2": "name low span", "f4": "gain"},
}
_RANGES: Ranges = {
    "mean_weight": (0, 1e31),
    "intercept": (-20, 20),
    "trees.values": (-3, 3),
    "owed": (0, 1),
    "leaves.weights": (0, 1e18),
}
# The rest is as long as the bins, the kept rows and the sample are.
_KINDS = {
    "bins.keys": "u8",
    "bins.counts": "u1",
    "bins.edges": "f8",
    "kept.widths": "u1",
    "kept.cells": "u2",
    "kept.targets": "f4",
    "kept.rounds": "i8",
    "kept.classes": "i2",
    "sample.starts": "i8",
    "sample.keys": "u8",
    "sample.values": "f8",
}


class Forest:
    ROUNDS: ModuleType  # With `run` and `catch_up`.
    TREES: ModuleType  # With `new_trees` and `new_scratch`.
    LISTING: ClassVar[Listing]

    def __init__(self, state: State | None = None) -> None:
        self.forest = state or new_state(self.TREES.new_trees(), self.TREES.new_scratch(1, ROWS))
        self._run = Pin(self.ROUNDS.run)

    def run(self, rows: Rows, steps: Records, first: int, end: int, scores: Floats) -> None:
        """Write each example's row of scores, which are zero, and then learn it if it has a label."""
        while first < end:
            first, survey_due = self._run(self.forest, rows, steps, first, end, scores)
            if survey_due:
                survey.survey(self.forest, self._rebin)

    def _rebin(self, bins: Bins, sampled: int) -> None:
        self.forest = self.forest._replace(bins=bins, scratch=self.TREES.new_scratch(len(bins.edges), ROWS))
        self.ROUNDS.catch_up(self.forest, sampled)

    def for_scoring(self) -> Self:
        status, bins, trees = map(copied, self.forest[:3])
        return type(self)(
            State(status, bins, trees, new_kept(1), new_sample(0), self.TREES.new_scratch(1, 1))
        )

    def save(self) -> Arrays:
        status, bins, _, kept, sample, _ = self.forest
        rows, size = latest(self.forest, status.kept), sample.starts[status.sampled]
        widths = kept.widths[rows]
        arrays = (
            *(bins.keys[1:], np.diff(bins.first)[1:], bins.edges[1:]),
            *(widths, kept.cells[rows][np.arange(WIDTH) < widths[:, None]]),
            *(kept.targets[rows], kept.rounds[rows], kept.classes[rows]),
            *(sample.starts[: status.sampled + 1], sample.keys[:size], sample.values[:size]),
        )
        rest = {
            f"forest.{name}": array.astype(kind)
            for (name, kind), array in zip(_KINDS.items(), arrays, strict=True)
        }
        return save_listed(self, _LISTING, self.LISTING) | rest

    @classmethod
    def load(cls, saved: Arrays) -> Self:
        """A new forest, if none was saved."""
        self = cls()
        if not any(name.startswith("forest.") for name in saved):
            return self
        load_listed(self, saved, _RANGES, _LISTING, self.LISTING)
        arrays = [stored(saved, f"forest.{name}", kind) for name, kind in _KINDS.items()]
        self._check(*arrays)
        keys, counts, edges, widths, cells, targets, tags, classes, starts, sampled_keys, values = arrays
        state = self.forest
        rows, table = latest(state, len(widths)), np.zeros((len(widths), WIDTH), np.uint16)
        table[np.arange(WIDTH) < widths[:, None]] = cells
        state.kept.cells[rows], state.kept.widths[rows], state.kept.targets[rows] = table, widths, targets
        state.kept.rounds[rows], state.kept.classes[rows] = tags, classes
        for array, part in zip(state.sample, (starts, sampled_keys, values), strict=True):
            array[: len(part)] = part
        self._rebin(new_bins(keys, np.split(edges, counts.cumsum(dtype=int))[:-1]), 0)
        return self

    def _check(self, *arrays: Floats) -> None:
        keys, counts, edges, widths, cells, targets, tags, classes, starts, sampled_keys, values = arrays
        status, splits = self.forest.status, self.forest.trees.splits
        facts = {
            "bins": len(keys) == len(counts) == len(set(keys.tolist())) <= MAX_NAMES
            and ((counts >= 1) & (counts <= MAX_BINS)).all()
            and counts.sum(dtype=int) == len(edges)
            and np.isfinite(edges).all(),
            "trees": splits["name"].max() <= len(keys)
            and (splits["low"].astype(int) + splits["span"]).max() <= len(edges) + 1
            and self._has_sound_trees(),
            "kept": len(widths)
            == len(targets)
            == len(tags)
            == len(classes)
            == status.kept
            < min(ROWS, status.taken + 1)
            and widths.max(initial=0) <= WIDTH
            and widths.sum(dtype=int) == len(cells)
            and cells.max(initial=0) <= len(edges)
            and ((classes >= 1) & (classes <= MAX_CLASSES)).all()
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

    def _has_sound_trees(self) -> bool:
        return True


class BoostedForest(Forest):
    """Its one score is in log-odds."""

    ROUNDS = boosted_rounds
    TREES = boosted_trees
    LISTING: ClassVar[Listing] = {"forest.trees": {"f8": "values"}}


class VotingForest(Forest):
    """Its scores are each class's share of the votes."""

    ROUNDS = voting_rounds
    TREES = voting_trees
    LISTING: ClassVar[Listing] = {
        "forest.trees.splits": {"u2": "child"},
        "forest.trees.leaves": {"i2": "classes", "f4": "weights total"},
    }

    def _has_sound_trees(self) -> bool:
        children, leaves = self.forest.trees.splits["child"], self.forest.trees.leaves
        descend = (children == 0) | (
            (children > np.arange(voting_trees.NODES)) & (children < voting_trees.NODES - 1)
        )
        return bool(descend.all() and (leaves["weights"] <= 1.01 * leaves["total"][..., None]).all())
