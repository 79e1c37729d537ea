"""Records that wait for their labels, and labels that wait for their records."""

import math
from typing import Any

import msgspec
import numpy as np

from mistakebound.arrays import Records
from mistakebound.blend import FORECAST
from mistakebound.encoding import Encoder
from mistakebound.examples import UNLABELLED, Examples
from mistakebound.learner import Learner
from mistakebound.rejection import Reason, Rejection, quoted
from perceptrond.counters import LATE_LABEL_RESULTS
from perceptrond.journal import Entry, Journal
from perceptrond.settings import ModelSettings

_POSITIVE, _NEGATIVE = b"+", b"-"
_LABELLED, _EXPIRED = b"labelled", b""


class LateLabels:
    """Pairs each record with its label, and adds to the encoder what is to be scored or learned."""

    def __init__(self, settings: ModelSettings, encoder: Encoder, learner: Learner) -> None:
        self._settings, self._encoder, self._learner = settings, encoder, learner
        self._timeout = math.inf if settings.label_timeout is None else 1000 * settings.label_timeout
        self.records, self._early_labels = Journal(), Journal()
        self._settled = Journal()  # The latest ids whose wait is over: a repeat must not be learned again.
        self.journals = (self.records, self._early_labels, self._settled)
        self._knows_negatives = bool(learner.tally.true_negative + learner.tally.false_positive)
        self.results = dict.fromkeys(LATE_LABEL_RESULTS, 0)
        self._scored: dict[str, int] = {}  # The example of this batch at which a waiting record was scored.
        self._served: list[tuple[int, int | bytes]] = []  # An example, and the forecast that it was served.
        self._base_rates: dict[int, Records] = {}  # By example, what is served in the model's place.

    def take(self, record: dict[str, Any], label: int, identity: str | None, time: int) -> int | None:
        """Take a message. Returns the example that holds its prediction, or None if it is only a label."""
        if label != UNLABELLED and (self._is_known(identity) or not self._encoder.has_features(record)):
            self._take_label(label, self._required(identity), time)
            return None
        example = len(self._encoder)
        if label != UNLABELLED:
            self._add(record, label)
            if identity is not None:
                self.results["repeated"] += self._early_labels.pop(identity) is not None
                self._settle(identity, _LABELLED)
        else:
            self._take_record(record, self._required(identity), time)
        self._end_waits(time)
        return example

    def _add(self, record: dict[str, Any], label: int) -> int:
        example = self._encoder.add(record, label)
        self._knows_negatives |= label < 0
        return example

    def _is_known(self, identity: str | None) -> bool:
        return identity is not None and bool(self.records.get(identity) or self._settled.get(identity))

    def _required(self, identity: str | None) -> str:
        if identity is None:
            field = quoted(self._settings.id)
            raise Rejection(
                Reason.BAD_ID, f"there is no id in field {field}, so record and label cannot be paired"
            )
        return identity

    def _take_record(self, record: dict[str, Any], identity: str, time: int) -> None:
        early = self._early_labels.get(identity)
        example = self._add(record, UNLABELLED if early is None else 1 if early.body == _POSITIVE else -1)
        if early is not None:
            self.results["matched"] += 1
            self._early_labels.pop(identity)
            self._settle(identity, _LABELLED)
        elif self._is_known(identity):
            self.results["repeated"] += 1
        elif self._settings.unlabelled_is == "negative" and not self._knows_negatives:
            forecast = self._base_rates[example] = self._base_rate()
            self.records.add(Entry(identity, time, msgspec.json.encode(record), forecast.tobytes()))
        else:
            self._scored[identity] = example
            self.records.add(Entry(identity, time, msgspec.json.encode(record)))

    def _base_rate(self) -> Records:
        """Until a wait has ended, the model has met only positives, and would call everything positive."""
        forecast, positives = np.zeros((), FORECAST), self.results["matched"]
        forecast["probability"] = (positives + 1) / (positives + len(self.records) + 2)
        forecast["positive"] = forecast["probability"] > self._settings.threshold
        return forecast

    def _take_label(self, label: int, identity: str, time: int) -> None:
        self._end_waits(time)
        if waiting := self.records.pop(identity):
            self.results["matched"] += 1
            self._end_wait(waiting, label, _LABELLED)
        elif settled := self._settled.get(identity):
            self.results["repeated" if settled.body == _LABELLED else "unmatched"] += 1
        elif self._early_labels.get(identity):
            self.results["repeated"] += 1
        else:
            self._early_labels.add(Entry(identity, time, _POSITIVE if label > 0 else _NEGATIVE))
            self._end_waits(time)

    def _end_waits(self, now: int) -> None:
        while waiting := self._pop_overdue(self.records, now):
            self.results["expired"] += 1
            self._end_wait(
                waiting, -1 if self._settings.unlabelled_is == "negative" else UNLABELLED, _EXPIRED
            )
        while self._pop_overdue(self._early_labels, now):
            self.results["unmatched"] += 1

    def _pop_overdue(self, queue: Journal, now: int) -> Entry | None:
        if count := len(queue):
            oldest = queue.oldest()
            if count > self._settings.label_wait or now - oldest.time > self._timeout:
                return queue.pop(oldest.id)
        return None

    def _end_wait(self, waiting: Entry, label: int, how: bytes) -> None:
        self._settle(waiting.id, how)
        served = self._scored.pop(waiting.id, waiting.forecast)
        if label != UNLABELLED:
            self._served.append((len(self._encoder), served))
            self._add(msgspec.json.decode(waiting.body), label)

    def _settle(self, identity: str, how: bytes) -> None:
        self._settled.add(Entry(identity, 0, how))
        while len(self._settled) > self._settings.label_wait:
            self._settled.pop(self._settled.oldest().id)

    def run(self, examples: Examples) -> Records:
        """Run the batch, judging each late label against the forecast that its record was served."""
        count = len(examples.rows.labels)
        served, earlier = np.arange(count), []
        for example, forecast in self._served:
            if isinstance(forecast, bytes):
                earlier.append(forecast)
                forecast = count + len(earlier) - 1
            served[example] = forecast
        forecasts = self._learner.run(examples, served, np.frombuffer(b"".join(earlier), FORECAST))
        data, size = forecasts.tobytes(), FORECAST.itemsize
        for identity, example in self._scored.items():
            if waiting := self.records.get(identity):
                waiting.forecast = data[example * size : (example + 1) * size]
        for example, forecast in self._base_rates.items():
            for field in ("probability", "positive"):
                forecasts[field][example] = forecast[field]
        self._scored, self._served, self._base_rates = {}, [], {}
        return forecasts
