"""A group's saved models, from outside the group: reading them, and replacing them with a file."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import asdict
from typing import NamedTuple

from mistakebound.model.model import Model
from mistakebound.model.timeline import united
from mistakebound.settings import Changed
from mistakebound.store.sections import Snapshot
from perceptrond import snapshots
from perceptrond.choice import Choice
from perceptrond.errors import UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.service.going_back import Past, Present, go_back, layout_of, present_of
from perceptrond.service.recall import as_saved, check_waiting, count_models, with_its_models
from perceptrond.settings import GroupSettings, flag
from perceptrond.topics.checkpoints import as_text
from perceptrond.topics.layout import state_topic
from perceptrond.topics.offsets import other_topic, set_aside, start_of
from perceptrond.topics.refusals import check_copies, refusing
from perceptrond.topics.state import Checkpoint, StateReader


class Saved(NamedTuple):
    model: Model
    checkpoints: Sequence[Checkpoint] | None = None  # A file has no such thing.


def saved_models(cluster: Cluster, group: str) -> int:
    if (models := count_models(cluster, group)) is None:
        raise UsageError(f"There is no topic {state_topic(group)}, so no saved model. Check --group.")
    return models


def read_models(cluster: Cluster, group: str, only: int | None, at: int | None = None) -> Iterator[Saved]:
    """Each as last committed, or as its last checkpoint up to a time. A running group is not disturbed."""
    models = saved_models(cluster, group)
    _check_number(only, models)
    with closing(StateReader(cluster, state_topic(group))) as reader:
        for number in range(models) if only is None else [only]:
            with refusing(group, number):
                if not (stored := reader.read(number)):
                    continue
                model, checkpoints = (
                    snapshots.load(stored.snapshot, number=number),
                    stored.contents.checkpoints,
                )
                if at is not None:
                    snapshot, forgotten = (
                        reader.read_checkpoint(number, _up_to(checkpoints, at)),
                        model.forgotten,
                    )
                    model = snapshots.load(snapshot, number=number)
                    model.forgotten = united(model.forgotten + forgotten)
            yield Saved(model, checkpoints)


def _up_to(checkpoints: Sequence[Checkpoint], time_ms: int) -> Checkpoint:
    if early := [each for each in checkpoints if round(1000 * each.time) <= time_ms]:
        return early[-1]
    oldest = f"The oldest is from {as_text(checkpoints[0].time)}" if checkpoints else "None is kept"
    raise UsageError(f"There is no checkpoint from {as_text(time_ms / 1000)} or before. {oldest}.")


def restore(cluster: Cluster, group: GroupSettings, snapshot: Snapshot, only: int | None) -> dict[int, Past]:
    """A backup replaces the model that it was taken from, and any other snapshot replaces them all."""
    saved, group = snapshots.load(snapshot), with_its_models(cluster, group)
    _check_number(only, group.models)
    own = saved.place and saved.place.models == group.models and only in (None, saved.number)
    models = [saved.number] if own else range(group.models) if only is None else [only]
    check_copies(saved, len(models))
    there, running = _models_there(cluster, group), bool(cluster.members(group.group))
    like = there[0] if there else saved
    group = as_saved(
        group, like.place, like.settings if running or len(models) < group.models else saved.settings
    )
    for model in there:
        if running or model.number not in models:
            _check_fit(group, saved, model, running)
    if there:
        Choice(offered=list(asdict(like.settings))).tell(like.settings, saved.settings)
    layout = layout_of(cluster, group)

    def find(_: StateReader, number: int, present: Present) -> Past:
        model = snapshots.load(snapshot, number=number)
        offsets, epochs = start_of(cluster, group, layout, number, model)
        place = layout.place(offsets, epochs, set_aside(model.place, group) if own else {})
        place.label_times = model.label_times
        if own and not group.start_from:
            place.partitioners, place.ledger = model.place.partitioners, model.place.ledger
        return Past(model, place)

    return go_back(cluster, group, layout, models, find)


def _models_there(cluster: Cluster, group: GroupSettings) -> list[Model]:
    with closing(StateReader(cluster, state_topic(group.group))) as reader:
        numbers = range(count_models(cluster, group.group) or 0)
        return [model for number in numbers if (model := present_of(reader, number, whole=False).model)]


def _check_fit(group: GroupSettings, saved: Model, there: Model, running: bool) -> None:
    """One command line must serve both: the one that the group was last started with."""
    place, mend = there.place, "Nothing has changed. Give it to a new --group"
    if running and (place is None or place.group is None):
        raise UsageError(
            f"The group {group.group} is running an earlier release. Upgrade it, or stop it first."
        )
    if place and (topic := other_topic(place, group)):
        raise UsageError(
            f"The group {group.group} learns from {topic}, and --topic is {group.topic}. {mend}."
        )
    given = {name: value for name, value in asdict(there.settings).items() if place and name in place.given}
    try:
        settings = Choice(given).over(saved.settings)
        saved.settings.check_change(settings, saved.waiting > 0)
        settings.check_change(there.settings, waiting=False)
        check_waiting(group, settings)
    except (Changed, UsageError) as error:
        cause = error.worded(flag) if isinstance(error, Changed) else str(error).rstrip(".")
        raise UsageError(
            f"The snapshot cannot run under the settings of the group {group.group}: {cause}. {mend}."
        ) from None


def _check_number(model: int | None, models: int) -> None:
    if model is not None and model >= models:
        raise UsageError(f"There is no model {model}: the group has {models}, numbered from 0.")
