"""A model as it was at one moment. It answers and reports from any thread, and learns nothing."""

from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mistakebound.encoding.encoder import Encoder, Record
from mistakebound.encoding.events import Events
from mistakebound.encoding.examples import Examples
from mistakebound.history.stored import Journal
from mistakebound.join.delays import Delay
from mistakebound.learner.learner import Scorer
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.model.answers import Answers, Prediction
from mistakebound.model.public import named_in, with_only
from mistakebound.monitoring.checks.strangers import stranger_warning
from mistakebound.monitoring.findings import Finding
from mistakebound.rejection import Rejection, Spell


@dataclass(eq=False)
class Frozen:
    number: int
    scorer: Scorer
    counts: dict[str, Any]  # The report's keys that are not the learner's.
    findings: Sequence[Finding]
    spell: Spell
    read: Callable[[Any], Record]  # The caller's message as a record.
    lineage: str  # With its group's name.
    place: Any = None  # The caller's, in its input.
    journal: Journal | None = None
    clock: Callable[[], float] | None = None  # Seconds, for a request that has no time of its own.
    label_delay: Delay | None = None

    def __post_init__(self) -> None:
        self.settings, self._encoder = self.scorer.settings, Encoder(self.scorer.settings)

    @property
    def version(self) -> str:
        """That of its predictions."""
        return f"{self.lineage}:{self.scorer.rounds}"

    def report(self, public: bool = False) -> dict[str, Any]:
        """A `public` one has no record's value, and no name that few records have."""
        return self._public_report if public else self._report

    def warnings(self, public: bool = False) -> list[str]:
        """One for each finding."""
        names = self.public_names if public else None
        return [finding.text(self.spell, names) for finding in self.findings]

    @cached_property
    def public_names(self) -> set[str]:
        return self.scorer.common_fields() | named_in(self.settings)

    @cached_property
    def _public_report(self) -> dict[str, Any]:
        return with_only(self.public_names, self._report) | {"warnings": self.warnings(public=True)}

    @cached_property
    def _report(self) -> dict[str, Any]:
        return {"model": self.number, **self.scorer.report(), **self.counts, "warnings": self.warnings()}

    def predict(self, messages: Sequence[Any], explain: int | None = None) -> list[Prediction | Rejection]:
        """A prediction or a rejection for each. Labels are not read."""
        return list(self._answers(messages, self.settings.explain if explain is None else explain))

    def _answers(self, messages: Sequence[Any], explain: int) -> Iterator[Prediction | Rejection]:
        for events in self._encoder.encode([list(map(self.read, messages))], "unread"):
            predictions = self.worded(events, self.scorer.predict(self.finished(events), explain))
            found: dict[int, Prediction | Rejection] = {
                at: why.spelled(self.spell) for at, why in events.rejections
            }
            found.update(zip(events.positions, predictions, strict=True))
            yield from map(found.__getitem__, sorted(found))

    def finished(self, events: Events, deciding: bool = False) -> Examples:
        if not self.journal:
            return events.examples
        times = events.times
        if self.clock and not self.settings.event_time and self.journal.history.table.status.timed:
            times = np.full(len(events.ids), int(1000 * self.clock()))
        return self.journal.history.ask(events.examples, times, deciding)

    def worded(self, events: Events, forecasts: Forecasts) -> list[Prediction]:
        learned = [self.scorer.rounds] * len(events.ids)
        answers = Answers(events.end, forecasts, events.positions, events.ids, events.rejections, learned)
        predictions = answers.predictions(self.number, self.settings.promise is not None, self.lineage)
        for index in (forecasts.known == 0).nonzero()[0].tolist():
            self._warn_of_strangers(events.examples.select([index]), predictions[index])
        return predictions

    def _warn_of_strangers(self, example: Examples, prediction: Prediction) -> None:
        if warning := stranger_warning(example, self._known_fields, "this record"):
            prediction["warning"] = warning.text()

    @cached_property
    def _known_fields(self) -> Set[str]:
        return self.scorer.known_fields()
