"""One model's way through: records in; predictions, rejections and a report out."""

import copy
import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from itertools import count
from typing import Any, NamedTuple

import msgspec

from mistakebound.config import Config
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.learner import Learner
from mistakebound.model.report import OUTCOMES, counts_since
from mistakebound.numerics.arrays import Record, copied
from mistakebound.numerics.compiler import when_compiling
from mistakebound.rejection import Reason, Rejection, quoted
from perceptrond.errors import UsageError
from perceptrond.messages.json import Fields, Id, Raw, id_text, new_encoder
from perceptrond.messages.json_columns import Runs
from perceptrond.pipeline.advice import Advice
from perceptrond.pipeline.counters import Counters
from perceptrond.pipeline.late.in_order import Pace, ServingCopy
from perceptrond.pipeline.late.join import LateLabels
from perceptrond.pipeline.view import ModelView, predictions_of
from perceptrond.settings import ModelSettings

log = logging.getLogger(__name__)


class Processed(NamedTuple):
    """Each item comes with its record's place in the batch."""

    predictions: list[tuple[int, bytes]]
    rejections: list[tuple[int, Rejection]]


def config_of(settings: ModelSettings) -> Config:
    return Config(**{field.name: getattr(settings, field.name) for field in dataclasses.fields(Config)})


def say_compiling() -> None:
    log.info("compiling the learner for this machine, which takes under a minute")


def prepare() -> None:
    """Load the compiled code, or compile it and say so."""
    with when_compiling(say_compiling):
        pipeline = Pipeline(ModelSettings())
        pipeline.process([{"x": float(i), "label": i % 2} for i in range(40)])
        Learner.load(Config(), pipeline.learner.save())


class Pipeline:
    """One thread owns it. Results never depend on where a batch ends."""

    def __init__(
        self,
        settings: ModelSettings,
        model: int = 0,
        *,
        counters: Counters | None = None,
        predictions: bool = False,
        learner: Learner | None = None,
        serving: tuple[Learner, Pace] | None = None,
    ) -> None:
        self.settings, self.model = settings, model
        try:
            self.learner = learner or Learner(config_of(settings))
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._counters, self._wants_predictions = counters or Counters(), predictions
        self._fields, self._encoder = Fields(settings), new_encoder(settings)
        self._runs = Runs(as_floats=not (settings.id or settings.categorical))
        self._advice = Advice(settings, model)
        self.serving: ServingCopy | None = None
        if settings.label_wait and settings.unlabelled_is == "negative":
            self.serving = ServingCopy(*serving or (copy.deepcopy(self.learner), Pace()), settings.label_wait)
        self.late_labels = LateLabels(settings, self._encoder, self.learner, self.serving)
        self.rejected: Counter[str] = Counter()

    @property
    def warnings(self) -> Sequence[str]:
        return self._advice.warnings

    def process(self, records: Sequence[Raw], times: Sequence[int] | None = None) -> Processed:
        """Take a batch. `times` are the records' own, in milliseconds."""
        before, late_before = copied(self.learner.tally), dict(self.late_labels.results)
        predicted, rejections = self._encode(records, times)
        examples = self._encoder.take()
        forecasts = (self.late_labels if self.settings.label_wait else self.learner).run(examples)
        predictions = []
        if predicted:
            indices, numbers, ids = zip(*predicted, strict=True)
            encoded = map(msgspec.json.encode, predictions_of(forecasts[list(numbers)], ids, self.model))
            predictions = list(zip(indices, encoded, strict=True))
        processed = Processed(predictions, rejections)
        self._counters.records += len(records)
        self._count(processed, before, late_before)
        self._advice.watch(examples, len(records), rejections, self.learner.names_recycled)
        return processed

    def _encode(
        self, records: Sequence[Raw], times: Sequence[int] | None
    ) -> tuple[list[tuple[int, int, Id]], list[tuple[int, Rejection]]]:
        """Returns the records to predict, each with its example's number and its id, and those rejected."""
        encoder, late, wanted = self._encoder, self.settings.label_wait, self._wants_predictions
        predicted: list[tuple[int, int, Id]] = []
        rejections = []

        def take_run(start: int, run: Columns) -> None:
            features, labels, ids = self._fields.split_columns(run)
            if not wanted and not labels.all():
                raise Irregular
            first = encoder.add_columns(features, labels)
            if wanted:
                predicted.extend(zip(count(start), count(first), ids))

        for index in range(len(records)) if late else self._runs.split(records, take_run):
            try:
                record, label, identity = self._fields.split(records[index])
                if late:
                    example = self.late_labels.take(
                        record, label, id_text(identity), times[index] if times else 0
                    )
                elif label != UNLABELLED or wanted:
                    example = encoder.add(record, label)
                else:
                    field = quoted(self.settings.label)
                    raise Rejection(
                        Reason.NO_LABEL, f"there is no label in field {field}; --label names its field"
                    )
            except Rejection as rejection:
                rejections.append((index, rejection.with_traceback(None)))
                continue
            if wanted and example is not None:
                predicted.append((index, example, identity))
        return predicted, rejections

    def _count(self, processed: Processed, before: Record, late_before: dict[str, int]) -> None:
        counters, tally = self._counters, self.learner.tally
        new = counts_since(tally, before)
        counters.examples += new["examples"]
        mistakes = {
            "perceptron": new["mistakes"],
            "served": new["served_mistakes"],
            **new["baseline_mistakes"],
        }
        for predictor, made in mistakes.items():
            counters.mistakes[predictor] += made
        for outcome in OUTCOMES:
            counters.outcomes[outcome] += int(tally[outcome] - before[outcome])
        counters.log_loss += float(tally["log_loss"] - before["log_loss"])
        counters.evictions += int(tally["evictions"] - before["evictions"])
        counters.predictions += len(processed.predictions)
        for result, total in self.late_labels.results.items():
            counters.late_labels[result] += total - late_before[result]
        for _, rejection in processed.rejections:
            counters.rejected[rejection.reason.value] += 1
            self.rejected[rejection.reason.value] += 1

    def report(self) -> dict[str, Any]:
        return {"model": self.model, **self.learner.report(), **self._own_counts()}

    def view(self, waiting_elsewhere: int = 0) -> ModelView:
        serving, counts = self.serving.learner if self.serving else None, self._own_counts(waiting_elsewhere)
        return ModelView(self.settings, self.model, self.learner, serving, counts, self.warnings)

    def _own_counts(self, waiting_elsewhere: int = 0) -> dict[str, Any]:
        return {
            "restarts": int((self.serving or self).learner.tally.restarts),
            "rejected": self.rejected.total(),
            "rejected_by_reason": dict(sorted(self.rejected.items())),
            "waiting_records": len(self.late_labels.records) + waiting_elsewhere,
            "late_labels": dict(self.late_labels.results),
        }
