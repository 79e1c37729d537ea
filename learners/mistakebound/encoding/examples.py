"""A batch of examples as arrays: what the encoder makes and the compiled loop reads."""

from array import array
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.numerics.compiler import entry_point

UNLABELLED = 0
MISSING = -1  # In a table of name numbers.


class Rows(NamedTuple):
    """Example i has the features from starts[i] to starts[i + 1], in the order of their names."""

    starts: Ints
    keys: Ints
    values: Floats  # NaN for a category or a word, which has no number.
    labels: Ints  # ±1, or UNLABELLED to be scored and not learned.


class Examples:
    def __init__(self, rows: Rows, name_numbers: Ints, names: list[str]) -> None:
        """`name_numbers` has each feature's place in `names`."""
        self.rows, self.labels, self.name_numbers, self.names = rows, rows.labels, name_numbers, names

    def __len__(self) -> int:
        return len(self.labels)

    def widths(self) -> Ints:
        return np.diff(self.rows.starts)

    def with_labels(self, labels: ArrayLike) -> Self:
        return type(self)(self.rows._replace(labels=np.array(labels, np.int8)), self.name_numbers, self.names)

    def select(self, indices: ArrayLike) -> Self:
        chosen, old = np.asarray(indices, np.int64), self.rows
        widths = self.widths()[chosen]
        starts = np.concatenate([[0], widths.cumsum()])
        at = np.repeat(old.starts[chosen] - starts[:-1], widths) + np.arange(starts[-1])
        rows = Rows(starts, old.keys[at], old.values[at], old.labels[chosen])
        return type(self)(rows, self.name_numbers[at], self.names)

    def join(self, *others: "Examples") -> Self:
        parts: list[Examples] = [self, *others]
        numbers = []
        names: list[str] = []
        for part in parts:
            numbers.append(part.name_numbers + len(names))
            names += part.names
        starts = np.concatenate([[0], *(part.widths() for part in parts)]).cumsum()
        keys, values, labels = map(np.concatenate, zip(*(part.rows[1:] for part in parts), strict=True))
        return type(self)(Rows(starts, keys, values, labels), np.concatenate(numbers), names)

    def sample(self, most_features: int) -> Iterator[dict[str, float]]:
        """Each example's first features by name, with infinity for a category or a word."""
        for start, end in zip(self.rows.starts, self.rows.starts[1:], strict=False):
            span = slice(start, min(end, start + most_features))
            names = map(self.names.__getitem__, self.name_numbers[span].tolist())
            yield dict(zip(names, np.fmin(self.rows.values[span], np.inf).tolist(), strict=True))


class Builder:
    """Gathers examples, one or a table at a time."""

    def __init__(self) -> None:
        self._values, self._name_numbers = array("d"), array("i")
        self._starts, self._labels = array("q", [0]), array("b")
        self._names: list[str] = []
        self.size = 0  # About the bytes that they take, in units of one feature.

    def __len__(self) -> int:
        return len(self._labels)

    def add(self, features: dict[str, float], label: int) -> None:
        self._values.fromlist(list(features.values()))
        self._name_numbers.fromlist(list(range(len(self._names), len(self._names) + len(features))))
        self._names += features
        self._starts.append(len(self._values))
        self._labels.append(label)
        self.size += 4 * len(features) + len("".join(features)) // 4

    def add_table(self, names: list[str], numbers: Ints, values: Floats, labels: Ints) -> None:
        """`numbers` and `values` have a row a field and a column an example."""
        present = (numbers != MISSING).T
        self._starts.frombytes((len(self._values) + present.sum(axis=1).cumsum()).tobytes())
        kept = ... if present.all() else present
        self._values.frombytes(values.T[kept].tobytes())
        self._name_numbers.frombytes((numbers.T[kept] + len(self._names)).tobytes())
        self._labels.frombytes(labels.astype(np.int8).tobytes())
        self._names += names
        self.size += numbers.size + sum(map(len, names)) // 4

    def examples(self) -> Examples:
        """Nothing may be added afterwards."""
        numbers = np.frombuffer(self._name_numbers, np.int32)
        starts, labels = np.frombuffer(self._starts, np.int64), np.frombuffer(self._labels, np.int8)
        rows = Rows(starts, keys_of(self._names)[numbers], np.frombuffer(self._values), labels)
        return Examples(rows, numbers, self._names)


def keys_of(names: list[str]) -> Ints:
    """Each name's key. Snapshots hold keys, so this function must never change."""
    characters = np.frombuffer("".join(names).encode("utf-32-le", "surrogatepass"), np.uint32)
    keys = np.empty(len(names), np.uint64)
    _hash(characters, np.fromiter(map(len, names), np.int64, len(names)), keys)
    return keys


@entry_point
def _hash(characters: Ints, lengths: Ints, keys: Ints) -> None:
    start = 0
    for i in range(len(keys)):
        key = np.uint64(lengths[i])
        for at in range(start, start + lengths[i]):
            key = (key ^ np.uint64(characters[at])) * np.uint64(0x9E3779B97F4A7C15)
            key = (key ^ (key >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
            key ^= key >> np.uint64(32)
        keys[i] = key
        start += lengths[i]
