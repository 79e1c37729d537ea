"""Records into a batch of examples. A record is checked whole before any of it is kept."""

import math
from array import array
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from mistakebound.encoding import columns, values
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.examples import Examples, Rows
from mistakebound.features.vocabulary import keys_of
from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.rejection import Reason, Rejection

BALL_TOLERANCE = 1e-9  # Rounding puts many unit vectors just outside the ball.
_NO_NUMBER = math.nan
_MISSING = -1


class Encoder:
    """Add records, then `take` them. A role that is given to a field holds for those nested in it too.

    Features are kept in the order of their fields' names, so sums round alike however a record was written.
    """

    def __init__(
        self,
        ignore: Iterable[str] = (),
        categorical: Iterable[str] = (),
        text: Iterable[str] = (),
        scale: str = "standard",
    ) -> None:
        self._ignore = tuple(ignore)
        roles = (("categorical", categorical), ("text", text), ("ignore", self._ignore))
        self._roles = {name: role for role, names in roles for name in names}
        self._check_ball = scale == "none"
        self._clear()

    def _clear(self) -> None:
        self._values, self._name_numbers = array("d"), array("i")
        self._starts, self._labels = array("q", [0]), array("b")
        self._names: list[str] = []

    def __len__(self) -> int:
        return len(self._labels)

    def take(self) -> Examples:
        """The examples added since the last call."""
        numbers = np.frombuffer(self._name_numbers, np.int32)
        starts, labels = np.frombuffer(self._starts, np.int64), np.frombuffer(self._labels, np.int8)
        rows = Rows(starts, keys_of(self._names)[numbers], np.frombuffer(self._values), labels)
        examples = Examples(rows, numbers, self._names)
        self._clear()
        return examples

    def add(self, record: dict[str, Any], label: int) -> int:
        """Add an example and return its number, or raise Rejection. Ignored fields leave the record."""
        features = self._features(record)
        if self._check_ball:
            _check_ball(math.hypot(*(1.0 if value is _NO_NUMBER else value for value in features.values())))
        self._values.fromlist(list(features.values()))
        self._name_numbers.fromlist(list(range(len(self._names), len(self._names) + len(features))))
        self._names += features
        self._starts.append(len(self._values))
        self._labels.append(label)
        return len(self._labels) - 1

    def has_features(self, record: dict[str, Any]) -> bool:
        return bool(record) and bool(self._features(record))

    def _features(self, record: dict[str, Any]) -> dict[str, float]:
        for name in self._ignore:
            record.pop(name, None)
        fields, features, allowance = values.flatten(record), {}, values.NameAllowance()
        for name in sorted(fields):
            value, role = fields[name], self._role(name) if self._roles else None
            if (
                role is None and type(value) is float and value - value == 0.0
            ):  # The commonest: a finite float.
                features[name] = value
            elif role == "text":
                words = values.words(name, value)
                allowance.spend(name, len(words))
                features |= dict.fromkeys(map(f"{name}:".__add__, words), _NO_NUMBER)
            elif role != "ignore" and (feature := _feature(name, role, value)):
                features[feature[0]] = feature[1]
        values.check_field_count(len(features))
        return features

    def add_columns(self, fields: Columns, labels: Ints) -> int:
        """Add many examples and return the first's number, or raise Irregular and add none."""
        fields = columns.flatten({name: cells for name, cells in fields.items() if name not in self._ignore})
        names: list[str] = []
        numbers = np.empty((len(fields), len(labels)), np.int32)
        table = np.zeros((len(fields), len(labels)))
        for row, name in enumerate(sorted(fields)):
            numbers[row], table[row] = self._column(name, fields[name], names)
        if np.isinf(table).any() or (self._check_ball and not _well_inside_ball(table, numbers)):
            raise Irregular
        present = (numbers != _MISSING).T
        self._starts.frombytes((len(self._values) + present.sum(axis=1).cumsum()).tobytes())
        kept = ... if present.all() else present
        self._values.frombytes(table.T[kept].tobytes())
        self._name_numbers.frombytes((numbers.T[kept] + len(self._names)).tobytes())
        self._labels.frombytes(labels.astype(np.int8).tobytes())
        self._names += names
        return len(self._labels) - len(labels)

    def _column(self, name: str, cells: Sequence[Any], names: list[str]) -> tuple[Any, Any]:
        """Each cell's place in `names`, which this extends, and its value."""
        role = self._role(name)
        if role == "ignore" and not columns.is_nested(cells):
            return _MISSING, 0.0
        if role in ("text", "ignore") or "=" in name:  # With "=", a name might be that of a category.
            raise Irregular
        if role is None and (column := columns.as_numbers(cells)) is not None:
            names.append(name)
            return np.where(np.isnan(column), _MISSING, len(names) - 1), column
        if role == "categorical" and bool in (kinds := set(map(type, cells))) and kinds & {int, float}:
            raise Irregular  # To a set, true is 1.
        features, places = columns.read_distinct(cells, partial(_feature, name, role))
        numbers = np.array([len(names) + k if feature else _MISSING for k, feature in enumerate(features)])
        names += [feature[0] if feature else "" for feature in features]
        return numbers[places], np.array([feature[1] if feature else 0.0 for feature in features])[places]

    def _role(self, name: str) -> str | None:
        if name in self._roles or "." not in name:
            return self._roles.get(name)
        outer = [known for known in self._roles if name.startswith(known + ".")]
        return self._roles[max(outer, key=len)] if outer else None


def _feature(name: str, role: str | None, value: object) -> tuple[str, float] | None:
    """A number under its field's name, or a category under one of its own. None if the value is missing."""
    meant = values.meaning(name, value) if role is None else values.category(name, value)
    if isinstance(meant, str):
        return f"{name}={meant}", _NO_NUMBER
    return None if meant is None else (name, meant)


def _check_ball(norm: float) -> None:
    if norm * norm > 1 + BALL_TOLERANCE:
        message = f"the record's norm is {norm:.10g}, but --scale none needs the unit ball: at most 1"
        raise Rejection(Reason.OUTSIDE_BALL, message)


def _well_inside_ball(table: Floats, numbers: Ints) -> bool:
    """So far inside the tolerance that no rounding could make `_check_ball` disagree."""
    lengths = np.where(numbers == _MISSING, 0.0, np.nan_to_num(table, nan=1.0).clip(-2, 2))
    return bool(((lengths**2).sum(axis=0) <= 1 + BALL_TOLERANCE / 2).all())
