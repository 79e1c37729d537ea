"""A label as a number: ±1 with two classes, from 1 up with more, and UNLABELLED if it is missing."""

import sys
from collections.abc import Callable
from typing import Any

from mistakebound.encoding import values
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.rejection import Reason, Rejection, quoted

MAX_CLASS_LENGTH = 200
MOST_SEEN = 12
_LABELS: dict[float | str, int] = {1.0: 1, "yes": 1, 0.0: -1, -1.0: -1, "no": -1}


class TwoLabels:
    def __init__(self, name: str, positive: object) -> None:
        self._name = name
        self._positive = self.compared(positive)
        self.seen: dict[
            float | str, object
        ] = {}  # The first few distinct labels, as they were first written.
        if self._positive is None and positive is not None:
            raise ValueError(f"the positive label cannot be {quoted(positive)}, which means a missing value")

    def read(self, value: object) -> int:
        compared = float(value) if type(value) is bool else self.compared(value)
        if compared is None:
            return UNLABELLED
        if self._positive is not None:
            label = 1 if compared == self._positive else -1
        elif not (label := _LABELS.get(compared, 0)):
            raise Rejection(
                Reason.BAD_LABEL,
                f"the label {quoted(value)} in field {quoted(self._name)} is not "
                "1, true, yes, 0, -1, false or no",
                "; name the positive label with {positive}, or learn each label as a class with {multiclass}",
            )
        if len(self.seen) < MOST_SEEN:
            self.seen.setdefault(compared, value if isinstance(compared, str) else compared)
        return label

    def take_names(self) -> list[str]:
        return []

    def compared(self, value: object) -> float | str | None:
        meant = _as_label(values.meaning, self._name, value)
        return meant.casefold() if isinstance(meant, str) else meant


class ClassNames:
    """A model's classes, numbered from 1 as it first meets them."""

    def __init__(self, most: int, names: list[str] | None = None) -> None:
        self.most, self.names = most, names or []
        self.numbers = {name: number for number, name in enumerate(self.names, 1)}

    def number(self, name: str) -> int:
        if name not in self.numbers:
            if len(self.names) >= self.most:
                cause = f"the label {quoted(name)} would be one class more than the limit of {self.most}"
                raise Rejection(Reason.BAD_LABEL, cause, "; if it is a class, raise {max_classes}")
            self.names.append(name)
            self.numbers[name] = len(self.names)
        return self.numbers[name]


class ManyLabels:
    """Its numbers are only those of one piece of the input: a model gives each class its own."""

    def __init__(self, name: str) -> None:
        self._name, self.names = name, ClassNames(sys.maxsize)
        self.seen: dict[float | str, object] = {}  # There is nothing to doubt in these labels.

    def read(self, value: object) -> int:
        if (name := self.compared(value)) is None:
            return UNLABELLED
        if len(name) > MAX_CLASS_LENGTH:
            label = f"the label {quoted(name)} in field {quoted(self._name)}"
            raise Rejection(Reason.BAD_LABEL, f"{label} is over {MAX_CLASS_LENGTH} characters long")
        return self.names.number(name)

    def take_names(self) -> list[str]:
        """Those read since the last call, in the order of their numbers."""
        names, self.names = self.names.names, ClassNames(sys.maxsize)
        return names

    def compared(self, value: object) -> str | None:
        return _as_label(values.category, self._name, value)


def _as_label(read: Callable[[str, object], Any], name: str, value: object) -> Any:
    try:
        return read(name, value)
    except Rejection as rejection:
        raise Rejection(Reason.BAD_LABEL, f"the label in {rejection.cause}", rejection.mend) from None
