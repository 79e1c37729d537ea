"""The online learner's map into the unit ball, fitted to a training set and then held still."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mistakebound.encoding.examples import UNLABELLED, Rows
from mistakebound.features import embedding, vocabulary
from mistakebound.numerics.arrays import Floats, Ints, copied
from mistakebound.numerics.compiler import entry_point
from mistakebound.numerics.vectors import Buffer, new_buffer
from mistakebound.support.points import Points, new_points

# No feature uses this coordinate. It holds the length of those that training never saw, which an RBF feels.
_UNSEEN = 1


class _Scaling(NamedTuple):
    features: embedding.Features
    names: vocabulary.Index


class _Vectors(NamedTuple):
    values: Floats
    coordinates: Ints
    starts: Ints


class UnitBall:
    def __init__(self, training: Rows, standard: bool) -> None:
        slots = min(1 << len(np.unique(training.keys)).bit_length(), vocabulary.MAX_SLOTS)
        known = embedding.new_features(slots)
        self._scaling, self._standard = _Scaling(known, vocabulary.new_index(known.vocabulary)), standard
        # The running moments follow drift, and would take a file that is sorted by class for drift.
        order = np.random.default_rng(0).permutation(len(training.labels))
        _embed(self._scaling, standard, training, order, learn=True)

    def vectors(self, rows: Rows) -> csr_array:
        """One vector a row. It depends on no other row, and nothing here changes."""
        return _embed(copied(self._scaling), self._standard, rows, np.arange(len(rows.labels)), learn=False)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": 1, "standard": self._standard, "arrays": _arrays(self._scaling.features)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "version" not in state:
            state = {"standard": state["_standard"], "arrays": _arrays(state["_scaling"].features)}
        known = embedding.new_features(len(state["arrays"]["slots"]))
        for name, array in _arrays(known).items():
            for field in state["arrays"][name].dtype.names:
                array[field] = state["arrays"][name][field]
        self._scaling, self._standard = (
            _Scaling(known, vocabulary.new_index(known.vocabulary)),
            state["standard"],
        )


def _arrays(known: Any) -> dict[str, Any]:
    """Arrays whose types name their fields, so that a pickle needs no class of ours to say what they are."""
    totals, (counts, slots) = known.totals, known.vocabulary
    return {"totals": totals[...], "counts": counts[...], "slots": slots, "moments": known.moments}


def _embed(scaling: _Scaling, standard: bool, rows: Rows, order: Ints, learn: bool) -> csr_array:
    labels = np.full(len(order), 1 if learn else UNLABELLED, np.int32)
    rows = Rows(rows.starts.astype(np.int64), rows.keys.astype(np.uint64), rows.values, labels, rows.weights)
    room, width = 2 * (len(rows.keys) + len(order)), len(scaling.features.moments)
    out = _Vectors(np.empty(room), np.empty(room, np.int32), np.zeros(len(order) + 1, np.int64))
    _embed_all(
        scaling,
        new_points(0, 2 * width, 0, 0),
        standard,
        rows,
        order,
        np.empty(len(rows.keys), np.int32),
        new_buffer(width),
        out,
    )
    used = slice(out.starts[-1])
    return csr_array((out.values[used], out.coordinates[used], out.starts), shape=(len(order), 2 * width))


@entry_point
def _embed_all(
    scaling: _Scaling,
    no_points: Points,
    standard: bool,
    rows: Rows,
    order: Ints,
    slots: Ints,
    x: Buffer,
    out: _Vectors,
) -> None:
    end = 0
    for n in range(len(order)):
        embedding.find_slots(scaling.features, scaling.names, no_points, rows, order[n], slots)
        length, unseen = embedding.embed(scaling.features, standard, False, rows, order[n], slots, x)
        for k in range(length):
            out.coordinates[end], out.values[end] = x.coordinates[k], x.values[k]
            unseen -= x.values[k] ** 2
            end += 1
        if unseen > 1e-12:
            out.coordinates[end], out.values[end] = _UNSEEN, math.sqrt(unseen)
            end += 1
        out.starts[n + 1] = end
