"""The body of a snapshot of format 2, and how one of format 1 becomes it."""

from typing import Any

from msgspec import Struct, convert, field, structs, to_builtins

from mistakebound.snapshot.body import Array, Count, StoredSettings
from perceptrond.pipeline.late.clock import Time
from perceptrond.pipeline.late.trouble import Trouble
from perceptrond.snapshots import format1
from perceptrond.snapshots.format1 import Queue, Serving


class TopicPlace(Struct):
    id: str | None
    offsets: dict[Count, Count]
    epochs: dict[Count, int] = {}  # The leader epoch of the record before each offset, where it is known.


class Place(Struct):
    models: Count
    topics: dict[str, TopicPlace]  # Also a labels topic that is no longer read.
    topic: str | None = None  # Which of them holds the records. Format 1 does not say.
    labels_topic: str | None = None  # The one that is being read.


class Body(Struct, kw_only=True):
    """The library writes none of the keys that have a default."""

    settings: StoredSettings
    model: Count = 0
    place: Place | None = None
    rejected: dict[str, Count] = {}
    late_labels: dict[str, Count] = {}
    arrivals: Count = 0
    queues: tuple[Queue, Queue, Queue] = field(default_factory=lambda: (Queue(), Queue(), Queue()))
    arrays: dict[str, Array]
    serving: Serving | None = None
    clock: Time | None = None
    trouble: Trouble = field(default_factory=Trouble)


def from_format1(old: format1.Body) -> Body:
    """The arrays stay as they are: the library migrates those."""
    settings, place = (
        convert(to_builtins(old.settings), StoredSettings),
        convert(to_builtins(old.place), Place | None),
    )
    fields: dict[str, Any] = structs.asdict(old) | {"settings": settings, "place": place}
    return Body(**fields)
