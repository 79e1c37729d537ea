"""Several models and one labels topic. Each reads all of it, and keeps the labels of its own records.

Each also answers for a share of its partitions. A label there is unmatched once its wait has ended, and every
other model has committed past it without claiming it. Claims travel in the models' commits.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mistakebound.model.model import Model
from perceptrond.messages.batch import Partition
from perceptrond.snapshots import Claims, Ledger, Place
from perceptrond.topics.layout import Layout
from perceptrond.topics.offsets import Offsets
from perceptrond.topics.origins import read_origin

# While another model is down or far behind. Beyond this, the oldest count as unmatched without its word.
MOST_DOUBTFUL_BYTES = 32 << 20
MOST_CLAIM_BYTES = 32 << 20


class _Doubtful(NamedTuple):
    key: int
    partition: int
    offset: int


class SharedLabels:
    def __init__(self, layout: Layout, topic: str, model: int, saved: Ledger | None) -> None:
        saved = saved or Ledger()
        self._layout, self._topic, self._model = layout, topic, model
        self._others = [other for other in range(layout.models) if other != model]
        self._claims, self._made, self._heard = dict(saved.claims), saved.made, dict(saved.heard)
        self._used: list[int] = []
        self._doubtful: dict[_Doubtful, bytes] = {}
        self._unmatched: list[bytes] = []
        self.note([(int.from_bytes(each[:8]), each[8:]) for each in saved.doubtful], ())

    def answers_for(self, partition: Partition) -> bool:
        return partition.number % self._layout.models == self._model

    def note(self, unused: Sequence[tuple[int, bytes]], used: Sequence[int]) -> None:
        """The keys and origins of labels whose waits have ended, and the keys of those that met a record."""
        self._used += used
        for key, packed in unused:
            origin = read_origin(packed)
            if origin.topic == self._topic:
                self._doubtful[_Doubtful(key, origin.partition, origin.offset)] = packed
            else:  # No other model has seen it.
                self._unmatched.append(packed)

    def settle(self, places: Mapping[int, Place], at: Offsets, waiting: dict[int, bytes]) -> list[bytes]:
        """Hear the others' commits. Returns the unmatched, and takes what is claimed out of `waiting`."""
        claimed: dict[int, list[dict[int, int]]] = {}
        for other in self._others:
            for claims in self._hear(other, places.get(other), at):
                for key in np.frombuffer(claims.keys, "<u8", len(claims.keys) // 8).tolist():
                    claimed.setdefault(key, []).append(claims.read_to)

        def is_claimed(key: int, partition: int, offset: int) -> bool:
            return any(offset < read_to.get(partition, 0) for read_to in claimed.get(key, ()))

        for key in claimed.keys() & waiting.keys():
            origin = read_origin(waiting[key])
            if origin.topic == self._topic and is_claimed(key, origin.partition, origin.offset):
                del waiting[key]
        passed, held = self._passed(places), sum(map(len, self._doubtful.values()))
        unmatched, self._unmatched = self._unmatched, []
        for label in list(self._doubtful):
            taken = is_claimed(*label)
            if taken or label.offset < passed.get(label.partition, 0) or held > MOST_DOUBTFUL_BYTES:
                packed = self._doubtful.pop(label)
                held -= len(packed)
                unmatched += [] if taken else [packed]
        return unmatched

    def has_news(self, places: Mapping[int, Place]) -> bool:
        """Whether another model has made claims that it has not heard."""
        return any(_ledger(places.get(other)).made != self._heard.get(other, 0) for other in self._others)

    def ledger(self, places: Mapping[int, Place], at: Offsets) -> Ledger:
        """For a commit, after `settle`."""
        if self._used:
            read_to = {each.number: offset for each, offset in at.items() if each.topic == self._topic}
            self._claims[self._made] = Claims(read_to, np.array(self._used, "<u8").tobytes())
            self._used, self._made = [], self._made + 1
        heard = min(_ledger(places.get(other)).heard.get(self._model, 0) for other in self._others)
        held = sum(len(claims.keys) for claims in self._claims.values())
        for number in list(self._claims):
            if number < heard < self._made + 1 or held > MOST_CLAIM_BYTES:
                held -= len(self._claims.pop(number).keys)
        doubtful = [label.key.to_bytes(8) + packed for label, packed in self._doubtful.items()]
        return Ledger(dict(self._claims), self._made, dict(self._heard), doubtful)

    def mirrored(self, places: Mapping[int, Place], at: Offsets) -> Offsets:
        """For lag tools: its own partitions, and in those of the labels, the place of the slowest model."""
        passed = self._passed(places)
        return {
            each: min(offset, passed[each.number]) if each.topic == self._topic else offset
            for each, offset in at.items()
            if self.answers_for(each) and (each.topic != self._topic or each.number in passed)
        }

    def _hear(self, other: int, place: Place | None, at: Offsets) -> list[Claims]:
        """Claims count as heard only once it has read as far itself, since they may be for labels to come."""
        ledger, heard = _ledger(place), self._heard.get(other, 0)
        if place is None:
            return []
        heard = heard if heard <= ledger.made else 0  # That model has been restored from a backup.
        new = {number: claims for number, claims in ledger.claims.items() if number >= heard}
        own = {
            each.number: offset
            for each, offset in at.items()
            if each.topic == self._topic and self.answers_for(each)
        }
        ahead = (n for n, claims in new.items() if any(claims.read_to.get(p, 0) > own[p] for p in own))
        self._heard[other] = min(ahead, default=ledger.made)
        return list(new.values())

    def _passed(self, places: Mapping[int, Place]) -> dict[int, int]:
        """How far all the others have committed, in the partitions that they all read."""
        read = [places[other].offsets(self._topic) if other in places else {} for other in self._others]
        return {
            number: min(each[number] for each in read)
            for number in read[0]
            if all(number in each for each in read)
        }


def waiting_labels(model: Model, ledger: Ledger | None = None) -> Iterator[bytes]:
    """The origins of those that may yet become dead letters. The ledger is by default its saved one."""
    yield from model.join.origins.values()
    yield from (each[8:] for each in (ledger or _ledger(model.place)).doubtful)


def _ledger(place: Place | None) -> Ledger:
    return place.ledger if place and place.ledger else Ledger()
