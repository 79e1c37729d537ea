"""One batch under late labels, in which a record is learned apart from the forecast that it was served."""

from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED, Examples
from mistakebound.learner import Learner
from mistakebound.numerics.arrays import Records
from mistakebound.predictors.blend import FORECAST
from perceptrond.pipeline.late.queue import Entry


class Lessons:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._clear()

    def _clear(self) -> None:
        self._predicted_at: dict[int, int] = {}  # By a record's number, its example in this batch.
        self._lacking_forecasts: list[Entry] = []
        self._served: list[tuple[int, int | bytes]] = []  # An example, and the forecast that it was served.
        self._serving_labels: dict[int, int] = {}  # By example.

    def keep(self, record: dict[str, Any], example: int, number: int, identity: str, time: int) -> Entry:
        """An entry from which the record that is predicted at `example` can be learned later."""
        entry = Entry(identity, time, msgspec.json.encode(record), number=number)
        self._predicted_at[number] = example
        self._lacking_forecasts.append(entry)
        return entry

    def labelled(self, entry: Entry, label: int) -> Entry:
        """A copy with its label, named by its number, since its id is free to come again."""
        copy = msgspec.structs.replace(entry, id=str(entry.number), label=label)
        if not copy.forecast:
            self._lacking_forecasts.append(copy)
        return copy

    def teach(self, entry: Entry, label: int) -> None:
        example = self._encoder.add(msgspec.json.decode(entry.body), label)
        self._served.append((example, entry.forecast or self._predicted_at[entry.number]))

    def teach_serving(self, entry: Entry, label: int) -> None:
        self._serving_labels[len(self._encoder)] = label
        self.teach(entry, UNLABELLED)

    def run(self, examples: Examples, learner: Learner, serving: Learner | None) -> Records:
        """Run the batch, judging each late label against the forecast that its record was served."""
        count = len(examples.rows.labels)
        served, kept = np.arange(count), []
        for example, forecast in self._served:
            if isinstance(forecast, bytes):
                kept.append(forecast)
                forecast = count + len(kept) - 1
            served[example] = forecast
        earlier = np.frombuffer(b"".join(kept), FORECAST)
        if serving is None:
            forecasts = learner.run(examples, served, earlier)
        else:
            forecasts = serving.run(self._as_serving_sees(examples), served, earlier)
            judged = np.concatenate([forecasts, earlier], dtype=FORECAST)
            forecasts["score"] = learner.run(examples, served + count, judged)["score"]
        data, size = forecasts.tobytes(), FORECAST.itemsize
        for entry in self._lacking_forecasts:
            start = self._predicted_at[entry.number] * size
            entry.forecast = data[start : start + size]
        self._clear()
        return forecasts

    def _as_serving_sees(self, examples: Examples) -> Examples:
        labels = np.full_like(examples.rows.labels, UNLABELLED)
        labels[list(self._serving_labels)] = list(self._serving_labels.values())
        return examples._replace(rows=examples.rows._replace(labels=labels))
