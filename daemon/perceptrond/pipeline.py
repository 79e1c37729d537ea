"""One model's way through: decode, encode, `Model.take`, outputs and counters."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

import msgspec

from mistakebound.encoding.encoder import Block, Labelling, Table
from mistakebound.encoding.events import EITHER, Events
from mistakebound.encoding.roles import LabelOnly
from mistakebound.model.answers import Answers, Prediction
from mistakebound.model.frozen import Frozen
from mistakebound.model.model import Model
from mistakebound.model.warm_up import EVERY_PART, warm_up
from mistakebound.monitoring.findings import Finding
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings
from perceptrond.counters import Counters, totals_of
from perceptrond.errors import Unavailable, UsageError
from perceptrond.logs import say_compiling
from perceptrond.messages.batch import Batch, Payload
from perceptrond.messages.decoder import Decoder
from perceptrond.messages.json import as_record
from perceptrond.messages.posted import Answer, posted_in
from perceptrond.settings import MessageSettings, flag
from perceptrond.wording.labels import UNLABELLED

log = logging.getLogger(__name__)

_DAMAGED = [
    Finding(
        "damaged_answers",
        "some records have /decide's headers, but no answer that can be read, so they were predicted anew",
        "have whatever copies them leave the headers that begin with perceptrond- as they are, or out",
    )
]


class Processed(NamedTuple):
    """Each prediction and rejection comes with its message's place in the batch."""

    predictions: list[tuple[int, bytes]]
    rejections: list[tuple[int, Rejection]]
    taken: int  # How many of the batch's messages have been dealt with so far.
    records: Sequence[int] = ()  # The places of those that were records.
    answered: Sequence[Answer] = ()  # Those of /decide that now stand.
    unmatched: Sequence[tuple[int, bytes]] = ()  # As in `Answers`.
    used: Sequence[int] = ()


Job = Iterator[Processed]


def prepare(like: Settings = EVERY_PART) -> None:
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
        group: str | None = None,
        origin: Callable[[Batch, int], bytes] | None = None,
        sift: Callable[[Batch, Processed], Processed] | None = None,
    ) -> None:
        """It goes on with a model, or begins one. `amend` sees predictions before they become JSON.

        `sift` takes out what is not to be sent.
        """
        self._sift = sift
        try:
            self.model = start if isinstance(start, Model) else Model(start, number)
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._counters, self._wants_predictions, self._amend = counters or Counters(), predictions, amend
        self.decoder = Decoder(self.model.settings, messages or MessageSettings(), labels_topic)
        self._damaged: Sequence[Finding] = ()
        self._logged: set[Finding] = set()
        self.model.group, self._origin = group or self.model.group, origin
        self._logged_mode: str | None = None

    def process(self, payloads: Sequence[Payload], times: Sequence[int] = ()) -> Processed:
        """All the steps of one batch."""
        steps = list(chain.from_iterable(self.jobs(Batch(payloads, times=times))))
        predictions = [each for step in steps for each in step.predictions]
        return Processed(predictions, [each for step in steps for each in step.rejections], len(payloads))

    def jobs(self, batch: Batch, decoded: bool = False) -> Iterator[Job]:
        """Making a job touches no model, so the next may be made while another thread takes one's steps."""
        posted = posted_in(batch, self.model.group, self.model.number, self.model.learner.receipt)
        if posted.damaged:
            self._damaged = _DAMAGED
        if not len(batch):  # There may still be waits to end.
            yield self._steps(None, batch, 0, {})
            return
        waits: list[Unavailable] = []
        labels: Labelling = "optional" if self._wants_predictions or posted.answers else "required"
        taken = 0
        blocks: Iterable[Any] = [batch.payloads] if decoded else self._blocks(batch, waits)
        blocks = self._as_posted(blocks, batch, posted.is_label) if posted.is_label else blocks
        for events in self.model.encode(blocks, labels, batch.times, batch.keys):
            if posted.answers and not (self._wants_predictions or self.model.settings.label_wait):
                events = _without_useless(events, posted.answers, self.model.settings)
            yield self._steps(events, batch, taken, posted.answers)
            taken = events.end
        if waits:
            raise waits[0]

    def _blocks(self, batch: Batch, waits: list[Unavailable]) -> Iterator[Block]:
        """The messages before one that must wait are still learned."""
        try:
            yield from self.decoder.blocks(batch)
        except Unavailable as wait:
            waits.append(wait)

    def _as_posted(self, blocks: Iterable[Block], batch: Batch, is_label: dict[int, bool]) -> Iterator[Block]:
        """What came over HTTP is plain JSON, whatever the topic's other messages are."""
        positions = count()
        for block in blocks:
            records = list(block.records() if isinstance(block, Table) else block)
            for index, at in zip(range(len(records)), positions, strict=False):
                if at in is_label:
                    record = as_record(batch.payloads[at])
                    records[index] = LabelOnly(record) if is_label[at] and type(record) is dict else record
            yield records

    def _steps(self, events: Events | None, batch: Batch, taken: int, given: dict[int, Answer]) -> Job:
        model, totals = self.model, totals_of(self.model)
        explain = model.settings.explain if self._wants_predictions else 0
        origin = partial(self._origin, batch) if self._origin else None
        for answers in model.take(events, explain, origin, {at: each.receipt for at, each in given.items()}):
            processed = Processed(
                self._predictions(answers, batch, given) if self._wants_predictions else [],
                [(index, rejection.spelled(flag)) for index, rejection in answers.rejections],
                answers.end,
                answers.positions,
                [given[at] for at in answers.positions if at in given] if given else (),
                answers.unmatched,
                answers.used,
            )
            processed = self._sift(batch, processed) if self._sift else processed
            before, totals = totals, totals_of(model)
            if answers.rejections:
                self._counters.blame(rejection for _, rejection in answers.rejections)
            self._counters.add(answers.end - taken, len(processed.predictions), before, totals)
            taken = answers.end
            self._log_new_findings()
            yield processed

    def _predictions(
        self, answers: Answers, batch: Batch, given: dict[int, Answer]
    ) -> list[tuple[int, bytes]]:
        model = self.model
        predictions = answers.predictions(
            model.number, model.settings.promise is not None, model.lineage_name
        )
        if self._amend:
            self._amend(predictions, answers.positions, batch)
        messages = zip(answers.positions, map(msgspec.json.encode, predictions), strict=True)
        return (
            [(at, given[at].prediction if at in given else own) for at, own in messages]
            if given
            else list(messages)
        )

    def count_unmatched(self, labels: int) -> None:
        """Of those that it shares with other models."""
        before = totals_of(self.model)
        self.model.join.count_unmatched(labels)
        self._counters.add(0, 0, before, totals_of(self.model))

    def end(self) -> None:
        """The input is over: say what is left to say of it."""
        self.model.checks.ended = True
        self._log_new_findings()

    def _log_new_findings(self) -> None:
        standing = [*self.model.findings(), *self.decoder.findings, *self._damaged]
        for finding in standing:
            if finding not in self._logged:
                log.warning("%s", finding.text(flag), extra={"model": self.model.number})
        self._logged = set(standing)
        if (mode := self.model.unlabelled_is) and mode != self._logged_mode:
            log.info(UNLABELLED[mode], extra={"model": self.model.number, "unlabelled_is": mode})
        self._logged_mode = mode

    def report(self) -> dict[str, Any]:
        return self.model.report(flag, self.decoder.findings)

    def view(self, place: Any = None) -> Frozen:
        """`place` is how far it has read."""
        view = self.model.frozen(flag, [*self.decoder.findings, *self._damaged], as_record)
        view.place, view.clock = place, time.time
        return view


def _without_useless(events: Events, given: dict[int, Answer], settings: Settings) -> Events:
    """With no waiting and nowhere for its prediction, a record needs a label, unless it has been answered."""
    why = Rejection(
        Reason.NO_LABEL, f"there is no label in field {quoted(settings.label)}", "; {label} names its field"
    )
    bare = (~events.examples.labels.astype(bool) & (events.kinds == EITHER)).nonzero()[0].tolist()
    return events.without({event: why for event in bare if events.positions[event] not in given})
