"""A body for /decide or /label into messages for the topic. None is sent unless all are sound."""

import hashlib
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import msgspec

from mistakebound.encoding.encoder import Record
from mistakebound.encoding.roles import LabelOnly, id_text
from mistakebound.model.decided import Decider
from mistakebound.model.frozen import Frozen
from mistakebound.rejection import MAX_RECORD_BYTES, Rejection
from perceptrond.kafka.delivering import Message
from perceptrond.kafka.partitioner import partition_of
from perceptrond.messages.batch import Partition
from perceptrond.messages.json import too_large
from perceptrond.messages.posted import LABEL_HEADERS, Answer
from perceptrond.web import scoring
from perceptrond.web.given import Given
from perceptrond.web.predict import view_of
from perceptrond.web.published import Board, Inlet
from perceptrond.web.query import Choice, partition_for
from perceptrond.web.refusal import Refusal

MOST_UNBOOKED = 50_000  # A model's decisions that are held against its copy, while its owner is behind.
_SLICE = 128  # Records that are decided while other requests wait.


class Sent(NamedTuple):
    body: bytes  # To answer with, once each has its offset.
    offsets: list[Future[int]]


class _Checked(NamedTuple):
    record: Record
    message: Message  # With no headers yet.
    digest: bytes
    warning: str | None


class Desk:
    """For any thread."""

    def __init__(self, board: Board, inlet: Inlet) -> None:
        self._board, (self._group, self._courier) = board, inlet
        self._deciders: dict[int, Decider] = {}
        self._unbooked: defaultdict[int, deque[Given]] = defaultdict(lambda: deque(maxlen=MOST_UNBOOKED))
        self._deciding = threading.Lock()

    def label(self, body: bytes, choice: Choice) -> Sent:
        checked, _ = self._checked(body, choice, labels=True)
        offsets = [self._courier.send(each.message._replace(headers=LABEL_HEADERS)) for each in checked]
        return Sent(msgspec.json.encode({"accepted": len(offsets)}), offsets)

    def decide(self, body: bytes, choice: Choice, explain: int | None) -> Sent:
        checked, is_list = self._checked(body, choice, labels=False)
        self._courier.connect()  # Before any decision is made that could not be sent.
        answers: list[Given] = []
        for model, run in groupby(checked, lambda each: each.message.partition.number % self._group.models):
            records = list(run)
            for start in range(0, len(records), _SLICE):
                with self._deciding:
                    answers += self._answers(model, records[start : start + _SLICE], explain)
        text = b",".join(given.answer.prediction for given in answers)
        return Sent(b"[%s]" % text if is_list else text, [given.offset for given in answers if given.offset])

    def _checked(self, body: bytes, choice: Choice, labels: bool) -> tuple[list[_Checked], bool]:
        views = self._board.followed | self._board.owned
        view = view_of(self._board, min(views, default=0))  # They all read a record alike.
        if view.settings.id is None:
            raise Refusal(
                403, "This route is off, since a label finds its record by id. Start the daemon with --id."
            )
        values, is_list = scoring.values_in(body)
        checked = scoring.each_of(partial(self._check, Decider(view), choice, labels), values, is_list)
        for model in (
            () if labels else {each.message.partition.number % self._group.models for each in checked}
        ):
            view_of(self._board, model)
        return checked, is_list

    def _check(
        self, decider: Decider, choice: Choice, labels: bool, values: Sequence[Any]
    ) -> list[_Checked | Rejection]:
        """Up to the first that is rejected."""
        records = list(map(decider.view.read, values))
        records = [LabelOnly(each) if labels and type(each) is dict else each for each in records]
        ids, rejection = decider.ids_of(records, labels)
        checked: list[_Checked | Rejection] = []
        for value, record, identity in zip(values, records, ids, strict=False):
            text, key = msgspec.json.encode(value, order="sorted"), (id_text(identity) or "").encode()
            key = key if choice.key is None else choice.key
            partition, warning = self._partition(key, choice.model, labels)
            digest = hashlib.blake2b(text, digest_size=16).digest()
            each = _Checked(
                record, Message(partition, key, text, []), digest, None if choice.key is None else warning
            )
            checked.append(too_large(text) if len(text) > MAX_RECORD_BYTES else each)
        return [*checked, rejection] if rejection else checked

    def _partition(self, key: bytes, model: int | None, labels: bool) -> tuple[Partition, str | None]:
        group, (number, warning) = self._group, partition_for(key, self._board)
        if labels and group.labels_topic:  # Every model reads all of it.
            return Partition(group.labels_topic, partition_of(key, self._board.label_partitions)), None
        if model is not None and number % group.models != model:
            if not (own := self._board.partitions_of(model)):
                raise Refusal(400, f"No partition of the topic feeds model {model}. Choose another.")
            number = own[number % len(own)]
        return Partition(group.topic, number), warning

    def _answers(self, model: int, checked: list[_Checked], explain: int | None) -> list[Given]:
        decider = self._decider(model)
        found = {each.digest: given for each in checked if (given := self._board.answers.get(each.digest))}
        new = list({each.digest: each for each in checked if each.digest not in found}.values())
        explain = decider.view.settings.explain if explain is None else explain
        decided = decider.decide([each.record for each in new], explain)
        for each, (prediction, receipt) in zip(new, decided, strict=True):
            answer = Answer(
                msgspec.json.encode(scoring.warned(prediction, each.warning)), each.digest, receipt
            )
            found[each.digest] = Given(answer, each.message.partition)
            self._board.answers.add(found[each.digest])
        for each in checked:
            given = found[each.digest]
            if given.partition and given.needs_writing():
                headers = given.answer.headers(self._group.group)
                given.offset = self._courier.send(
                    each.message._replace(partition=given.partition, headers=headers)
                )
                if decider.keeps_score:
                    self._unbooked[model].append(given)
        return [found[each.digest] for each in checked]

    def _decider(self, model: int) -> Decider:
        """A new copy goes on from this process's decisions that it has not booked."""
        view = view_of(self._board, model)
        if model not in self._deciders or self._deciders[model].view is not view:
            lacking = [given for given in self._unbooked[model] if self._lacks(view, given)]
            self._unbooked[model] = deque(lacking, MOST_UNBOOKED)
            self._deciders[model] = Decider(view, [given.answer.receipt for given in lacking])
        return self._deciders[model]

    def _lacks(self, view: Frozen, given: Given) -> bool:
        assert given.offset and given.partition
        if not given.offset.done():
            return True
        read_to = view.place.offsets(given.partition.topic) if view.place else {}
        return not given.offset.exception() and given.offset.result() >= read_to.get(
            given.partition.number, 0
        )
