"""A model as it was at one moment, for threads other than its own."""

import threading
from collections.abc import Iterable, Sequence
from typing import Any

from mistakebound.encoding.examples import UNLABELLED
from mistakebound.learner import Learner
from mistakebound.numerics.arrays import Records
from mistakebound.rejection import Rejection
from perceptrond.messages.json import Fields, Id, Raw, new_encoder
from perceptrond.settings import ModelSettings


def predictions_of(forecasts: Records, ids: Iterable[Id], model: int) -> list[dict[str, Any]]:
    columns = (forecasts[name].tolist() for name in ("positive", "probability", "score"))
    return [
        {
            "id": identity,
            "prediction": bool(positive),
            "probability": probability,
            "score": score,
            "model": model,
        }
        for identity, positive, probability, score in zip(ids, *columns, strict=True)
    ]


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
        self._learner, self._counts = learner.frozen(), counts
        self._serving = serving.frozen() if serving else None
        self._report: dict[str, Any] | None = None
        self._scratch_space = threading.Lock()

    def report(self) -> dict[str, Any]:
        if self._report is None:
            self._report = {"model": self.model, **self._learner.report(), **self._counts}
        return self._report

    def predict(self, records: Sequence[Raw]) -> list[dict[str, Any] | Rejection]:
        """A prediction or a rejection for each record. Labels are not read."""
        fields, encoder = Fields(self.settings), new_encoder(self.settings)
        ids: list[Id] = []
        rejections: dict[int, Rejection] = {}
        for index, raw in enumerate(records):
            try:
                record, _, identity = fields.split_unread(raw)
                encoder.add(record, UNLABELLED)
                ids.append(identity)
            except Rejection as rejection:
                rejections[index] = rejection
        examples = encoder.take()
        with self._scratch_space:
            forecasts = self._learner.run(examples)
            if self._serving:
                scores, forecasts = forecasts["score"], self._serving.run(examples)
                forecasts["score"] = scores
        predictions = iter(predictions_of(forecasts, ids, self.model))
        return [rejections.get(index) or next(predictions) for index in range(len(records))]
