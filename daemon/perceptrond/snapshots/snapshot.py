"""A pipeline and its place in the input, to bytes and back. docs/snapshots.md gives the format."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import msgspec

from mistakebound.numerics.compiler import when_compiling
from mistakebound.rejection import quoted
from mistakebound.settings import FIXED, Settings
from mistakebound.snapshot.body import DAMAGE, StoredSettings, arrays_of, learner_of, pack, unpack
from mistakebound.snapshot.envelope import unseal
from perceptrond.errors import SnapshotError as SnapshotError
from perceptrond.pipeline.counters import LATE_LABEL_RESULTS
from perceptrond.pipeline.late.queue import Journal
from perceptrond.pipeline.pipeline import Pipeline, say_compiling
from perceptrond.pipeline.view import ModelView
from perceptrond.settings import flag
from perceptrond.snapshots import format1, format2
from perceptrond.snapshots.format1 import Queue, Serving
from perceptrond.snapshots.format2 import Body
from perceptrond.snapshots.format2 import Place as Place
from perceptrond.snapshots.format2 import TopicPlace as TopicPlace

# What was learned under one value of these would mean something else under another.
_FIXED = ("label", "positive", "categorical", "text", "time", *FIXED)


class SettingsChanged(SnapshotError):
    """The snapshot was made with settings that change its meaning."""


class Checkpoint(NamedTuple):
    snapshot: bytes
    parts: dict[
        str, bytes
    ]  # All that the snapshot lists, named by content, so each need be stored only once.


class Saved(NamedTuple):
    pipeline: Pipeline
    place: Place | None


def dump(pipeline: Pipeline, place: Place | None = None) -> bytes:
    """A snapshot that is complete in itself. Equal states give equal bytes."""
    return _encode(pipeline, place, lambda journal: Queue(entries=list(journal)))


def checkpoint(pipeline: Pipeline, place: Place | None) -> Checkpoint:
    """A snapshot that only lists the records that wait for labels."""
    parts: dict[str, bytes] = {}
    return Checkpoint(_encode(pipeline, place, lambda journal: Queue(parts=journal.save(parts))), parts)


def _encode(pipeline: Pipeline, place: Place | None, queue_of: Callable[[Journal], Queue]) -> bytes:
    records, early_labels, settled = map(queue_of, pipeline.late_labels.journals)
    serving = pipeline.serving
    body = Body(
        settings=StoredSettings(**asdict(pipeline.settings)),
        model=pipeline.model,
        place=place and _sorted(place),
        rejected=dict(sorted(pipeline.rejected.items())),
        late_labels=pipeline.late_labels.results,
        arrivals=pipeline.late_labels.arrivals,
        queues=(records, early_labels, settled),
        arrays=arrays_of(pipeline.learner),
        serving=Serving(serving.pace, queue_of(serving.labelled), arrays_of(serving.learner))
        if serving
        else None,
        clock=pipeline.late_labels.clock.time,
        trouble=pipeline.late_labels.trouble,
    )
    return pack(body)


def _sorted(place: Place) -> Place:
    """msgspec can only order dicts whose keys are strings."""
    topics = {
        name: TopicPlace(at.id, dict(sorted(at.offsets.items())), dict(sorted(at.epochs.items())))
        for name, at in sorted(place.topics.items())
    }
    return msgspec.structs.replace(place, topics=topics)


def load(
    snapshot: bytes,
    settings: Settings | None = None,
    *,
    parts: Mapping[str, bytes] | None = None,
    model: int | None = None,
    **options: Any,
) -> Saved:
    """Open a snapshot under `settings`, or under its own. `options` are for the Pipeline."""
    body, pipeline = _open(snapshot, settings, model, options)
    late = pipeline.late_labels
    for journal, queue in zip(late.journals, body.queues, strict=True):
        _fill(journal, queue, parts or {})
    if pipeline.serving and body.serving:
        _fill(pipeline.serving.labelled, body.serving.queue, parts or {})
    late.resume(body.clock)
    for entry in (*late.records, *(pipeline.serving.labelled if pipeline.serving else ())):
        if not (pipeline.learner.is_receipt(entry.receipt) and 0 <= entry.number < body.arrivals):
            raise SnapshotError(f"the snapshot is corrupt: the waiting record {quoted(entry.id)} is damaged")
    return Saved(pipeline, body.place)


def _fill(journal: Journal, queue: Queue, parts: Mapping[str, bytes]) -> None:
    try:
        journal.load(queue.parts, parts)
    except (KeyError, *DAMAGE) as name:
        raise SnapshotError(f"the snapshot is corrupt: its part {name} is missing or damaged") from None
    for entry in queue.entries:
        journal.add(entry)


def load_view(snapshot: bytes, settings: Settings, *, model: int | None = None) -> ModelView:
    """A checkpoint's model for predicting, which needs none of its parts."""
    body, pipeline = _open(snapshot, settings, model, {})
    records = body.queues[0]
    return pipeline.view(len(records.entries) + sum(part.queued.count(1) for part in records.parts))


def load_place(snapshot: bytes) -> Place | None:
    return _decode(snapshot)[1].place


def _decode(snapshot: bytes) -> tuple[int, Body]:
    try:
        version, packed = unseal(snapshot)
    except ValueError as error:
        raise SnapshotError(str(error)) from None
    try:
        if version == 1:
            return version, format2.from_format1(unpack(packed, format1.Body))
        return version, unpack(packed, Body)
    except DAMAGE as error:
        raise SnapshotError(f"the snapshot is corrupt: {error}") from None


def _open(
    snapshot: bytes, settings: Settings | None, model: int | None, options: dict[str, Any]
) -> tuple[Body, Pipeline]:
    version, body = _decode(snapshot)
    try:
        then = Settings(**msgspec.structs.asdict(body.settings))
        learner = learner_of(body.arrays, then, version)
        without_promise = replace(then, promise=None)
        serving = (
            (learner_of(body.serving.arrays, without_promise, version), body.serving.pace)
            if body.serving
            else None
        )
    except DAMAGE as error:
        raise SnapshotError(f"the snapshot is corrupt: {error}") from None
    settings = replace(settings or then, reading=then.reading)
    _check_meaning(
        asdict(then), asdict(settings), waiting=bool(body.queues[0].entries or body.queues[0].parts)
    )
    with when_compiling(say_compiling):  # The first change of budget needs code of its own.
        learner.reconfigure(settings)
    pipeline = Pipeline(
        settings, body.model if model is None else model, learner=learner, serving=serving, **options
    )
    pipeline.rejected.update(body.rejected)
    pipeline.late_labels.results = {name: body.late_labels.get(name, 0) for name in LATE_LABEL_RESULTS}
    pipeline.late_labels.arrivals, pipeline.late_labels.trouble = body.arrivals, body.trouble
    pipeline.late_labels.resume(body.clock)
    return body, pipeline


def _check_meaning(then: dict[str, Any], now: dict[str, Any], *, waiting: bool) -> None:
    then = then | {"label": then["label"] or now["label"]}  # The library's labels have no field.
    changed = [name for name in _FIXED if _unordered(then[name]) != _unordered(now[name])]
    if waiting:  # Records that wait must still meet their labels.
        changed += ["id"] * (then["id"] != now["id"]) + ["label_wait"] * (not now["label_wait"])
        changed += ["weight"] * (then["weight"] not in (None, now["weight"], *now["ignore"]))
        changed += ["ignore"] * (not set(then["ignore"]) <= set(now["ignore"]))
    if changed:
        differences = (
            f"{flag(name)} was {_shown(then[name])} and is now {_shown(now[name])}" for name in changed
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
