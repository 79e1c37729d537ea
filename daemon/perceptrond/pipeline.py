"""One model's way through: decode, encode, `Model.take`, outputs and counters."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import msgspec

from mistakebound.encoding.encoder import Block, Labelling
from mistakebound.encoding.events import Events
from mistakebound.model.answers import Answers, Prediction
from mistakebound.model.frozen import Frozen
from mistakebound.model.model import Model
from mistakebound.model.warm_up import warm_up
from mistakebound.monitoring.findings import Finding
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings
from perceptrond.counters import Counters, totals_of
from perceptrond.errors import Unavailable, UsageError
from perceptrond.logs import say_compiling
from perceptrond.messages.batch import Batch, Payload
from perceptrond.messages.decoder import Decoder
from perceptrond.settings import MessageSettings, flag
from perceptrond.wording.labels import UNLABELLED

log = logging.getLogger(__name__)


class Processed(NamedTuple):
    """Each prediction and rejection comes with its message's place in the batch."""

    predictions: list[tuple[int, bytes]]
    rejections: list[tuple[int, Rejection]]
    taken: int  # How many of the batch's messages have been dealt with so far.
    unmatched: Sequence[bytes] = ()  # The origins of labels that will never be used.


Job = Iterator[Processed]


def prepare(like: Settings | None = None) -> None:
    """Load the compiled code for such a model, or compile it and say so."""
    warm_up(say_compiling, like)


class Pipeline:
    def __init__(
        self,
        start: Model | Settings,
        number: int = 0,
        *,
        counters: Counters | None = None,
        predictions: bool = False,
        amend: Callable[[list[Prediction], list[int], Batch], None] | None = None,
        messages: MessageSettings | None = None,
        labels_topic: str | None = None,
        origin: Callable[[Batch, int], bytes] | None = None,
    ) -> None:
        """It goes on with a model, or begins one. `amend` sees predictions before they become JSON."""
        try:
            self.model = start if isinstance(start, Model) else Model(start, number)
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._counters, self._wants_predictions, self._amend = counters or Counters(), predictions, amend
        self.decoder = Decoder(self.model.settings, messages or MessageSettings(), labels_topic)
        self._origin = origin
        self._logged: set[Finding] = set()
        self._logged_mode: str | None = None

    def process(self, payloads: Sequence[Payload], times: Sequence[int] = ()) -> Processed:
        """All the steps of one batch."""
        steps = list(chain.from_iterable(self.jobs(Batch(payloads, times=times))))
        predictions = [each for step in steps for each in step.predictions]
        return Processed(predictions, [each for step in steps for each in step.rejections], len(payloads))

    def jobs(self, batch: Batch, decoded: bool = False) -> Iterator[Job]:
        """Making a job touches no model, so the next may be made while another thread takes one's steps."""
        if not len(batch):  # There may still be waits to end.
            yield self._steps(None, batch, 0)
            return
        waits: list[Unavailable] = []
        labels: Labelling = "optional" if self._wants_predictions else "required"
        taken = 0
        blocks: Iterable[Any] = [batch.payloads] if decoded else self._blocks(batch, waits)
        for events in self.model.encode(blocks, labels, batch.times):
            yield self._steps(events, batch, taken)
            taken = events.end
        if waits:
            raise waits[0]

    def _blocks(self, batch: Batch, waits: list[Unavailable]) -> Iterator[Block]:
        """The messages before one that must wait are still learned."""
        try:
            yield from self.decoder.blocks(batch)
        except Unavailable as wait:
            waits.append(wait)

    def _steps(self, events: Events | None, batch: Batch, taken: int) -> Job:
        model, totals = self.model, totals_of(self.model)
        origin = partial(self._origin, batch) if self._origin else None
        for answers in model.take(events, model.settings.explain if self._wants_predictions else 0, origin):
            processed = self._outputs(answers, batch)._replace(unmatched=answers.unmatched)
            before, totals = totals, totals_of(model)
            self._counters.add(answers.end - taken, len(processed.predictions), before, totals)
            taken = answers.end
            self._log_new_findings()
            yield processed

    def _outputs(self, answers: Answers, batch: Batch) -> Processed:
        rejections = [(index, rejection.spelled(flag)) for index, rejection in answers.rejections]
        if not self._wants_predictions:
            return Processed([], rejections, answers.end)
        predictions = answers.predictions(self.model.number, self.model.settings.promise is not None)
        if self._amend:
            self._amend(predictions, answers.positions, batch)
        messages = map(msgspec.json.encode, predictions)
        return Processed(list(zip(answers.positions, messages, strict=True)), rejections, answers.end)

    def end(self) -> None:
        """The input is over: say what is left to say of it."""
        self.model.checks.ended = True
        self._log_new_findings()

    def _log_new_findings(self) -> None:
        standing = [*self.model.findings(), *self.decoder.findings]
        for finding in standing:
            if finding not in self._logged:
                log.warning("%s", finding.text(flag), extra={"model": self.model.number})
        self._logged = set(standing)
        if (mode := self.model.unlabelled_is) and mode != self._logged_mode:
            log.info(UNLABELLED[mode], extra={"model": self.model.number, "unlabelled_is": mode})
        self._logged_mode = mode

    def report(self) -> dict[str, Any]:
        return self.model.report(flag, self.decoder.findings)

    def view(self) -> Frozen:
        return self.model.frozen(flag, self.decoder.findings, self.decoder.record)
