"""A label as a number: ±1 with two classes, from 1 up with more, and UNLABELLED if it is missing."""

from collections.abc import Callable
from typing import Any

from mistakebound.encoding import values
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.rejection import Reason, Rejection, quoted

MAX_CLASS_LENGTH = 200
MOST_SEEN = 12
MINUS_ONE = -2  # The negative label where it is written as −1, which a stream cannot mix with 0.
_LABELS: dict[float | str, int] = {
    **dict.fromkeys((1.0, "yes", "y", "t"), 1),
    **dict.fromkeys((0.0, "no", "n", "f"), -1),
    -1.0: MINUS_ONE,
}
_NO_CLASS = ("\\n", "#n/a", "null")  # NA and None may well be classes.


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
        return max(self.spelled(value), -1)

    def spelled(self, value: object) -> int:
        """The same, but it may be MINUS_ONE."""
        compared = float(value) if type(value) is bool else self.compared(value)
        # Python writes a gap so. In lower case it is often the negative label.
        if compared is None or (compared == "none" != self._positive and str(value).strip() == "None"):
            return UNLABELLED
        if self._positive is not None:
            label = 1 if compared == self._positive else -1
        elif not (label := _LABELS.get(compared, 0)):
            raise Rejection(
                Reason.BAD_LABEL,
                f"the label {quoted(value)} in field {quoted(self._name)} is not "
                "1, true, t, yes, 0, -1, false, f or no",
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
    """A model's classes, numbered from 1 as it first meets them, and named as they were then spelled."""

    def __init__(self, most: int, names: list[str] | None = None) -> None:
        self.most, self.names = most, names or []
        self.numbers = {name: number for number, name in enumerate(self.names, 1)}

    def find(self, name: str) -> int:
        """In any letter case, or 0."""
        folded = name.casefold()
        alike = (number for known, number in self.numbers.items() if known.casefold() == folded)
        return self.numbers.get(name) or next(alike, 0)

    def number(self, name: str) -> int:
        if not self.find(name):
            if len(self.names) >= self.most:
                cause = f"the label {quoted(name)} would be one class more than the limit of {self.most}"
                raise Rejection(Reason.BAD_LABEL, cause, "; if it is a class, raise {max_classes}")
            self.names.append(name)
            self.numbers[name] = len(self.names)
        return self.find(name)


class ManyLabels:
    """Its numbers are only those of one piece of the input: a model gives each class its own."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._numbers: dict[str, int] = {}
        self.seen: dict[float | str, object] = {}  # There is nothing to doubt in these labels.

    def read(self, value: object) -> int:
        if (name := self.compared(value)) is None:
            return UNLABELLED
        if len(name) > MAX_CLASS_LENGTH:
            label = f"the label {quoted(name)} in field {quoted(self._name)}"
            raise Rejection(Reason.BAD_LABEL, f"{label} is over {MAX_CLASS_LENGTH} characters long")
        return self._numbers.setdefault(name, len(self._numbers) + 1)

    spelled = read

    def take_names(self) -> list[str]:
        """Those read since the last call, in the order of their numbers."""
        names, self._numbers = list(self._numbers), {}
        return names

    def compared(self, value: object) -> str | None:
        name = _as_label(values.category, self._name, value)
        return None if name is None or name.casefold() in _NO_CLASS else name


def _as_label(read: Callable[[str, object], Any], name: str, value: object) -> Any:
    try:
        return read(name, value)
    except Rejection as rejection:
        raise Rejection(Reason.BAD_LABEL, f"the label in {rejection.cause}", rejection.mend) from None
