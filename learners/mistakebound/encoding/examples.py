"""A batch of examples as arrays: what the encoder makes and the compiled loop reads."""

import re
from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.numerics.compiler import compiled, entry_point

UNLABELLED = 0
MISSING = -1  # In a table of name numbers.
FORGOTTEN = "\0"  # Each name of an example that was saved, since only its keys are.
# The low bits of an owner say what kind of name it is. The rest is the key of the field that gave it.
NUMBER, CATEGORY, WORD, WEEKDAY = range(4)
KIND_BITS = np.uint64(3)
_REMEMBERED_SIZE = 2048
_NAME_LENGTH = 100
_PART = re.compile(r"#(month|date|age|hour|unit|sum|most|code)$")
# Stands for an = of the field's own, in a category's or a word's name. It is a noncharacter, hashed as =.
_OWN_EQUALS = "\ufdd0"
_EQUALS, _COLON, _ESCAPED = map(ord, f"=:{_OWN_EQUALS}")
_BEFORE_WEEKDAY, _AFTER_WEEKDAY = (np.array(list(map(ord, text))) for text in ("=on ", "day"))


class Rows(NamedTuple):
    """Example i has the features from starts[i] to starts[i + 1], in the order of their names."""

    starts: Ints
    keys: Ints
    values: Floats  # NaN for a category or a word, which has no number.
    labels: Ints  # ±1 or a class's number, or UNLABELLED to be scored and not learned.
    weights: Floats


class Examples:
    def __init__(self, rows: Rows, name_numbers: Ints, names: list[str], owners: Ints) -> None:
        """`name_numbers` has each feature's place in `names`. `owners` is by name too."""
        self.rows, self.labels = rows, rows.labels
        self.name_numbers, self.names, self.owners = name_numbers, names, owners

    def __len__(self) -> int:
        return len(self.labels)

    def widths(self) -> Ints:
        return np.diff(self.rows.starts)

    def fields(self) -> list[str]:
        """Those that gave the features, in the order of their first."""
        first = np.sort(np.unique(self.name_numbers, return_index=True)[1])
        names = map(self.names.__getitem__, self.name_numbers[first].tolist())
        named = zip(names, np.isnan(self.rows.values[first]).tolist(), strict=True)
        return list(dict.fromkeys(field_of(name) if is_marked else name for name, is_marked in named))

    def with_labels(self, labels: ArrayLike) -> Self:
        return self._with(self.rows._replace(labels=np.array(labels, np.int32)), self.name_numbers)

    def with_weights(self, weights: ArrayLike) -> Self:
        return self._with(self.rows._replace(weights=np.array(weights, float)), self.name_numbers)

    def _with(self, rows: Rows, name_numbers: Ints) -> Self:
        return type(self)(rows, name_numbers, self.names, self.owners)

    def select(self, indices: ArrayLike) -> Self:
        chosen, old = np.asarray(indices, np.int64), self.rows
        widths = self.widths()[chosen]
        starts = np.concatenate([[0], widths.cumsum()])
        at = np.repeat(old.starts[chosen] - starts[:-1], widths) + np.arange(starts[-1])
        rows = Rows(starts, old.keys[at], old.values[at], old.labels[chosen], old.weights[chosen])
        return self._with(rows, self.name_numbers[at])

    def with_names(self) -> Self:
        """Those that still have theirs."""
        if FORGOTTEN not in self.names:
            return self
        forgotten = np.array([name == FORGOTTEN for name in self.names])[self.name_numbers]
        before = np.concatenate([[0], forgotten.cumsum()])[self.rows.starts]
        return self.select(np.flatnonzero(np.diff(before) == 0))

    def join(self, *others: "Examples") -> Self:
        parts: list[Examples] = [self, *others]
        numbers = []
        names: list[str] = []
        for part in parts:
            numbers.append(part.name_numbers + len(names))
            names += part.names
        starts = np.concatenate([[0], *(part.widths() for part in parts)]).cumsum()
        rows = Rows(starts, *map(np.concatenate, zip(*(part.rows[1:] for part in parts), strict=True)))
        return type(self)(
            rows, np.concatenate(numbers), names, np.concatenate([part.owners for part in parts])
        )

    def with_more(self, names: list[str], numbers: Ints, values: Floats) -> Self:
        """More features, after each example's own. The tables have a row an example."""
        present, (keys, owners), old = numbers != MISSING, _remembered_keys(tuple(names)), self.rows
        starts = old.starts + np.concatenate([[0], present.sum(axis=1).cumsum()])
        is_old = np.zeros(starts[-1], bool)
        is_old[np.arange(len(old.keys)) + np.repeat((starts - old.starts)[:-1], self.widths())] = True

        def merged(own: Any, more: Any) -> Any:
            both = np.empty(len(is_old), own.dtype)
            both[is_old], both[~is_old] = own, more
            return both

        numbers = numbers[present]
        rows = old._replace(
            starts=starts, keys=merged(old.keys, keys[numbers]), values=merged(old.values, values[present])
        )
        name_numbers = merged(self.name_numbers, numbers + len(self.names))
        return type(self)(rows, name_numbers, self.names + names, np.concatenate([self.owners, owners]))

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
        self._starts, self._labels, self._weights = array("q", [0]), array("i"), array("d")
        self._names: list[str] = []
        self._last_names: list[str] = []
        self._last_numbers, self._last_size = array("i"), 0
        self.size = 0  # About the bytes that they take, in units of one feature.

    def __len__(self) -> int:
        return len(self._labels)

    def add(self, features: dict[str, float], label: int, weight: float = 1.0) -> None:
        self._values.fromlist(list(features.values()))
        names = list(features)
        if names != self._last_names:  # Records often have the names of the one before.
            self._last_names, self._last_numbers = (
                names,
                array("i", range(len(self._names), len(self._names) + len(names))),
            )
            self._last_size = 4 * len(names) + len("".join(names)) // 4
            self._names += names
        self._name_numbers += self._last_numbers
        self._starts.append(len(self._values))
        self._labels.append(label)
        self._weights.append(weight)
        self.size += self._last_size

    def add_table(
        self, names: list[str], numbers: Ints, values: Floats, weights: Floats, labels: Ints
    ) -> None:
        """`numbers` and `values` have a column an example."""
        present = (numbers != MISSING).T
        self._starts.frombytes((len(self._values) + present.sum(axis=1).cumsum()).tobytes())
        kept = ... if present.all() else present
        self._values.frombytes(values.T[kept].tobytes())
        self._name_numbers.frombytes((numbers.T[kept] + len(self._names)).tobytes())
        self._labels.frombytes(labels.astype(np.int32).tobytes())
        self._weights.frombytes(weights.tobytes())
        self._names += names
        self.size += numbers.size + sum(map(len, names)) // 4

    def examples(self) -> Examples:
        """Nothing may be added afterwards."""
        numbers = np.frombuffer(self._name_numbers, np.int32)
        starts, labels = np.frombuffer(self._starts, np.int64), np.frombuffer(self._labels, np.int32)
        is_short = self.size <= _REMEMBERED_SIZE
        keys, owners = (_remembered_keys if is_short else keys_and_owners)(tuple(self._names))
        values = np.frombuffer(self._values)
        values += 0.0  # −0 is 0, to the last bit.
        rows = Rows(starts, keys[numbers], values, labels, np.frombuffer(self._weights))
        return Examples(rows, numbers, self._names, owners)


def field_of(name: str) -> str:
    """The field that gave a category, which is named `field=value`, or a word, `field:word`."""
    return unescaped(name.partition("=")[0] if "=" in name else name.rpartition(":")[0] or name)


def escaped(field: str) -> str:
    """As it begins the names of its categories and words, so that they show where it ends."""
    return field.replace("=", _OWN_EQUALS)


def unescaped(name: str) -> str:
    return name.replace(_OWN_EQUALS, "=")


def whole_of(field: str) -> str:
    """A value's parts, such as `joined#month`, are fields to the model, but are shown as one."""
    return _PART.sub("", field)


def shortened(name: str) -> str:
    """Short enough to keep and show, and still distinct from every other name."""
    if len(name) <= _NAME_LENGTH:
        return name
    return f"{name[: _NAME_LENGTH - 17]}…{int(keys_of([name])[0]):016x}"


def unnamed(key: int) -> str:
    """What is shown for a name that is not kept."""
    return f"#{key:016x}"


def keys_of(names: list[str]) -> Ints:
    """Each name's key. Snapshots hold keys, so this function must never change."""
    return keys_and_owners(names)[0]


def keys_and_owners(names: Sequence[str]) -> tuple[Ints, Ints]:
    characters = np.frombuffer("".join(names).encode("utf-32-le", "surrogatepass"), np.uint32)
    keys, owners = np.empty(len(names), np.uint64), np.empty(len(names), np.uint64)
    _hash_all(characters, np.fromiter(map(len, names), np.int64, len(names)), keys, owners)
    return keys, owners


_remembered_keys = lru_cache(maxsize=64)(keys_and_owners)  # For one record at a time.


@entry_point
def _hash_all(characters: Ints, lengths: Ints, keys: Ints, owners: Ints) -> None:
    start = 0
    for i in range(len(keys)):
        keys[i], field = _hash(characters, start, lengths[i]), lengths[i]
        for at in range(lengths[i]):
            if characters[start + at] == _EQUALS or (at and characters[start + at] == _COLON):
                field = at
                if characters[start + at] == _EQUALS:
                    break
        owner = keys[i] if field == lengths[i] else _hash(characters, start, field)
        owners[i] = owner & ~KIND_BITS | np.uint64(_kind(characters[start + field : start + lengths[i]]))
        start += lengths[i]


@compiled
def _kind(rest: Ints) -> int:
    """From what follows the field in a name."""
    if not len(rest) or rest[0] == _COLON:
        return WORD
    is_weekday = 10 <= len(rest) <= 13
    for k in range(4 if is_weekday else 0):
        is_weekday &= rest[k] == _BEFORE_WEEKDAY[k] and rest[-1 - k % 3] == _AFTER_WEEKDAY[-1 - k % 3]
    return WEEKDAY if is_weekday else CATEGORY


@compiled
def _hash(characters: Ints, start: int, length: int) -> np.uint64:
    key = np.uint64(length)
    for at in range(start, start + length):
        character = _EQUALS if characters[at] == _ESCAPED else np.int64(characters[at])
        key = (key ^ np.uint64(character)) * np.uint64(0x9E3779B97F4A7C15)
        key = (key ^ (key >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
        key ^= key >> np.uint64(32)
    return key
