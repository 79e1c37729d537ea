"""Examples that wait for the next question, since a call into compiled code costs more than a round does."""

import math
import struct
from collections.abc import Mapping
from operator import is_
from typing import Any

import numpy as np

from mistakebound.classifier import plain
from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples, keys_of
from mistakebound.encoding.rows import PLAIN
from mistakebound.encoding.times import LEAST_EPOCH

_MOST_REWRITTEN = 2  # One to learn, and one to predict.
_TEXT, _NUMBERS = {str}, {float, int}


class Pending:
    def __init__(self, encoder: Encoder, sparse: set[int]) -> None:
        """`sparse` has the keys of the fields whose zeros count as missing."""
        self._encoder, self._sparse = encoder, sparse
        self.rows: list[tuple[dict[str, float], int, float]] = []  # Features, label and weight.
        self.record: dict[str, Any] = {}  # The last that was read.
        self._last_fields: list[Any] = []
        self._last_values: list[Any] | None = None
        self._last_features: dict[str, float] = {}
        # Fields that were all numbers, and were their own features. With other numbers they will be again.
        self._as_they_are: list[str] = []
        self._in_order: dict[str, float] = {}
        self._last_names: list[list[str]] | None = None
        self._last_examples = Builder().examples()

    def features(self, x: Mapping[Any, Any]) -> dict[str, float]:
        """A record that is predicted and then learned is read once."""
        if type(x) is not dict or self._sparse:
            self._last_values = None
            return self._read(plain.record(x))
        names, values, last = list(x), list(x.values()), self._last_values
        same_names = len(names) == len(self._last_fields) and all(map(is_, names, self._last_fields))
        if same_names and last is not None and all(map(is_, values, last)):
            return self._last_features
        kinds, self._last_values = set(map(type, values)), None
        if self._as_they_are and names == self._as_they_are and _are_ordinary_numbers(values, kinds):
            self.record = x.copy()
            self._last_features = self._in_order | self.record
        elif kinds <= PLAIN and _TEXT.issuperset(map(type, names)):
            self._last_features = self._read(x.copy())
            if (
                self._encoder.takes_any_numbers
                and self._last_features == x
                and _are_ordinary_numbers(values, kinds)
            ):
                self._as_they_are, self._in_order = names, self._last_features
        else:
            self._last_features = self._read(plain.record(x))
            if not (kinds <= PLAIN and PLAIN.issuperset(map(type, names))):  # Others can be changed.
                return self._last_features
        self._last_fields, self._last_values = names, values
        return self._last_features

    def _read(self, named: dict[str, Any]) -> dict[str, float]:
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
            struct.pack_into(f"{len(numbers)}d", values.data, 0, *numbers)
            if not all(numbers):
                np.add(values, 0.0, out=values)  # −0 is 0, as in the builder.
            return self._last_examples
        builder = Builder()
        for row in rows:
            builder.add(*row)
        examples = builder.examples()
        if names:
            self._last_names, self._last_examples = names, examples
        return examples


def _are_ordinary_numbers(values: list[Any], kinds: set[type]) -> bool:
    """True only if none is missing, or could be a time."""
    try:
        return kinds <= _NUMBERS and math.hypot(*values) < LEAST_EPOCH
    except OverflowError:
        return False
