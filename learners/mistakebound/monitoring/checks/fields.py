"""Fields that are poor features as they are: ids, dates in doubt, and numbers with a stray word.

They are judged from a short sample of the stream, taken again now and then, so this costs next to nothing.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from mistakebound.encoding.examples import Examples, escaped, field_of, unescaped, whole_of
from mistakebound.encoding.readings import UNKNOWN_MONTH
from mistakebound.encoding.times import WEEKDAYS, is_epoch
from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.monitoring.findings import Finding
from mistakebound.rejection import quoted

CATEGORY = math.inf  # In place of a value. Unlike NaN it equals itself, and no number can be it.
Features = dict[str, float]

MOST_FEATURES = 200  # A wider record is judged by its first names alone.
SAMPLE_EVERY, WHILE_WARNING = 50_000, 5000  # Examples.
_SHORT_SAMPLE, _SAMPLE = 100, 300
_NEARLY_ALL = 0.95
_MOST_REMEMBERED = 50_000
_ID_NAME = re.compile(r"(^|[_.\- ])(id|ID|Id|uuid|key)$|[a-z]I[dD]$")
_ID_MEND = "leave it out with {id} or {ignore}"
_NEW_NAMES_MEND = "if it is an id, leave it out with {id} or {ignore}"


class FieldChecks:
    def __init__(self, entities: Iterable[str] = ()) -> None:
        """Entities are ids on purpose: they bring new values for ever, and may well fill the vocabulary."""
        self._entities = frozenset(entities)
        self._suspects: dict[str, Finding] = {}
        self._always_new: dict[str, _Novelty] = {}
        self._recurring = set(self._entities)
        self._numeric: set[str] = set()
        self._strays: dict[
            str, tuple[int, Finding]
        ] = {}  # By field, when a category last came, and the warning.
        self._sample: list[Features] = []
        self._examples = self._sampled_at = self._judged = 0
        self._full: Finding | None = None
        self._recycled: int | None = None
        self._recycled_at = 0

    def watch(self, examples: Examples, recycled: int) -> None:
        labelled = examples.labels.nonzero()[0]  # A record that waits passes twice: take it as it is learned.
        self._examples += len(labelled)
        self._watch_numbers(examples.names)
        for field, novelty in list(self._always_new.items()):
            if novelty.recurs(examples.select(labelled)):
                self._recurring.add(field)
                del self._always_new[field]
        period = WHILE_WARNING if self._suspects or self._always_new else SAMPLE_EVERY
        if len(self._sample) == _SAMPLE and self._examples - self._sampled_at >= period:
            self._sample, self._judged = [], 0
        if wanted := _SAMPLE - len(self._sample):
            self._sample += examples.select(labelled[:wanted]).sample(MOST_FEATURES)
            self._sampled_at = self._examples
            if self._judged < _SHORT_SAMPLE <= len(self._sample) or len(self._sample) == _SAMPLE:
                self._judge(len(self._sample) == _SAMPLE)
                self._watch_numbers(examples.names)
        if self._recycled not in (None, recycled) and examples.names:
            cause = (
                f"over {MAX_SLOTS - 1:,} names have come, such as {{value}}, so rare ones are being forgotten"
            )
            longest = quoted(unescaped(max(examples.names, key=len)))
            self._full = self._full or Finding("names_full", cause, _NEW_NAMES_MEND, values=(longest,))
            self._recycled_at = self._examples
        elif self._examples - self._recycled_at > SAMPLE_EVERY:
            self._full = None
        self._recycled = recycled

    def findings(self, ended: bool) -> Iterator[Finding]:
        if ended and _SHORT_SAMPLE <= len(self._sample) < _SAMPLE:
            self._judge(True)
        yield from self._suspects.values()
        yield from (novelty.warning for novelty in self._always_new.values())
        yield from (warning for at, warning in self._strays.values() if self._examples - at <= WHILE_WARNING)
        if self._full and not (self._always_new or self._entities):
            yield self._full

    def _judge(self, whole: bool) -> None:
        sample, columns, self._judged = self._sample, defaultdict(list), len(self._sample)
        for features in sample:
            for name, value in features.items():
                columns[name].append(value)
        common = (
            (name, column) for name, column in columns.items() if len(column) >= _NEARLY_ALL * len(sample)
        )
        self._suspects = dict(_dates_in_doubt(columns)) | {
            name: Finding("id", "field {field} looks like an id, not a feature", _ID_MEND, fields=(name,))
            for name, column in common
            if whole_of(name) == name and _is_id(name, column)
        }
        self._numeric = {
            name for name, seen in columns.items() if 2 * len(seen) > len(sample) and seen[0] != CATEGORY
        }
        self._watch_numbers(list(columns))
        if whole:  # In fewer records, some thousands of values that do recur might not show it.
            found = (
                (field, names)
                for field, names in self._never_repeated(columns)
                if field not in self._recurring and field not in self._suspects
            )
            self._always_new = {
                field: self._always_new.get(field) or _Novelty(field, names) for field, names in found
            }

    def _never_repeated(self, columns: dict[str, list[float]]) -> Iterator[tuple[str, list[str]]]:
        seen_once, least = defaultdict(list), len(self._sample) - 1
        for name, column in columns.items():
            if len(column) == 1:
                seen_once[unescaped(name.partition("=")[0]) if column[0] == CATEGORY else _stem(name)].append(
                    name
                )
        # A short text that is always new may be of words that are not.
        worded = {field_of(name) for name, column in columns.items() if len(column) > 1 and "=" not in name}
        for field, names in seen_once.items():
            new = set(names)
            if (
                field
                and field not in worded
                and whole_of(field) == field
                and len(new) >= least <= sum(not new.isdisjoint(features) for features in self._sample)
            ):
                yield field, names

    def _watch_numbers(self, names: list[str]) -> None:
        for name in names if self._numeric else ():
            start, is_category, value = name.partition("=")
            if not is_category or (field := unescaped(start)) not in self._numeric:
                continue
            if name not in self._numeric and value not in WEEKDAYS:
                cause = "field {field} holds numbers, but {value} is read as a category"
                mend = "write it as a plain number, or pass {categorical}"
                warning = Finding("stray", cause, mend, fields=(field,), values=(quoted(value),))
                self._strays[field] = self._examples, self._strays.get(field, (0, warning))[1]


class _Novelty:
    """Follows a field whose values never came twice in the sample, in case they do later."""

    def __init__(self, field: str, names: list[str]) -> None:
        cause = "field {field} brings a new name or value with every record, such as {value}"
        self.warning = Finding(
            "always_new", cause, _NEW_NAMES_MEND, fields=(field,), values=(quoted(unescaped(names[-1])),)
        )
        of_category = f"{escaped(field)}="
        self._prefix = of_category if names[0].startswith(of_category) else field
        self._seen: set[int] = set()
        self._count = 0

    def recurs(self, examples: Examples) -> bool:
        if self._count >= _MOST_REMEMBERED:
            return False
        numbers, counts = np.unique(examples.name_numbers, return_counts=True)
        for number, count in zip(numbers.tolist(), counts.tolist(), strict=True):
            if examples.names[number].startswith(self._prefix):
                self._seen.add(hash(examples.names[number]))
                self._count += count
        return len(self._seen) < 0.98 * self._count - 10


def _stem(name: str) -> str:
    """What `clicks.a17` and `clicks.b3`, or `item_17` and `item_3`, have in common."""
    return name.rpartition(".")[0] or re.split(r"\d", name, maxsplit=1)[0]


def _dates_in_doubt(names: Iterable[str]) -> Iterator[tuple[str, Finding]]:
    for field in (name.removesuffix(UNKNOWN_MONTH) for name in names if name.endswith(UNKNOWN_MONTH)):
        cause = "field {field} has dates whose day and month could be either way round, so they give neither"
        yield field, Finding("date_order", cause, "pass {date_order}", fields=(field,))


def _is_id(name: str, column: list[float]) -> bool:
    if len(set(column)) < _NEARLY_ALL * len(column) or not all(map(float.is_integer, column)):
        return False
    rises = sum(later > earlier for earlier, later in pairwise(column))
    return bool(_ID_NAME.search(name)) or (rises >= 0.9 * len(column) and not is_epoch(column[0]))
