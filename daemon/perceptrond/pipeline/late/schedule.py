"""What is scored or learned when, with which label, and against which forecast."""

from typing import Any, NamedTuple

import msgspec
import numpy as np

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import UNLABELLED, Examples
from mistakebound.encoding.roles import Id
from mistakebound.learner.learner import Learner
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.promise.decision import Waits
from mistakebound.rejection import Rejection
from perceptrond.errors import UsageError
from perceptrond.pipeline.late.queue import Entry

# What one schedule may hold, so that no turn of the loop is long and no batch is large.
_MOST_STEPS, _MOST_SIZE = 8192, 1 << 20
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class Learned(NamedTuple):
    """One piece of a batch, after the learner has seen it."""

    end: int  # The place in the batch after its last message.
    examples: Examples
    forecasts: Forecasts  # For the messages at `positions`.
    positions: list[int]
    ids: list[Id]
    rejections: list[tuple[int, Rejection]]


class Schedule:
    """Steps over a piece's examples, and over the waiting records whose turn has come."""

    def __init__(self, examples: Examples, encoder: Encoder, has_turns: bool) -> None:
        self._examples, self._encoder = examples, encoder
        self._sources: list[int] = []  # By step, its example. The revived ones follow the piece's own.
        self._labels: list[int] = []
        self._turns: dict[int, int] = {}  # By step, the serving copy's labels.
        self._waits = Waits(turns=self._turns if has_turns else None)
        self._sizes, self._revived_size = _sizes(examples), 0
        self._served: dict[int, bytes | int] = {}
        self._revived: list[bytes] = []
        self._predicted_at: dict[int, int] = {}  # By a record's number, its step.
        self._lacking_receipts: list[Entry] = []
        self.chores = 0  # Waits ended, whether or not they made a step.

    @property
    def full(self) -> bool:
        return (
            len(self._labels) >= _MOST_STEPS or self.chores >= _MOST_STEPS or self._revived_size >= _MOST_SIZE
        )

    def add(self, example: int, label: int) -> int:
        """Returns the step's number."""
        self._sources.append(example)
        self._labels.append(label)
        return len(self._labels) - 1

    def keep(self, record: dict[str, Any], step: int, number: int, identity: str, time: int) -> Entry:
        """An entry from which the record that is predicted at `step` can be learned later."""
        entry = Entry(
            identity, time, msgspec.json.encode(self._encoder.fields.split(record)[0]), number=number
        )
        entry.size, self._predicted_at[number] = self._sizes[self._sources[step]], step
        if not self._labels[step]:
            self._waits.begun.append(step)
        self._lacking_receipts.append(entry)
        return entry

    def labelled(self, entry: Entry, label: int) -> Entry:
        """A copy with its label, named by its number, since its id is free to come again."""
        copy = msgspec.structs.replace(entry, id=str(entry.number), label=label)
        if not copy.receipt:
            self._lacking_receipts.append(copy)
        return copy

    def teach(self, entry: Entry, label: int) -> int:
        if entry.receipt:
            step = self.add(len(self._sizes) + len(self._revived), label)
            self._revived.append(entry.body)
            self._revived_size += entry.size or 8 * len(entry.body)
        else:
            step = self.add(self._sources[self._predicted_at[entry.number]], label)
        self._served[step] = entry.receipt or self._predicted_at[entry.number]
        return step

    def teach_serving(self, entry: Entry, label: int, *, again: bool = False) -> None:
        step = self.teach(entry, UNLABELLED)
        self._turns[step] = label
        self._waits.late_turns += [step] * again

    def expire(self, entry: Entry) -> None:
        """Tell the promise that a label will never come."""
        self._waits.expired.append(self.teach(msgspec.structs.replace(entry, body=b"{}", size=1), UNLABELLED))

    def run(self, learner: Learner, serving: Learner | None, explain: int) -> tuple[Examples, Forecasts]:
        """Take the steps, judging each late label against the forecast that its record was served.

        Returns the examples as the model that serves has learned them.
        """
        examples, shown = self._examples.join(*self._encode_revived()).select(self._sources), None
        if serving:
            in_turn = examples.with_labels(
                [self._turns.get(step, UNLABELLED) for step in range(len(examples))]
            )
            shown = serving.run(in_turn, self._served, waits=Waits(), explain=explain)
        examples = examples.with_labels(self._labels)
        forecasts = learner.run(examples, self._served, shown, self._waits, 0 if serving else explain)
        steps = [self._predicted_at[entry.number] for entry in self._lacking_receipts]
        for entry, receipt in zip(self._lacking_receipts, forecasts[steps].receipts(), strict=True):
            entry.receipt = receipt
        return in_turn if serving else examples, forecasts

    def _encode_revived(self) -> list[Examples]:
        try:
            pieces = list(self._encoder.encode([list(map(_decode, self._revived))], "unread"))
            for piece in pieces:
                for _, rejection in piece.rejections:
                    raise rejection
        except (msgspec.DecodeError, ValueError) as error:
            raise UsageError(f"A saved record that waited for its label is corrupt: {error}.") from None
        return [piece.examples for piece in pieces]


def _sizes(examples: Examples) -> list[int]:
    """In the encoder's units: four for a feature, and one for four characters of its name."""
    lengths = np.fromiter(map(len, examples.names), np.int64, len(examples.names))[examples.name_numbers]
    return np.diff(np.concatenate([[0], (4 + lengths // 4).cumsum()])[examples.rows.starts]).tolist()
