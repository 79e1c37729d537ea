"""The online learner's map into the unit ball, fitted to a training set and then held still."""

import math

import numpy as np
from scipy.sparse import csr_array

from mistakebound import features, vocabulary
from mistakebound.arrays import Ints, copied
from mistakebound.compiler import entry_point
from mistakebound.examples import UNLABELLED, Rows

# No feature uses this coordinate. It holds the length of those that training never saw, which an RBF feels.
_UNSEEN = 1


class UnitBall:
    def __init__(self, training: Rows, standard: bool) -> None:
        self._standard = standard
        slots = min(1 << len(np.unique(training.keys)).bit_length(), vocabulary.MAX_SLOTS)
        self._features = features.new_features(slots)
        self._index = vocabulary.new_index(self._features.vocabulary)
        # The running moments follow drift, and would take a file that is sorted by class for drift.
        order = np.random.default_rng(0).permutation(len(training.labels))
        self._embed(
            self._features, self._index, training._replace(labels=np.ones(len(order), np.int8)), order
        )

    def vectors(self, rows: Rows) -> csr_array:
        """One vector a row. It depends on no other row, and nothing here changes."""
        count = len(rows.labels)
        unlabelled = rows._replace(labels=np.full(count, UNLABELLED, np.int8))
        # Compiled code refuses read-only arrays, which is how joblib may load a model.
        return self._embed(copied(self._features), copied(self._index), unlabelled, np.arange(count))

    def _embed(self, known: features.Features, index: vocabulary.Index, rows: Rows, order: Ints) -> csr_array:
        rows = Rows(rows.starts.astype(np.int64), rows.keys.astype(np.uint64), rows.values, rows.labels)
        room = 2 * (len(rows.keys) + len(order))
        out = features.Buffer(np.empty(room, np.int32), np.empty(room))
        starts, slots = np.zeros(len(order) + 1, np.int64), np.empty(len(rows.keys), np.int32)
        _embed_all(known, index, self._standard, rows, order, slots, out, starts)
        return csr_array(
            (out.values[: starts[-1]], out.coordinates[: starts[-1]], starts),
            shape=(len(order), 2 * len(known.moments)),
        )


@entry_point
def _embed_all(
    known: features.Features,
    index: vocabulary.Index,
    standard: bool,
    rows: Rows,
    order: Ints,
    slots: Ints,
    out: features.Buffer,
    starts: Ints,
) -> None:
    for n in range(len(order)):
        vector = features.Buffer(out.coordinates[starts[n] :], out.values[starts[n] :])
        features.find_slots(known, index, rows, order[n], slots)
        length, unseen = features.embed(known, standard, rows, order[n], slots, vector)
        for k in range(length):
            unseen -= vector.values[k] ** 2
        if unseen > 1e-12:
            vector.coordinates[length], vector.values[length] = _UNSEEN, math.sqrt(unseen)
            length += 1
        starts[n + 1] = starts[n] + length
