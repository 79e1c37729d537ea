"""The body of a snapshot of format 1. It is released: nothing here may change."""

from msgspec import Struct

from mistakebound.snapshot.body import Array, Count, FirstSettings
from perceptrond.pipeline.late.in_order import Pace
from perceptrond.pipeline.late.queue import Entry, Listing


class TopicPlace(Struct):
    id: str | None
    offsets: dict[Count, Count]


class Place(Struct):
    models: Count
    topics: dict[str, TopicPlace]


class Queue(Struct):
    entries: list[Entry] = []
    parts: list[Listing] = []


class Serving(Struct):
    pace: Pace
    queue: Queue
    arrays: dict[str, Array]


class Body(Struct):
    settings: FirstSettings
    model: Count
    place: Place | None
    rejected: dict[str, Count]
    late_labels: dict[str, Count]
    arrivals: Count
    queues: tuple[Queue, Queue, Queue]
    arrays: dict[str, Array]
    serving: Serving | None
