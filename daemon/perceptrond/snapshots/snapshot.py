"""A pipeline and its place in the input, to bytes and back. docs/snapshots.md gives the format."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec
import numpy as np
import zstandard

from mistakebound.learner import Learner
from mistakebound.numerics.compiler import when_compiling
from mistakebound.rejection import quoted
from perceptrond.pipeline.counters import Counters
from perceptrond.pipeline.late.in_order import Pace
from perceptrond.pipeline.late.queue import Entry, Journal, Listing
from perceptrond.pipeline.pipeline import Pipeline, config_of, say_compiling
from perceptrond.pipeline.view import ModelView
from perceptrond.settings import ModelSettings
from perceptrond.snapshots.envelope import SnapshotError as SnapshotError
from perceptrond.snapshots.envelope import seal, unseal

# What was learned under one value of these would mean something else under another.
_FIXED = ("label", "positive", "categorical", "text", "scale", "kernel", "gamma", "alpha")


class SettingsChanged(SnapshotError):
    """The snapshot was made with settings that change its meaning."""


class TopicPlace(msgspec.Struct):
    id: str | None
    offsets: dict[int, int]


class Place(msgspec.Struct):
    models: int
    topics: dict[str, TopicPlace]


class Checkpoint(NamedTuple):
    snapshot: bytes
    parts: dict[
        str, bytes
    ]  # All that the snapshot lists, named by content, so each need be stored only once.


class Saved(NamedTuple):
    pipeline: Pipeline
    place: Place | None


class _Array(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    data: bytes


class _Queue(msgspec.Struct):
    entries: list[Entry] = []
    parts: list[Listing] = []


class _Serving(msgspec.Struct):
    pace: Pace
    queue: _Queue
    arrays: dict[str, _Array]


class _Body(msgspec.Struct):
    settings: ModelSettings
    model: int
    place: Place | None
    rejected: dict[str, int]
    late_labels: dict[str, int]
    arrivals: int
    queues: tuple[_Queue, _Queue, _Queue]
    arrays: dict[str, _Array]
    serving: _Serving | None


def dump(pipeline: Pipeline, place: Place | None = None) -> bytes:
    """A snapshot that is complete in itself. Equal states give equal bytes."""
    return _encode(pipeline, place, lambda journal: _Queue(entries=list(journal)))


def checkpoint(pipeline: Pipeline, place: Place | None) -> Checkpoint:
    """A snapshot that only lists the records that wait for labels."""
    parts: dict[str, bytes] = {}
    return Checkpoint(_encode(pipeline, place, lambda journal: _Queue(parts=journal.save(parts))), parts)


def _encode(pipeline: Pipeline, place: Place | None, queue_of: Callable[[Journal], _Queue]) -> bytes:
    if place is not None:
        topics = sorted(place.topics.items())
        place = Place(
            place.models, {name: TopicPlace(at.id, dict(sorted(at.offsets.items()))) for name, at in topics}
        )
    records, early_labels, settled = map(queue_of, pipeline.late_labels.journals)
    serving = pipeline.serving
    body = _Body(
        pipeline.settings,
        pipeline.model,
        place,
        dict(sorted(pipeline.rejected.items())),
        pipeline.late_labels.results,
        pipeline.late_labels.arrivals,
        (records, early_labels, settled),
        _arrays_of(pipeline.learner),
        _Serving(serving.pace, queue_of(serving.labelled), _arrays_of(serving.learner)) if serving else None,
    )
    return seal(zstandard.compress(msgspec.msgpack.encode(body), 1))


def _arrays_of(learner: Learner) -> dict[str, _Array]:
    return {name: _Array(a.dtype.str, a.shape, a.tobytes()) for name, a in learner.save().items()}


def _learner_of(saved: dict[str, _Array], settings: ModelSettings) -> Learner:
    arrays = {name: np.frombuffer(a.data, a.dtype).reshape(a.shape).copy() for name, a in saved.items()}
    return Learner.load(config_of(settings), arrays)


def load(
    snapshot: bytes,
    settings: ModelSettings | None = None,
    *,
    parts: Mapping[str, bytes] | None = None,
    model: int | None = None,
    counters: Counters | None = None,
    predictions: bool = False,
) -> Saved:
    """Open a snapshot under `settings`, or under its own."""
    body, pipeline = _open(snapshot, settings, model, counters, predictions)
    for journal, queue in zip(pipeline.late_labels.journals, body.queues, strict=True):
        _fill(journal, queue, parts or {})
    if pipeline.serving:
        if body.serving:
            _fill(pipeline.serving.labelled, body.serving.queue, parts or {})
        pipeline.serving.resume(pipeline.late_labels.records, body.arrivals)
    return Saved(pipeline, body.place)


def _fill(journal: Journal, queue: _Queue, parts: Mapping[str, bytes]) -> None:
    try:
        journal.load(queue.parts, parts)
    except KeyError as name:
        raise SnapshotError(f"the snapshot is corrupt: its part {name} is missing or damaged") from None
    for entry in queue.entries:
        journal.add(entry)


def load_view(snapshot: bytes, settings: ModelSettings, *, model: int | None = None) -> ModelView:
    """A checkpoint's model for predicting, which needs none of its parts."""
    body, pipeline = _open(snapshot, settings, model)
    records = body.queues[0]
    return pipeline.view(len(records.entries) + sum(part.queued.count(1) for part in records.parts))


def _open(
    snapshot: bytes,
    settings: ModelSettings | None,
    model: int | None,
    counters: Counters | None = None,
    predictions: bool = False,
) -> tuple[_Body, Pipeline]:
    try:
        body = msgspec.msgpack.decode(zstandard.decompress(unseal(snapshot)), type=_Body)
        learner = _learner_of(body.arrays, body.settings)
        serving = (
            (_learner_of(body.serving.arrays, body.settings), body.serving.pace) if body.serving else None
        )
    except (zstandard.ZstdError, msgspec.DecodeError, KeyError, TypeError, ValueError) as error:
        raise SnapshotError(f"the snapshot is corrupt: {error}") from None
    settings = settings or body.settings
    _check_meaning(body, settings)
    with when_compiling(say_compiling):  # The first change of budget needs code of its own.
        learner.reconfigure(config_of(settings))
        if serving:
            serving[0].reconfigure(config_of(settings))
    number = body.model if model is None else model
    pipeline = Pipeline(
        settings, number, counters=counters, predictions=predictions, learner=learner, serving=serving
    )
    pipeline.rejected.update(body.rejected)
    pipeline.late_labels.results.update(body.late_labels)
    pipeline.late_labels.arrivals = body.arrivals
    return body, pipeline


def _check_meaning(body: _Body, settings: ModelSettings) -> None:
    then, now = dataclasses.asdict(body.settings), dataclasses.asdict(settings)
    changed = [name for name in _FIXED if _unordered(then[name]) != _unordered(now[name])]
    if body.queues[0].entries or body.queues[0].parts:  # Records that wait must still meet their labels.
        changed += ["id"] * (then["id"] != now["id"]) + ["label_wait"] * (not settings.label_wait)
        changed += ["ignore"] * (not set(then["ignore"]) <= set(now["ignore"]))
    if changed:
        differences = (
            f"--{name.replace('_', '-')} was {_shown(then[name])} and is now {_shown(now[name])}"
            for name in changed
        )
        raise SettingsChanged(
            f"the saved model means something else under these settings: {'; '.join(differences)}"
        )


def _unordered(value: object) -> object:
    return set(value) if isinstance(value, tuple) else value


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(quoted, value)) or "not set"
    return "not set" if value is None else quoted(value)
