"""Records and labels as messages for a model whose records wait, with their ids and times beside them."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np

from mistakebound.encoding.events import EITHER, UNDATED, Events
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples
from mistakebound.encoding.roles import Id, checked_id
from mistakebound.encoding.times import instant
from mistakebound.model.answers import Answers
from mistakebound.model.model import Model
from mistakebound.numerics.arrays import Ints
from mistakebound.rejection import Reason, Rejection

MOST_PENDING = 256


class Message(NamedTuple):
    features: dict[str, float]
    label: int = UNLABELLED
    weight: float = 1.0
    id: Id = None
    time: int = UNDATED
    kind: int = EITHER


class Messages:
    """They are taken together at the next question, which gives what taking each at once would."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._held: list[Message] = []

    def add(self, message: Message) -> None:
        self._held.append(message)
        if len(self._held) >= MOST_PENDING:
            self.take()

    def take(self, *more: Message) -> list[Answers]:
        messages, self._held = [*self._held, *more], []
        if not messages:
            return []
        builder = Builder()
        for message in messages:
            builder.add(message.features, message.label, message.weight)
        _, _, _, ids, times, kinds = zip(*messages, strict=True)
        return self.take_all(builder.examples(), ids, times, np.array(kinds, np.int8))

    def take_all(
        self, examples: Examples, ids: Sequence[Id], times: Sequence[int], kinds: Ints | None = None
    ) -> list[Answers]:
        """The labels are the model's own numbers."""
        classes, count = self._model.learner.classes, len(ids)
        events = Events(
            count, examples, list(range(count)), list(ids), kinds=kinds, times=np.array(times, int)
        )
        events.classes = list(classes.names) if classes else []
        return list(self._model.take(events))

    def time_of(self, x: Any, given: object = None) -> int:
        """The one given, or else the record's own."""
        name = self._model.settings.event_time
        if given is None and name and hasattr(x, "items"):
            flat = self._model.encoder.fields.flat({str(key): value for key, value in x.items()})
            return instant(name, flat.get(name), self._model.settings.date_order) or UNDATED
        return instant("time", given, self._model.settings.date_order) or UNDATED


def read_id(given: object) -> Id:
    plain = given.item() if isinstance(given, np.generic) else given
    identity = checked_id("id", str(plain) if isinstance(plain, UUID) else plain)
    if identity is None:
        raise Rejection(Reason.BAD_ID, "there is no id, so record and label cannot be paired")
    return identity
