"""Examples that wait for the next question, since a call into compiled code costs more than a round does."""

from collections.abc import Mapping
from operator import is_
from typing import Any

import numpy as np

from mistakebound.classifier import plain
from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples, keys_of
from mistakebound.encoding.rows import PLAIN

_MOST_REWRITTEN = 2  # One to learn, and one to predict.


class Pending:
    def __init__(self, encoder: Encoder, sparse: set[int]) -> None:
        """`sparse` has the keys of the fields whose zeros count as missing."""
        self._encoder, self._sparse = encoder, sparse
        self.rows: list[tuple[dict[str, float], int, float]] = []  # Features, label and weight.
        self.record: dict[str, Any] = {}  # The last that was read.
        self._last_read: list[Any] | None = None
        self._last_features: dict[str, float] = {}
        self._last_names: list[list[str]] | None = None
        self._last_examples = Builder().examples()

    def features(self, x: Mapping[Any, Any]) -> dict[str, float]:
        """A record that is predicted and then learned is read once."""
        if type(x) is not dict or self._sparse:
            self._last_read = None
            return self._read(x)
        last, items = self._last_read, [*x, *x.values()]
        if last is None or len(last) != len(items) or not all(map(is_, items, last)):
            self._last_features = self._read(x)
            self._last_read = items if PLAIN.issuperset(map(type, items)) else None  # Others can be changed.
        return self._last_features

    def _read(self, x: Mapping[Any, Any]) -> dict[str, float]:
        named = plain.record(x)
        if self._sparse:
            zeros = [name for name, value in named.items() if np.isscalar(value) and value == 0]
            for name, key in zip(zeros, keys_of(zeros).tolist(), strict=True):
                if key in self._sparse:
                    del named[name]
        features, self.record = self._encoder.features(named), named
        return features

    def take(self, question: Mapping[Any, Any] | None = None) -> Examples:
        """What waits, and then the question. The next call may write over them."""
        if question is not None:
            self.rows.append((self.features(question), UNLABELLED, 1.0))
        rows, self.rows = self.rows, []
        names = [list(row[0]) for row in rows] if len(rows) <= _MOST_REWRITTEN else None
        if names and names == self._last_names:
            _, _, values, labels, weights = self._last_examples.rows
            numbers: list[float] = []
            for i, (features, label, weight) in enumerate(rows):
                labels[i], weights[i] = label, weight
                numbers += features.values()
            values[:] = numbers
            if 0.0 in numbers:
                np.add(values, 0.0, out=values)  # −0 is 0, as in the builder.
            return self._last_examples
        builder = Builder()
        for row in rows:
            builder.add(*row)
        examples = builder.examples()
        if names:
            self._last_names, self._last_examples = names, examples
        return examples
