"""What a group has already put on its output topics. A model that has gone back says none of it again."""

from collections.abc import Iterable, Mapping, Sequence

from perceptrond.messages.batch import Batch, Partition
from perceptrond.pipeline import Processed
from perceptrond.snapshots import Place, Reached
from perceptrond.topics.layout import Layout
from perceptrond.topics.offsets import Offsets
from perceptrond.topics.origins import read_origin

Label = tuple[Partition, int]  # With its offset.


class Answered:
    def __init__(self, layout: Layout, saved: Mapping[str, Reached]) -> None:
        self._ids = {name: topic.id for name, topic in layout.inputs.items()}
        same = {name: each for name, each in saved.items() if self._ids.get(name, "") == each.id}
        self._marks = {Partition(name, n): at for name in same for n, at in same[name].offsets.items()}
        # A label's dead letter comes when its wait ends. These, before the marks, were still waiting.
        self._owed = {(Partition(name, n), at) for name in same for n, at in same[name].owed}

    def advance(self, place: Place, waiting: Iterable[bytes]) -> None:
        """To all that a model has answered by that place. `waiting` are the origins of its labels."""
        self._owed |= set(filter(self._is_new, map(_label, waiting)))
        for name, topic in place.topics.items():
            if self._ids.get(name, "") == topic.id:
                self.pass_over({Partition(name, number): at for number, at in topic.offsets.items()})

    def pass_over(self, offsets: Offsets) -> None:
        self._marks |= {each: max(at, self._marks.get(each, 0)) for each, at in offsets.items()}

    def cut(self, ends: Offsets) -> None:
        """A log that has lost its end gives those offsets to new records."""
        self._marks = {each: min(at, ends.get(each, at)) for each, at in self._marks.items()}

    def new_in(self, batch: Batch, processed: Processed) -> Processed:
        if not self._marks:
            return processed

        def is_new(index: int) -> bool:
            return self._is_new((batch.partitions[index], batch.positions[index]))

        return processed._replace(
            predictions=[each for each in processed.predictions if is_new(each[0])],
            rejections=[each for each in processed.rejections if is_new(each[0])],
        )

    def new_unmatched(self, origins: Sequence[bytes]) -> list[bytes]:
        new = []
        for origin in origins:
            if self._is_new(label := _label(origin)) or label in self._owed:
                self._owed.discard(label)
                new.append(origin)
        return new

    def tidy(self, at: Offsets, waiting: Iterable[bytes]) -> None:
        """Nothing is owed to a label that has been read again, and waits no more."""
        if self._owed:
            still = set(map(_label, waiting))
            self._owed = {each for each in self._owed if each in still or each[1] >= at.get(each[0], 0)}

    def saved(self) -> dict[str, Reached]:
        saved = {each.topic: Reached(self._ids[each.topic], {}, []) for each in self._marks}
        for (name, number), offset in self._marks.items():
            saved[name].offsets[number] = offset
        for (name, number), offset in self._owed:
            if name in saved:
                saved[name].owed.append((number, offset))
        return saved

    def _is_new(self, message: Label) -> bool:
        return message[1] >= self._marks.get(message[0], 0)


def _label(packed: bytes) -> Label:
    origin = read_origin(packed)
    return Partition(origin.topic, origin.partition), origin.offset
