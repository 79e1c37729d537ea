"""Warnings that save an afternoon. Each is given once, names its mend, and changes no result.

Most come from a short sample of the stream, taken again now and then, so they cost next to nothing.
"""

import logging
from collections import Counter

from mistakebound.engine import MAX_SLOTS, Examples
from mistakebound.rejection import Reason, Rejection, quoted
from perceptrond.pipeline.field_checks import CATEGORY, Features, Leaks, Looks, by_name, features_of, suspects
from perceptrond.settings import ModelSettings

log = logging.getLogger(__name__)

_SAMPLE = 100
_SAMPLE_EVERY = 50_000
_MAX_WARNINGS = 20
_NEW_NAMES_MEND = "leave an id out with --id or --ignore, or split free text into words with --text"
_OF_SUSPECTS = {
    Looks.ID: "looks like an id, not a feature; leave it out with --id or --ignore",
    Looks.TIMESTAMP: "looks like a timestamp, not a feature; leave it out with --ignore",
    Looks.ALWAYS_NEW: "brings a new name or value with every record, such as {}; " + _NEW_NAMES_MEND,
}


class Advice:
    def __init__(self, settings: ModelSettings, model: int) -> None:
        self._settings, self._model = settings, model
        self.warnings: list[str] = []
        self._warned: set[tuple[str, ...]] = set()
        self._numeric: set[str] = set()
        self._new_names_explained = False
        self._records = 0
        self._rejected: Counter[Reason] = Counter()
        self._start_sample()

    def _start_sample(self) -> None:
        self._examples = 0
        self._sample: list[Features] = []
        self._leaks = Leaks()

    def watch(
        self, examples: Examples, records: int, rejections: list[tuple[int, Rejection]], recycled: int
    ) -> None:
        self._watch_rejections(records, rejections)
        self._watch_sample(examples)
        self._watch_numbers(examples.names)
        for field in self._leaks.watch(examples):
            mend = "unless it is known before the label is, leave it out with --ignore"
            self._warn(
                f"field {quoted(field)} equals the label in every record sampled; {mend}", "leak", field
            )
        if recycled and examples.names and not self._new_names_explained:
            example = quoted(max(examples.names, key=len))
            cause = (
                f"over {MAX_SLOTS - 1:,} names have come, such as {example}, so rare ones are being forgotten"
            )
            self._warn(f"{cause}; {_NEW_NAMES_MEND}", "full")
        self._examples += len(examples)
        if self._examples >= _SAMPLE_EVERY:
            self._start_sample()

    def _watch_sample(self, examples: Examples) -> None:
        if not (wanted := _SAMPLE - len(self._sample)):
            return
        # A record that waits for its label passes twice: sample it as it is learned.
        self._sample += features_of(examples, examples.labels.nonzero()[0][:wanted].tolist())
        if len(self._sample) < _SAMPLE:
            return
        columns = by_name(self._sample)
        for field, looks, example in suspects(self._sample, columns, self._settings.roles.text):
            self._new_names_explained |= example is not None
            self._warn(
                f"field {quoted(field)} {_OF_SUSPECTS[looks].format(quoted(example))}", "suspect", field
            )
        self._numeric = {
            name for name, seen in columns.items() if 2 * len(seen) > _SAMPLE and seen[0] != CATEGORY
        }
        self._watch_numbers(list(columns))

    def _watch_numbers(self, names: list[str]) -> None:
        for name in names if self._numeric else ():
            field, is_category, value = name.partition("=")
            if is_category and field in self._numeric and name not in self._numeric:
                self._numeric.remove(field)
                cause = f"field {quoted(field)} holds numbers, but {quoted(value)} is read as a category"
                self._warn(f"{cause}; write it as a plain number, or pass --categorical", "text", field)

    def _watch_rejections(self, records: int, rejections: list[tuple[int, Rejection]]) -> None:
        self._rejected.update(rejection.reason for _, rejection in rejections)
        self._records += records - self._rejected.pop(Reason.TOMBSTONE, 0)
        if self._records < _SAMPLE:
            return
        if self._rejected.total() >= 0.9 * self._records:
            commonest = self._rejected.most_common(1)[0][0]
            example = next((f": {found}" for _, found in rejections if found.reason == commonest), "")
            self._warn(f"nearly every record is rejected, most as {commonest}{example}", "rejections")
        self._records, self._rejected = 0, Counter()

    def _warn(self, message: str, *subject: str) -> None:
        if subject not in self._warned and len(self.warnings) < _MAX_WARNINGS:
            self._warned.add(subject)
            self.warnings.append(message)
            log.warning(message, extra={"model": self._model})
