"""Records into a batch of examples. A record is checked whole before any of it is kept."""

import math
import struct
from array import array
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from mistakebound import values
from mistakebound.examples import Examples, Rows
from mistakebound.rejection import Reason, Rejection
from mistakebound.vocabulary import keys_of

BALL_TOLERANCE = 1e-9  # Rounding puts many unit vectors just outside the ball.
_NO_NUMBER = math.nan


class _Layout(NamedTuple):
    """The fields of a run of records that are all numbers."""

    width: int
    pick: Callable[[dict[str, Any]], tuple[Any, ...]]
    pack: Callable[..., bytes]
    names: list[str]


class Encoder:
    """Call `add` for each record, then `take`. A role given to a field holds for those nested in it too."""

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
        self._layout: _Layout | None = None
        self._last_names: list[str] = []
        self._clear()

    def _clear(self) -> None:
        self._values = bytearray()
        self._name_numbers = bytearray()
        self._ends = [0]
        self._labels: list[int] = []
        self._names: list[str] = []
        self._layout_numbers = b""

    def __len__(self) -> int:
        return len(self._labels)

    def add(self, record: dict[str, Any], label: int) -> int:
        """Add an example and return its number, or raise Rejection. Ignored fields may leave the record."""
        for name in self._ignore:
            record.pop(name, None)
        if not self._add_numbers(record):
            fields = values.flatten(record)
            if fields is record or not self._add_numbers(fields):
                self._add_features(self._features(fields))
        self._ends.append(len(self._values))
        self._labels.append(label)
        return len(self._labels) - 1

    def has_features(self, record: dict[str, Any]) -> bool:
        return bool(record) and bool(self._features(values.flatten(record)))

    def take(self) -> Examples:
        """The examples added since the last call."""
        numbers = np.frombuffer(self._name_numbers, np.int32)
        starts, labels = np.array(self._ends) >> 3, np.array(self._labels, np.int8)
        examples = Examples(
            Rows(starts, keys_of(self._names)[numbers], np.frombuffer(self._values), labels),
            numbers,
            self._names,
        )
        self._clear()
        return examples

    def _add_numbers(self, record: dict[str, Any]) -> bool:
        """The fast path: finite numbers under the same names as before, with no Python step for each."""
        layout = self._layout
        if layout is None or len(record) != layout.width:
            return False
        try:
            numbers = layout.pick(record)
            if type(numbers[0]) is str:  # A CSV row. This reads a subset of what `values.meaning` does.
                numbers = msgspec.convert(numbers, tuple[float, ...], strict=False)
            packed = layout.pack(*numbers)
            norm = math.hypot(*numbers)
        except (KeyError, TypeError, ValueError, OverflowError, struct.error, msgspec.ValidationError):
            return False
        if not norm < math.inf:
            return False
        if self._check_ball:
            _check_ball(norm)
        if not self._layout_numbers:
            self._layout_numbers = self._number(layout.names)
        self._values += packed
        self._name_numbers += self._layout_numbers
        return True

    def _features(self, fields: dict[str, Any]) -> dict[str, float]:
        features: dict[str, float] = {}
        for name in sorted(fields):  # One order, so that sums round alike however the record was written.
            value, role = fields[name], self._role(name) if self._roles else None
            if role is None:
                meant = values.meaning(name, value)
                if isinstance(meant, float):
                    features[name] = meant
                elif meant is not None:
                    features[f"{name}={meant}"] = _NO_NUMBER
            elif role == "text":
                features.update(
                    dict.fromkeys([f"{name}:{word}" for word in values.words(name, value)], _NO_NUMBER)
                )
            elif role == "categorical" and (category := values.category(name, value)) is not None:
                features[f"{name}={category}"] = _NO_NUMBER
        values.check_field_count(len(features))
        return features

    def _add_features(self, features: dict[str, float]) -> None:
        if self._check_ball:
            _check_ball(math.hypot(*(1.0 if value is _NO_NUMBER else value for value in features.values())))
        names = list(features)
        self._values += array("d", features.values())
        self._name_numbers += self._number(names)
        if names == self._last_names and len(names) > 1 and _NO_NUMBER not in features.values():
            pack = struct.Struct(f"{len(names)}d").pack
            self._layout, self._layout_numbers = _Layout(len(names), itemgetter(*names), pack, names), b""
        self._last_names = names

    def _number(self, names: list[str]) -> bytes:
        """Put names in the batch's list, and return their places."""
        start = len(self._names)
        self._names += names
        return array("i", range(start, len(self._names))).tobytes()

    def _role(self, name: str) -> str | None:
        if name in self._roles or "." not in name:
            return self._roles.get(name)
        outer = [known for known in self._roles if name.startswith(known + ".")]
        return self._roles[max(outer, key=len)] if outer else None


def _check_ball(norm: float) -> None:
    if norm * norm > 1 + BALL_TOLERANCE:
        message = f"the record's norm is {norm:.10g}, but --scale none needs the unit ball: at most 1"
        raise Rejection(Reason.OUTSIDE_BALL, message)
