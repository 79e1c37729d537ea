"""Records that a frozen copy answers for good, and that the model then takes as answered."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mistakebound.encoding.encoder import Encoder, Record
from mistakebound.encoding.events import EITHER, Events
from mistakebound.encoding.roles import Id
from mistakebound.learner.learner import Learner
from mistakebound.learner.steps import STEP
from mistakebound.model.answers import Prediction
from mistakebound.model.frozen import Frozen
from mistakebound.numerics.arrays import Records, fill, record
from mistakebound.promise import decision
from mistakebound.promise.rule import FLAGS, PROMISE
from mistakebound.rejection import Reason, Rejection, quoted

_LIMITS = {
    **dict.fromkeys(("probability", "positive", "bold", "blind"), (0, 1)),
    "chances": (0, 1.001),
    "decision": (-1, 1),
    "previous_label": (-1, np.inf),
    **dict.fromkeys(("age", "known", "classes", "labels"), (0, 1e18)),
}
_USUAL_LIMITS = (-1e9, 1e9)


class Receipt(NamedTuple):
    """What an answer's label is held against. It has been outside, so nothing in it is trusted."""

    forecast: bytes
    promise: str | None  # That it was decided under.
    classes: list[str]  # Those that it lists. The copy's numbers for them may not be the model's.


class Decider:
    """One thread's decisions from one frozen copy. Each is made in the light of those before it."""

    def __init__(self, view: Frozen, lacking: Sequence[Receipt] = ()) -> None:
        """`lacking` are the caller's earlier decisions that the copy has not booked."""
        self.view, self._promise = view, record(PROMISE)
        self._encoder = Encoder(view.settings, joins=True)
        fill(self._promise, view.scorer.model.memory.promise)
        if self.keeps_score and (own := [each for each in lacking if each.promise == view.settings.promise]):
            forecasts = np.frombuffer(b"".join(each.forecast for each in own), view.scorer.receipt).copy()
            steps, labels = np.zeros(len(own), STEP), np.zeros(len(own), np.int32)
            forecasts["promise"] = self._promise.number
            steps["served"], steps["serves"], steps["answered"] = np.arange(len(own)), True, True
            decision.run(self._promise, forecasts, steps, labels, labels, view.scorer.model.rules.window)

    @property
    def keeps_score(self) -> bool:
        """Only a flag's cost is known before its label."""
        return bool(self._promise.kind == FLAGS)

    def ids_of(self, messages: Sequence[Record], labels: bool) -> tuple[list[Id], Rejection | None]:
        """Up to the first that the model would not take for a record with an id, or a label, and why not."""
        ids: list[Id] = []
        for events in self._encoder.encode([messages]):
            found, sizes = list(events.rejections), np.diff(events.examples.rows.starts)
            assert events.kinds is not None
            for at, identity, kind, size in zip(
                events.positions, events.ids, events.kinds, sizes, strict=True
            ):
                if identity is None:
                    field = quoted(self.view.settings.id)
                    found.append((at, Rejection(Reason.BAD_ID, f"there is no id in field {field}")))
                elif not labels and (kind != EITHER or not size):
                    bare = Rejection(Reason.BAD_VALUE, "the record has no field to decide by")
                    found.append((at, events.doubts.get(at, bare)))
            ids += events.ids
            if found:
                at, why = min(found, key=lambda each: each[0])
                return ids[:at], why.spelled(self.view.spell)
        return ids, None

    def decide(self, records: Sequence[Record], explain: int) -> Iterator[tuple[Prediction, Receipt]]:
        """For records that `ids_of` has passed."""
        for events in self._encoder.encode([records], "unread"):
            forecasts = self.view.scorer.predict(
                self.view.finished(events, deciding=True), explain, promise=self._promise
            )
            for prediction, forecast in zip(
                self.view.worded(events, forecasts), forecasts.records, strict=True
            ):
                classes = list(prediction.get("probabilities", ()))
                yield prediction, Receipt(forecast.tobytes(), self.view.settings.promise, classes)


def is_sound(receipt: Receipt, kind: np.dtype[Any]) -> bool:
    """Whether a forecast could be like this. Compiled code checks nothing."""
    if len(receipt.forecast) != kind.itemsize:
        return False
    forecast, names = np.frombuffer(receipt.forecast, kind), kind.names or ()
    for name in names:
        least, most = _LIMITS.get(name, _USUAL_LIMITS)
        if not all(least <= value <= most for value in forecast[name].ravel().tolist()):
            return False
    return len(receipt.classes) == (
        min(forecast["classes"][0], forecast["labels"].size) if "labels" in names else 0
    )


def by_event(given: Mapping[int, Receipt], events: Events, learner: Learner) -> dict[int, Records]:
    """`given` is by position, and must be sound."""
    found = {}
    for event, position in enumerate(events.positions):
        if (receipt := given.get(position)) and events.ids[event] is not None:
            forecast = found[event] = np.frombuffer(receipt.forecast, learner.receipt).copy()
            kept = receipt.promise is not None and receipt.promise == learner.settings.promise
            forecast["promise"] = learner.model.memory.promise.number if kept else 0
            if learner.classes:
                numbers = [learner.classes.numbers.get(name, 0) for name in receipt.classes]
                forecast["labels"][0] = numbers + [0] * (forecast["labels"].size - len(numbers))
    return found


def held_against(steps: Records, receipts: Records | None, given: Mapping[int, Records]) -> Records | None:
    """Point the steps of answered records, and of their labels, at the answers. Returns all the receipts."""
    answered = steps["answered"].nonzero()[0]
    if not len(answered):
        return receipts
    parts = [] if receipts is None else [receipts]
    places = np.arange(len(steps) + sum(map(len, parts)))
    places[answered] = len(places) + np.arange(len(answered))
    steps["served"] = places[steps["served"]]
    parts += [given[event] for event in steps["event"][answered].tolist()]
    return np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)
