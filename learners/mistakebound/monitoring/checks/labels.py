"""Labels that are not what the settings take them for, and rows that come sorted by label."""

from collections.abc import Iterator

import numpy as np

from mistakebound.encoding.examples import Examples
from mistakebound.monitoring.checks.fields import SAMPLE_EVERY
from mistakebound.monitoring.findings import Finding
from mistakebound.rejection import quoted
from mistakebound.settings import MAX_CLASSES, Settings

_ENOUGH, _ENOUGH_OF_ONE_LABEL = 100, 10_000  # Examples. Positives may be rare.
_LEAST_RUN = 20


class LabelChecks:
    def __init__(self, settings: Settings, seen: dict[float | str, object]) -> None:
        """`seen` is the encoder's, of the labels that it has read."""
        self._positive, self._seen = settings.positive, seen
        self._in_order = not settings.label_wait  # Late labels have an order of their own.
        self._examples = self._last = self._cleared_at = 0
        self._runs: list[int] = []  # Their lengths, while no label has come back.
        self._run_labels: set[int] = set()
        self._had_positive = settings.multiclass

    def watch(self, examples: Examples) -> None:
        labels = examples.labels[examples.labels != 0]
        self._examples += len(labels)
        self._had_positive = self._had_positive or bool((labels > 0).any())
        if self._examples - self._cleared_at > SAMPLE_EVERY and self._merges() and self._positive is None:
            self._cleared_at = self._examples
            self._seen.clear()  # If the cause is still there, they come again at once.
        if not (self._in_order and len(labels)):
            return
        starts = np.flatnonzero(np.diff(labels, prepend=self._last))
        if self._runs:
            self._runs[-1] += int(starts[0]) if len(starts) else len(labels)
        self._last, self._in_order = int(labels[-1]), len(starts) + len(self._runs) <= MAX_CLASSES
        if self._in_order:
            self._runs += np.diff(starts, append=len(labels)).tolist()
            self._run_labels.update(labels[starts].tolist())
            self._in_order = len(self._run_labels) == len(self._runs)

    def findings(self, ended: bool) -> Iterator[Finding]:
        if self._positive is None:
            if self._merges():
                cause = (
                    "there are more than two labels, {value}, and only one of -1 and 0 can be the negative"
                )
                yield Finding(
                    "three_labels", cause, "if each is a class, pass {multiclass}", values=(self._listed(),)
                )
        elif not self._had_positive and self._seen:
            enough = _ENOUGH if len(self._seen) > 1 else _ENOUGH_OF_ONE_LABEL
            if ended or self._examples >= enough:
                cause = "no label equals {value}; those seen are {value}"
                yield Finding(
                    "no_positive",
                    cause,
                    "correct {positive}",
                    values=(quoted(self._positive), self._listed()),
                )
        if self._in_order and sum(run >= _LEAST_RUN for run in self._runs) > 1:
            yield Finding(
                "sorted",
                "the rows are sorted by label, so the model learns to repeat the last one, and its few "
                "mistakes say nothing",
                "shuffle them, or put them in the order of time",
            )

    def _merges(self) -> bool:
        return -1.0 in self._seen and not self._seen.keys().isdisjoint((0.0, "no", "n", "f"))

    def _listed(self) -> str:
        return ", ".join(
            f"{label:g}" if isinstance(label, float) else quoted(label) for label in list(self._seen.values())
        )
