"""A model as it was at one moment, for threads other than its own."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mistakebound.engine import Encoder, Forecasts, Id, Learner
from mistakebound.rejection import Rejection
from perceptrond.messages.batch import Payload
from perceptrond.messages.json import as_record
from perceptrond.settings import ModelSettings, flag

Prediction = dict[str, Any]


def predictions_of(
    forecasts: Forecasts, ids: Iterable[Id], model: int, settings: ModelSettings
) -> list[Prediction]:
    columns = forecasts.positive.tolist(), forecasts.probability.tolist(), forecasts.score.tolist()
    predictions: list[Prediction] = [
        {"id": identity, "prediction": positive, "probability": probability, "score": score, "model": model}
        for identity, positive, probability, score in zip(ids, *columns, strict=True)
    ]
    if settings.config.promise:
        for prediction, decision in zip(predictions, forecasts.decisions, strict=True):
            prediction["decision"] = decision
    return predictions


def with_flags(rejection: Rejection) -> Rejection:
    """The library names settings, and the daemon's users know them as flags."""
    return Rejection(rejection.reason, rejection.worded(flag)) if rejection.mend else rejection


class ModelView:
    def __init__(
        self,
        settings: ModelSettings,
        model: int,
        learner: Learner,
        serving: Learner | None,
        counts: dict[str, Any],
        warnings: Sequence[str],
    ) -> None:
        self.settings, self.model, self.warnings = settings, model, tuple(warnings)
        self._scorer, self._counts = learner.scorer(), counts
        self._serving = serving.scorer() if serving else None
        self._encoder = Encoder(settings.roles, settings.config)
        self._report: dict[str, Any] | None = None

    def report(self) -> dict[str, Any]:
        if self._report is None:
            self._report = {"model": self.model, **self._scorer.report(), **self._counts}
        return self._report

    def predict(self, payloads: Sequence[Payload]) -> list[Prediction | Rejection]:
        """A prediction or a rejection for each record. Labels are not read."""
        return list(self.predictions(payloads))

    def predictions(self, payloads: Sequence[Payload]) -> Iterator[Prediction | Rejection]:
        """The same, worked out a bounded piece at a time."""
        for _, examples, positions, ids, rejections in self._encoder.encode(
            [list(map(as_record, payloads))], "unread"
        ):
            forecasts = self._scorer.predict(
                examples, self._serving.predict(examples) if self._serving else None
            )
            answers: dict[int, Prediction | Rejection] = {index: with_flags(why) for index, why in rejections}
            answers.update(
                zip(positions, predictions_of(forecasts, ids, self.model, self.settings), strict=True)
            )
            yield from map(answers.__getitem__, sorted(answers))
