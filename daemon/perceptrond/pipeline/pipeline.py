"""One model's way through: decode, encode, schedule, learn, outputs."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from mistakebound.engine import Block, Encoder, Learner, warm_up
from mistakebound.rejection import Rejection
from perceptrond.errors import Unavailable, UsageError
from perceptrond.messages.batch import Batch, Payload
from perceptrond.messages.decoder import Decoder
from perceptrond.pipeline.advice import Advice
from perceptrond.pipeline.counters import Counters
from perceptrond.pipeline.late.in_order import Pace, ServingCopy
from perceptrond.pipeline.late.join import LateLabels
from perceptrond.pipeline.late.schedule import Learned
from perceptrond.pipeline.view import ModelView, predictions_of, with_flags
from perceptrond.settings import ModelSettings

log = logging.getLogger(__name__)


class Processed(NamedTuple):
    """Each prediction and rejection comes with its message's place in the batch."""

    predictions: list[tuple[int, bytes]]
    rejections: list[tuple[int, Rejection]]
    taken: int  # How many of the batch's messages have been dealt with so far.


def say_compiling() -> None:
    log.info("compiling the learner for this machine, which takes under a minute")


def prepare() -> None:
    """Load the compiled code, or compile it and say so."""
    warm_up(say_compiling)


class Pipeline:
    """One thread owns it. Results never depend on where a batch ends."""

    def __init__(
        self,
        settings: ModelSettings,
        model: int = 0,
        *,
        counters: Counters | None = None,
        predictions: bool = False,
        decoder: Decoder | None = None,
        learner: Learner | None = None,
        serving: tuple[Learner, Pace] | None = None,
    ) -> None:
        self.settings, self.model = settings, model
        try:
            self.learner = learner or Learner(settings.config)
            self._encoder = Encoder(settings.roles, settings.config)
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._counters, self._wants_predictions = counters or Counters(), predictions
        self._decoder = decoder or Decoder(settings.roles)
        self._advice = Advice(settings, model)
        self.serving: ServingCopy | None = None
        if settings.label_wait and settings.unlabelled_is == "negative":
            serving = serving or (Learner.load(settings.config, self.learner.save()), Pace())
            self.serving = ServingCopy(*serving, settings.label_wait)
        self.late_labels = LateLabels(settings, self._encoder, self.learner, self.serving)
        self.rejected: Counter[str] = Counter()

    @property
    def warnings(self) -> Sequence[str]:
        return self._advice.warnings

    def process(self, payloads: Sequence[Payload], times: Sequence[int] = ()) -> Processed:
        """All the steps of one batch."""
        steps = list(self.steps(Batch(payloads, times=times)))
        predictions = [each for step in steps for each in step.predictions]
        return Processed(predictions, [each for step in steps for each in step.rejections], len(payloads))

    def steps(self, batch: Batch) -> Iterator[Processed]:
        """Take a batch, a bounded piece of work at a time. The caller may stop, or save, after any."""
        waits: list[Unavailable] = []
        late, taken = self.settings.label_wait > 0, 0
        blocks = _until_unavailable(self._decoder.blocks(batch, as_dicts=late), waits)
        counts, results = self.learner.counts(), dict(self.late_labels.results)
        for learned in self.late_labels.learn(blocks, batch) if late else self._learn(blocks):
            processed = self._outputs(learned)
            counts_before, counts = counts, self.learner.counts()
            self._counters.add(learned.end - taken, counts - counts_before, len(processed.predictions))
            for result, total in self.late_labels.results.items():
                self._counters.late_labels[result] += total - results[result]
                results[result] = total
            self._advice.watch(
                learned.examples, learned.end - taken, processed.rejections, counts.names_recycled
            )
            taken = learned.end
            yield processed
        if waits:
            raise waits[0]

    def _learn(self, blocks: Iterable[Block]) -> Iterator[Learned]:
        """Without late labels, each record is predicted and learned as it comes."""
        for encoded in self._encoder.encode(blocks, "optional" if self._wants_predictions else "required"):
            end, examples, positions, ids, rejections = encoded
            yield Learned(end, examples, self.learner.run(examples), positions, ids, rejections)

    def _outputs(self, learned: Learned) -> Processed:
        rejections = [(index, with_flags(rejection)) for index, rejection in learned.rejections]
        for _, rejection in rejections:
            self._counters.rejected[rejection.reason.value] += 1
            self.rejected[rejection.reason.value] += 1
        if not self._wants_predictions:
            return Processed([], rejections, learned.end)
        messages = map(msgspec.json.encode, predictions_of(learned.forecasts, learned.ids, self.model))
        return Processed(list(zip(learned.positions, messages, strict=True)), rejections, learned.end)

    def report(self) -> dict[str, Any]:
        return {"model": self.model, **self.learner.report(), **self._own_counts()}

    def view(self, waiting_elsewhere: int = 0) -> ModelView:
        serving, counts = self.serving.learner if self.serving else None, self._own_counts(waiting_elsewhere)
        return ModelView(self.settings, self.model, self.learner, serving, counts, self.warnings)

    def _own_counts(self, waiting_elsewhere: int = 0) -> dict[str, Any]:
        return {
            "restarts": (self.serving or self).learner.counts().restarts,
            "rejected": self.rejected.total(),
            "rejected_by_reason": dict(sorted(self.rejected.items())),
            "waiting_records": len(self.late_labels.records) + waiting_elsewhere,
            "late_labels": dict(self.late_labels.results),
        }


def _until_unavailable(blocks: Iterator[Block], waits: list[Unavailable]) -> Iterator[Block]:
    """The messages before one that must wait are still learned."""
    try:
        yield from blocks
    except Unavailable as wait:
        waits.append(wait)
