"""Tests for fields that should not be features: ids, timestamps, unsplit text, and copies of the label."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mistakebound.engine import Examples

CATEGORY = math.inf  # In place of a value. Unlike NaN it equals itself, and no number can be it.
Features = dict[str, float]

_MOST_FEATURES = 200  # A wider record is judged by its first names alone.
_NEARLY_ALL = 0.95
_EACH_LABEL = 10
_LEAK_EVIDENCE = 200
_ID_NAME = re.compile(r"(^|[_.\- ])(id|ID|Id|uuid|key)$|[a-z]I[dD]$")
_CLOCK_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


class Looks(Enum):
    ID = auto()
    TIMESTAMP = auto()
    ALWAYS_NEW = auto()


class Suspect(NamedTuple):
    field: str
    looks: Looks
    example: str | None = None  # One of its names, if it makes a new one for each record.


def features_of(examples: Examples, numbers: list[int]) -> Iterator[Features]:
    return examples.select(numbers).sample(_MOST_FEATURES)


def by_name(sample: list[Features]) -> dict[str, list[float]]:
    columns: dict[str, list[float]] = defaultdict(list)
    for features in sample:
        for name, value in features.items():
            columns[name].append(value)
    return columns


def suspects(
    sample: list[Features], columns: dict[str, list[float]], text: tuple[str, ...]
) -> Iterator[Suspect]:
    words = tuple(field + mark for field in text for mark in ":.")
    seen_once: dict[str, list[str]] = defaultdict(list)
    for name, column in columns.items():
        if len(column) == 1 and not name.startswith(words):
            seen_once[_field(name, column[0]) if column[0] == CATEGORY else _stem(name)].append(name)
        elif len(column) >= _NEARLY_ALL * len(sample) and (looks := _looks_of_numbers(name, column)):
            yield Suspect(name, looks)
    for field, names in seen_once.items():
        new = set(names)
        if field and len(new) >= len(sample) - 1 <= sum(not new.isdisjoint(features) for features in sample):
            yield Suspect(
                field, Looks.TIMESTAMP if _CLOCK_TIME.search(names[0]) else Looks.ALWAYS_NEW, names[-1]
            )


def _field(name: str, value: float) -> str:
    return name.partition("=")[0] if value == CATEGORY else name


def _stem(name: str) -> str:
    """What `clicks.a17` and `clicks.b3`, or `item_17` and `item_3`, have in common."""
    return name.rpartition(".")[0] or re.split(r"\d", name, maxsplit=1)[0]


def _looks_of_numbers(name: str, column: list[float]) -> Looks | None:
    least, most = min(column), max(column)
    # Unix times from 2001 to 2033, in seconds or a thousandth, millionth or billionth of one.
    if any(1e9 * unit < least < most < 2e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        return Looks.TIMESTAMP
    if len(set(column)) < _NEARLY_ALL * len(column) or not all(map(float.is_integer, column)):
        return None
    rises = sum(later > earlier for earlier, later in pairwise(column))
    return Looks.ID if rises >= 0.9 * len(column) or _ID_NAME.search(name) else None


class Leaks:
    """Looks for a field with one value on every positive example, and another on every negative one."""

    def __init__(self) -> None:
        self._constant: dict[int, set[tuple[str, float]]] = {}  # By label, the features that have not varied.
        self._seen = {1: 0, -1: 0}
        self._done = False

    def watch(self, examples: Examples) -> list[str]:
        """The fields found, once there is evidence enough."""
        if self._done:
            return []
        labels = examples.labels
        wanted = [
            (labels == label).nonzero()[0][: _LEAK_EVIDENCE - seen] for label, seen in self._seen.items()
        ]
        numbers = np.sort(np.concatenate(wanted)).tolist()
        for label, features in zip(labels[numbers].tolist(), features_of(examples, numbers), strict=True):
            self._constant[label] = features.items() & self._constant.get(label, features.items())
            self._seen[label] += 1
            if not self._constant[label] or (len(self._constant) == 2 and not self._candidates()):
                self._done = True
                return []
        self._done = min(self._seen.values()) >= _EACH_LABEL and sum(self._seen.values()) >= _LEAK_EVIDENCE
        return sorted(self._candidates()) if self._done else []

    def _candidates(self) -> set[str]:
        positive, negative = self._constant[1], self._constant[-1]
        return {_field(*only) for only in positive - negative} & {
            _field(*only) for only in negative - positive
        }
