"""A model's snapshots as the daemon needs them: with its place in the input, and failures in flags' words."""

import errno
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from mistakebound.history.stored import Journal
from mistakebound.model.model import Model
from mistakebound.numerics.compiler import when_compiling
from mistakebound.settings import Changed, Settings
from mistakebound.store import opening, sections
from mistakebound.store.file import Damaged, read_if_marked, replace_file, unseal
from mistakebound.store.sections import Count, Snapshot
from perceptrond.errors import Failure, SnapshotError, UsageError
from perceptrond.logs import say_compiling
from perceptrond.settings import SAVED_WITH_THE_GROUP, GroupSettings, flag

# A path that can never be written. Any other trouble, such as a full disk, is not the caller's.
_WRONG_PATH = {errno.ENOENT, errno.ENOTDIR, errno.EINVAL, errno.ENAMETOOLONG, errno.ELOOP}
_NOT_ALLOWED = {errno.EACCES, errno.EPERM, errno.EROFS}


class SettingsChanged(SnapshotError):
    """The snapshot was made with settings that change its meaning."""


class TopicPlace(msgspec.Struct):
    id: str | None
    offsets: dict[Count, Count]
    epochs: dict[Count, int] = {}  # The leader epoch of the record before each offset, where it is known.


class Claims(msgspec.Struct):
    """Labels that a model has used between two commits."""

    read_to: dict[Count, Count]  # In the labels topic, by then.
    keys: bytes


class Ledger(msgspec.Struct):
    """A model's part in finding the labels that no model has used."""

    claims: dict[Count, Claims] = {}  # By number, until every other model has heard them.
    made: Count = 0
    heard: dict[Count, Count] = {}  # How many of each other model's.
    doubtful: list[bytes] = []  # The origins of its own share of the labels, that it has not used.


class Reached(msgspec.Struct):
    """How far a model had come in a topic, before it went back."""

    id: str | None
    offsets: dict[Count, Count]
    owed: list[tuple[Count, Count]]  # The partitions and offsets of the labels that still waited.


class Place(msgspec.Struct):
    models: Count
    topics: dict[str, TopicPlace]  # Also a labels topic that is no longer read.
    topic: str | None = None  # Which of them holds the records. Format 1 does not say.
    labels_topic: str | None = None  # The one that is being read.
    partitioners: list[str] | None = None  # Those that fit the latest records' keys.
    ledger: Ledger | None = None
    group: str | None = None  # Formats 1 and 2 have none of what follows.
    settings: dict[str, Any] = {}  # The group's.
    given: list[str] = []  # Those of the model's settings that its owner did not leave out.
    label_times: list[tuple[Count, Count]] | None = None
    reached: dict[str, Reached] = {}

    def offsets(self, topic: str | None) -> dict[int, int]:
        return self.topics[topic].offsets if topic in self.topics else {}

    def belong_to(self, group: GroupSettings) -> None:
        self.group, self.settings = group.group, {name: getattr(group, name) for name in SAVED_WITH_THE_GROUP}

    def to_relearn(self) -> int:
        """The offsets that are left until it is where it was before an undo or a restore."""
        return sum(
            max(0, reached.offsets.get(number, 0) - offset)
            for name, reached in self.reached.items()
            for number, offset in self.offsets(name).items()
        )


def load(
    snapshot: Snapshot,
    settings: Settings | None = None,
    number: int | None = None,
    whole: bool = True,
    earlier: Journal | None = None,
) -> Model:
    """Its `place` is a Place, or None."""
    with _refusing(), when_compiling(say_compiling):  # The first change of budget needs code of its own.
        model = Model.load(snapshot, settings, whole, earlier)
        model.number, model.place = model.number if number is None else number, _as_place(model.place)
    if place := model.place:  # An earlier release may have taken labels of any time up to now.
        unknown = [(0, round(1000 * time.time()))]
        model.label_times = unknown if place.label_times is None else place.label_times
    return model


def under(model: Model, settings: Settings) -> Model:
    with _refusing(), when_compiling(say_compiling):
        model.reconfigure(settings)
    return model


def settings_of(snapshot: Snapshot) -> Settings:
    with _refusing(), opening.reading():
        return sections.settings_of(opening.head_of(snapshot.data))


def place_of(snapshot: Snapshot) -> Place | None:
    with _refusing():
        return _as_place(opening.head_of(snapshot.data).place)


def parts_to_predict(data: bytes, earlier: Journal | None = None) -> Collection[str]:
    with _refusing():
        return set(opening.digests(opening.head_of(data), False, earlier).values())


def read(path: Path | str) -> Snapshot:
    try:
        unseal(data := read_if_marked(path))
    except OSError as error:
        raise UsageError(f"cannot read the snapshot {path}: {error.strerror}") from None
    except Damaged as error:
        raise SnapshotError(f"{path}: {error}") from None
    return Snapshot(data)


def write(path: Path | str, snapshot: Snapshot) -> None:
    try:
        replace_file(path, snapshot.data)
    except OSError as error:
        kind = UsageError if error.errno in _WRONG_PATH | _NOT_ALLOWED else Failure
        raise kind(f"cannot write {path}: {error.strerror}") from None


def _as_place(saved: object) -> Place | None:
    with opening.reading():
        return msgspec.convert(saved, Place | None)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        raise SnapshotError(str(error)) from None
    except Changed as error:
        raise SettingsChanged(error.worded(flag)) from None
