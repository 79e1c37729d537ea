"""The body of a snapshot of format 1. It is released: nothing here may change."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from perceptrond.pipeline.late.in_order import Pace
from perceptrond.pipeline.late.queue import Entry, Listing

Count = Annotated[int, Meta(ge=0, le=2**62)]


class Settings(Struct):
    label: str
    positive: str | None
    ignore: tuple[str, ...]
    categorical: tuple[str, ...]
    text: tuple[str, ...]
    id: str | None
    budget: int | None
    scale: str
    window: int
    kernel: str
    gamma: float | None
    alpha: float | None
    threshold: float
    readout: bool
    label_wait: Count
    label_timeout: float | None
    unlabelled_is: str


class TopicPlace(Struct):
    id: str | None
    offsets: dict[Count, Count]


class Place(Struct):
    models: Count
    topics: dict[str, TopicPlace]


class Array(Struct):
    dtype: Literal["<f8", "<f4", "<i8", "<i4", "<u8", "|u1"]
    shape: tuple[Count, ...]
    data: bytes


class Queue(Struct):
    entries: list[Entry] = []
    parts: list[Listing] = []


class Serving(Struct):
    pace: Pace
    queue: Queue
    arrays: dict[str, Array]


class Body(Struct):
    settings: Settings
    model: Count
    place: Place | None
    rejected: dict[str, Count]
    late_labels: dict[str, Count]
    arrivals: Count
    queues: tuple[Queue, Queue, Queue]
    arrays: dict[str, Array]
    serving: Serving | None
