"""A model as it was at one moment, for threads other than its own."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import Examples
from mistakebound.encoding.roles import Id
from mistakebound.learner.learner import Learner, Scorer
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.rejection import Rejection
from mistakebound.settings import FIRST_READING, Settings
from perceptrond.messages.batch import Payload
from perceptrond.messages.json import as_record
from perceptrond.pipeline.advice.strangers import stranger_warning
from perceptrond.settings import flag

Prediction = dict[str, Any]


def predictions_of(
    forecasts: Forecasts, ids: Iterable[Id], model: int, settings: Settings
) -> list[Prediction]:
    predictions = forecasts.answers(ids, model)
    if settings.promise:
        for prediction, decision in zip(predictions, forecasts.decisions, strict=True):
            prediction["decision"] = decision
    for index, reasons in (forecasts.reasons or {}).items():
        predictions[index]["reasons"] = [{"field": field, "effect": effect} for field, effect in reasons]
    return predictions


def with_flags(rejection: Rejection) -> Rejection:
    """The library names settings, and the daemon's users know them as flags."""
    return Rejection(rejection.reason, rejection.worded(flag)) if rejection.mend else rejection


def report_of(model: int, scorer: Scorer, serving: Scorer | None, counts: dict[str, Any]) -> dict[str, Any]:
    """Where a copy serves the predictions, the fields' importance is to that."""
    return {"model": model, **scorer.report(fields=False), "fields": (serving or scorer).fields(), **counts}


class ModelView:
    def __init__(
        self,
        settings: Settings,
        model: int,
        learner: Learner,
        serving: Learner | None,
        counts: dict[str, Any],
    ) -> None:
        self.settings, self.model, self.warnings = settings, model, tuple(counts["warnings"])
        self._scorer, self._counts = learner.scorer(), counts
        self._serving = serving.scorer() if serving else None
        self._encoder = Encoder(settings)
        self._record = partial(as_record, logical_types=settings.reading > FIRST_READING)
        self._report: dict[str, Any] | None = None

    def report(self) -> dict[str, Any]:
        if self._report is None:
            self._report = report_of(self.model, self._scorer, self._serving, self._counts)
        return self._report

    def predict(
        self, payloads: Sequence[Payload], explain: int | None = None
    ) -> list[Prediction | Rejection]:
        """A prediction or a rejection for each record. Labels are not read."""
        return list(self._predictions(payloads, self.settings.explain if explain is None else explain))

    def _predictions(self, payloads: Sequence[Payload], explain: int) -> Iterator[Prediction | Rejection]:
        for _, examples, positions, ids, rejections in self._encoder.encode(
            [list(map(self._record, payloads))], "unread"
        ):
            shown = self._serving.predict(examples, explain=explain) if self._serving else None
            forecasts = self._scorer.predict(examples, shown, 0 if shown else explain)
            predictions = predictions_of(forecasts, ids, self.model, self.settings)
            self._warn_of_strangers(examples, forecasts, predictions)
            answers: dict[int, Prediction | Rejection] = {index: with_flags(why) for index, why in rejections}
            answers.update(zip(positions, predictions, strict=True))
            yield from map(answers.__getitem__, sorted(answers))

    def _warn_of_strangers(
        self, examples: Examples, forecasts: Forecasts, predictions: list[Prediction]
    ) -> None:
        for index in (forecasts.known == 0).nonzero()[0].tolist():
            if warning := stranger_warning(examples.select([index]), self._known_fields, "this record"):
                predictions[index]["warning"] = warning

    @cached_property
    def _known_fields(self) -> set[str]:
        return (self._serving or self._scorer).known_fields()
