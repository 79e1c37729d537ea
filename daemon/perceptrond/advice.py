"""Warnings that save an afternoon. Each is given once, names its mend, and changes no result.

They come from a short sample of the stream, taken again now and then, so they cost next to nothing.
"""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from mistakebound.examples import Examples
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.vocabulary import MAX_SLOTS
from perceptrond.settings import ModelSettings

log = logging.getLogger(__name__)

_SAMPLE = 100
_SAMPLE_EVERY = 50_000
_SAMPLE_FEATURES = 200  # Wider records are sampled by their first names alone.
_NEARLY_ALL = 0.95
_EACH_LABEL = 10
_LEAK_EVIDENCE = 200
_MAX_WARNINGS = 20
_ID_NAME = re.compile(r"(^|[_.\- ])(id|ID|Id|uuid|key)$|[a-z]I[dD]$")
_CLOCK_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


class Advice:
    def __init__(self, settings: ModelSettings, model: int) -> None:
        self._settings, self._model = settings, model
        self.warnings: list[str] = []
        self._warned: set[tuple[str, str]] = set()
        self._records = 0
        self._rejected: Counter[Reason] = Counter()
        self._start_sample()

    def _start_sample(self) -> None:
        self._examples = 0
        self._sample: list[dict[str, float]] = []
        self._leaks = _Leaks()

    def watch(
        self, examples: Examples, records: int, rejections: list[tuple[int, Rejection]], recycled: int
    ) -> None:
        self._watch_rejections(records, rejections)
        labels = examples.rows.labels
        if wanted := _SAMPLE - len(self._sample):
            # A record that waits for its label passes twice: sample it as it is learned.
            learned = labels.nonzero()[0][:wanted].tolist()
            self._sample += [examples.features(i, _SAMPLE_FEATURES) for i in learned]
            if len(self._sample) == _SAMPLE:
                for suspect in _suspects(self._sample, self._settings):
                    self._warn(*suspect)
        for field in self._leaks.watch(examples):
            message = f"field {quoted(field)} has equalled the label in every record sampled"
            self._warn("leak", field, f"{message}; if it is not known when predicting, drop it with --ignore")
        if recycled and examples.names and not any(kind == "names" for kind, _ in self._warned):
            self._warn(
                "names",
                "",
                f"over {MAX_SLOTS - 1:,} names have arrived, such as {quoted(examples.names[-1])}, so rare "
                "ones are being forgotten; drop a field of ids with --ignore, or split text with --text",
            )
        self._examples += len(labels)
        if self._examples >= _SAMPLE_EVERY:
            self._start_sample()

    def _watch_rejections(self, records: int, rejections: list[tuple[int, Rejection]]) -> None:
        self._records += records
        self._rejected.update(rejection.reason for _, rejection in rejections)
        self._records -= self._rejected.pop(Reason.TOMBSTONE, 0)
        if self._records < _SAMPLE:
            return
        if self._rejected.total() >= 0.9 * self._records:
            commonest = self._rejected.most_common(1)[0][0]
            example = next(
                (f", such as: {found}" for _, found in rejections if found.reason == commonest), ""
            )
            self._warn("rejections", "", f"nearly every record is rejected, most as {commonest}{example}")
        self._records, self._rejected = 0, Counter()

    def _warn(self, kind: str, field: str, message: str) -> None:
        if (kind, field) not in self._warned and len(self.warnings) < _MAX_WARNINGS:
            self._warned.add((kind, field))
            self.warnings.append(message)
            log.warning(message, extra={"model": self._model})


def _suspects(sample: list[dict[str, float]], settings: ModelSettings) -> Iterator[tuple[str, str, str]]:
    """The fields that look like ids, timestamps or free text, each as `Advice._warn` takes it."""
    numbers: dict[str, list[float]] = defaultdict(list)
    for features in sample:
        for name, value in features.items():
            numbers[name].append(value)
    once: dict[str, list[str]] = defaultdict(list)
    for name, column in numbers.items():
        if len(column) == 1 and not name.startswith(tuple(f"{field}:" for field in settings.text)):
            once[_field(name, column[0]) if math.isnan(column[0]) else _stem(name)].append(name)
        elif len(column) >= _NEARLY_ALL * len(sample) and (looks := _looks_like(name, column)):
            mend = "--id or --ignore" if looks == "an id" else "--ignore"
            yield (
                "number",
                name,
                f"field {quoted(name)} looks like {looks}, not a feature; leave it out with {mend}",
            )
    for field, names in once.items():
        new = set(names)
        if field and sum(not new.isdisjoint(features) for features in sample) >= 0.99 * len(sample):
            if _CLOCK_TIME.search(names[0]):
                yield (
                    "names",
                    field,
                    f"field {quoted(field)} looks like a timestamp; leave it out with --ignore",
                )
            else:
                yield (
                    "names",
                    field,
                    f"field {quoted(field)} brings a new name or value with every record, such as "
                    f"{quoted(names[-1])}; drop an id with --id or --ignore, or split text with --text",
                )


def _field(name: str, value: float) -> str:
    return name.partition("=")[0] if math.isnan(value) else name


def _stem(name: str) -> str:
    """What `clicks.a17` and `clicks.b3`, or `item_17` and `item_3`, have in common."""
    return name.rpartition(".")[0] or re.split(r"\d", name, maxsplit=1)[0]


def _looks_like(name: str, column: list[float]) -> str | None:
    # Unix times from 2001 to 2033, in seconds or a thousandth, millionth or billionth of one.
    if any(1e9 * unit < min(column) < max(column) < 2e9 * unit for unit in (1, 1e3, 1e6, 1e9)):
        return "a timestamp"
    if len(set(column)) < _NEARLY_ALL * len(column) or not all(value.is_integer() for value in column):
        return None
    rises = sum(later > earlier for earlier, later in pairwise(column))
    return "an id" if rises >= 0.9 * len(column) or _ID_NAME.search(name) else None


class _Leaks:
    """Looks for a field with one value on every positive example, and another on every negative one."""

    def __init__(self) -> None:
        self._constant: dict[int, dict[str, object]] = {}  # By label, the fields that have not varied.
        self._seen = {1: 0, -1: 0}
        self._done = False

    def watch(self, examples: Examples) -> list[str]:
        for label in self._seen:
            if self._done:
                return []
            for i in (
                (examples.rows.labels == label).nonzero()[0][: _LEAK_EVIDENCE - self._seen[label]].tolist()
            ):
                features = examples.features(i, _SAMPLE_FEATURES).items()
                fields = {
                    _field(name, value): name if math.isnan(value) else value for name, value in features
                }
                self._constant[label] = dict(self._constant.get(label, fields).items() & fields.items())
                self._seen[label] += 1
                if not self._constant[label]:
                    self._done = True
                    break
        if self._done or min(self._seen.values()) < _EACH_LABEL or sum(self._seen.values()) < _LEAK_EVIDENCE:
            return []
        self._done = True
        positive, negative = self._constant[1], self._constant[-1]
        return sorted(field for field in positive if negative.get(field, positive[field]) != positive[field])
