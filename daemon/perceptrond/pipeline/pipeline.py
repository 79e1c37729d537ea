"""One model's way through: decode, encode, schedule, learn, outputs."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from mistakebound.encoding.encoder import Block, Encoded, Encoder
from mistakebound.learner.learner import Learner
from mistakebound.model.warm_up import warm_up
from mistakebound.promise.decision import Waits
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings
from perceptrond.errors import Unavailable, UsageError
from perceptrond.messages.batch import Batch, Payload
from perceptrond.messages.decoder import Decoder
from perceptrond.pipeline.advice.advice import Advice
from perceptrond.pipeline.counters import Counters
from perceptrond.pipeline.late.course import Course
from perceptrond.pipeline.late.in_order import Pace, ServingCopy
from perceptrond.pipeline.late.join import LateLabels
from perceptrond.pipeline.late.schedule import Learned
from perceptrond.pipeline.view import ModelView, predictions_of, report_of, with_flags
from perceptrond.settings import MessageSettings

log = logging.getLogger(__name__)


class Processed(NamedTuple):
    """Each prediction and rejection comes with its message's place in the batch."""

    predictions: list[tuple[int, bytes]]
    rejections: list[tuple[int, Rejection]]
    taken: int  # How many of the batch's messages have been dealt with so far.


Job = Iterator[Processed]


def say_compiling() -> None:
    log.info("compiling the learner for this machine, which takes a minute or two")


def prepare(like: Settings | None = None) -> None:
    """Load the compiled code for such a model, or compile it and say so."""
    warm_up(say_compiling, like)


class Pipeline:
    """One thread owns it. Results never depend on where a batch ends."""

    def __init__(
        self,
        settings: Settings,
        model: int = 0,
        *,
        counters: Counters | None = None,
        predictions: bool = False,
        lines: bool = False,
        messages: MessageSettings | None = None,
        labels_topic: str | None = None,
        learner: Learner | None = None,
        serving: tuple[Learner, Pace] | None = None,
    ) -> None:
        """With `lines`, each prediction has its message's position, as `line`."""
        self.settings, self.model, self._lines = settings, model, lines
        try:
            self.learner = learner or Learner(settings)
            self._encoder = Encoder(settings, self.learner.classes)
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._counters, self._wants_predictions = counters or Counters(), predictions
        self._decoder = Decoder(settings, messages or MessageSettings(), labels_topic)
        self._advice = Advice(settings, self._encoder, self.learner)
        self.serving: ServingCopy | None = None
        if settings.label_wait and settings.unlabelled_is == "negative":
            serving = serving or (Learner.load(settings, self.learner.save()), Pace(eager=True))
            serving[0].reconfigure(replace(settings, promise=None))  # The first model keeps that.
            self.learner.reconfigure(replace(settings, trees=False))  # They would serve nobody.
            self.serving = ServingCopy(*serving, settings.label_wait)
        self.late_labels = LateLabels(settings, self.serving)
        self._copy = self.serving.learner if self.serving else None
        self._explain = settings.explain if predictions else 0
        self._course = Course(
            self.late_labels, self._encoder, self.learner, self._copy, labels_topic, self._explain
        )
        self._logged: set[str] = set()
        self.rejected: Counter[str] = Counter()

    @property
    def warnings(self) -> list[str]:
        """Those that stand now."""
        own = *self.learner.warnings(), *self._advice.warnings(), *self.late_labels.trouble.warnings()
        return [*own, *self._decoder.warnings]

    def end(self) -> None:
        """The input is over: say what is left to say of it."""
        self._advice.ended = True
        self._log_new_warnings()

    @property
    def has_work(self) -> bool:
        """Whether ended waits are still to be learned. The steps of any batch, even an empty one, do so."""
        return self.settings.label_wait > 0 and self.late_labels.behind

    def forget_waiting(self) -> int:
        """Drop the waiting records unlearned, where their labels will be skipped. Returns how many."""
        count = len(self.late_labels.records)
        self._course.forget_waiting()
        return count

    def process(self, payloads: Sequence[Payload], times: Sequence[int] = ()) -> Processed:
        """All the steps of one batch."""
        steps = list(self.steps(Batch(payloads, times=times)))
        predictions = [each for step in steps for each in step.predictions]
        return Processed(predictions, [each for step in steps for each in step.rejections], len(payloads))

    def steps(self, batch: Batch) -> Iterator[Processed]:
        """Take a batch, a bounded piece of work at a time. The caller may stop, or save, after any."""
        return chain.from_iterable(self.jobs(batch))

    def jobs(self, batch: Batch) -> Iterator[Job]:
        """Making a job touches no model, so the next may be made while another thread takes one's steps."""
        if self.settings.label_wait:
            yield self._steps(self._learn_late(batch), batch, 0)
            return
        waits: list[Unavailable] = []
        blocks, taken = self._blocks(batch, waits), 0
        for encoded in self._encoder.encode(blocks, "optional" if self._wants_predictions else "required"):
            yield self._steps(map(self._learn, [encoded]), batch, taken)
            taken = encoded.end
        if waits:
            raise waits[0]

    def _blocks(self, batch: Batch, waits: list[Unavailable]) -> Iterator[Block]:
        """The messages before one that must wait are still learned."""
        try:
            yield from self._advice.looked_over(
                self._decoder.blocks(batch, as_dicts=self.settings.label_wait > 0)
            )
        except Unavailable as wait:
            waits.append(wait)

    def _steps(self, lessons: Iterator[Learned], batch: Batch, taken: int) -> Job:
        counts, results = self.learner.counts(), dict(self.late_labels.results)
        wrong_clocks = self.late_labels.clock.time.wrong
        for learned in lessons:
            processed = self._outputs(learned, batch)
            counts_before, counts = counts, self.learner.counts()
            self._counters.add(learned.end - taken, counts - counts_before, len(processed.predictions))
            for result, total in self.late_labels.results.items():
                self._counters.late_labels[result] += total - results[result]
                results[result] = total
            self._advice.watch(learned, learned.end - taken, processed.rejections, counts.names_recycled)
            self._counters.wrong_clocks += self.late_labels.clock.time.wrong - wrong_clocks
            taken, wrong_clocks = learned.end, self.late_labels.clock.time.wrong
            self._log_new_warnings()
            yield processed

    def _log_new_warnings(self) -> None:
        standing = self.warnings
        for warning in standing:
            if warning not in self._logged:
                log.warning("%s", warning, extra={"model": self.model})
        self._logged = set(standing)

    def _learn(self, encoded: Encoded) -> Learned:
        """Without late labels, each record is predicted and learned as it comes."""
        end, examples, positions, ids, rejections = encoded
        forecasts = self.learner.run(examples, waits=Waits(), explain=self._explain)
        return Learned(end, examples, forecasts, positions, ids, rejections)

    def _learn_late(self, batch: Batch) -> Iterator[Learned]:
        waits: list[Unavailable] = []
        yield from self._course.learn(self._blocks(batch, waits), batch)
        if waits:
            raise waits[0]

    def _outputs(self, learned: Learned, batch: Batch) -> Processed:
        rejections = [(index, with_flags(rejection)) for index, rejection in learned.rejections]
        for _, rejection in rejections:
            self._counters.rejected[rejection.reason.value] += 1
            self.rejected[rejection.reason.value] += 1
        if not self._wants_predictions:
            return Processed([], rejections, learned.end)
        predictions = predictions_of(learned.forecasts, learned.ids, self.model, self.settings)
        for position, prediction in zip(learned.positions, predictions, strict=True) if self._lines else ():
            prediction["line"] = batch.positions[position]
        messages = map(msgspec.json.encode, predictions)
        return Processed(list(zip(learned.positions, messages, strict=True)), rejections, learned.end)

    def report(self) -> dict[str, Any]:
        return report_of(self.model, self.learner, self._copy, self._own_counts())

    def view(self, waiting_elsewhere: int = 0) -> ModelView:
        return ModelView(
            self.settings, self.model, self.learner, self._copy, self._own_counts(waiting_elsewhere)
        )

    def _own_counts(self, waiting_elsewhere: int = 0) -> dict[str, Any]:
        return {
            "restarts": (self.serving or self).learner.counts().restarts,
            "rejected": self.rejected.total(),
            "rejected_by_reason": dict(sorted(self.rejected.items())),
            "waiting_records": len(self.late_labels.records) + waiting_elsewhere,
            "late_labels": dict(self.late_labels.results),
            "wrong_clocks": self.late_labels.clock.time.wrong,
            "warnings": self.warnings,
        }
