"""The body of a snapshot of format 2, and how one of format 1 becomes it."""

from msgspec import Struct, convert, field, to_builtins

from mistakebound.config import FIRST_READING
from perceptrond.pipeline.late.clock import Time
from perceptrond.pipeline.late.trouble import Trouble
from perceptrond.snapshots import format1
from perceptrond.snapshots.format1 import Array, Count, Queue, Serving


class Settings(format1.Settings):
    """Each default is what a model of format 1 means, whatever a new model's is."""

    reading: int = FIRST_READING
    time: tuple[str, ...] = ()
    promise: str | None = None
    promise_slack: float = 20.0
    weight: str | None = None
    trees: bool = True
    multiclass: bool = False
    max_classes: int = 256
    explain: int = 0


class TopicPlace(Struct):
    id: str | None
    offsets: dict[Count, Count]
    epochs: dict[Count, int] = {}  # The leader epoch of the record before each offset, where it is known.


class Place(Struct):
    models: Count
    topics: dict[str, TopicPlace]  # Also a labels topic that is no longer read.
    topic: str | None = None  # Which of them holds the records. Format 1 does not say.
    labels_topic: str | None = None  # The one that is being read.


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
    clock: Time | None = None
    trouble: Trouble = field(default_factory=Trouble)


def from_format1(old: format1.Body) -> Body:
    """The arrays stay as they are: the library migrates those."""
    settings, place = (
        convert(to_builtins(old.settings), Settings),
        convert(to_builtins(old.place), Place | None),
    )
    return Body(
        settings,
        old.model,
        place,
        old.rejected,
        old.late_labels,
        old.arrivals,
        old.queues,
        old.arrays,
        old.serving,
    )
