"""A group's saved models, from outside the group: reading them, and replacing them."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace

from mistakebound.model.model import Model
from mistakebound.store.sections import Snapshot
from perceptrond import snapshots
from perceptrond.counters import Counters
from perceptrond.errors import SnapshotError, UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.settings import GroupSettings
from perceptrond.snapshots import Place
from perceptrond.topics.layout import Layout, MissingTopic, find_layout, state_topic
from perceptrond.topics.offsets import Epochs, Offsets, fresh_offsets, other_topic, resumed_offsets, set_aside
from perceptrond.topics.refusals import check_copies, refusing
from perceptrond.topics.state import Damaged, StateReader, Stored
from perceptrond.topics.transactions import Commit, Transactions

log = logging.getLogger(__name__)


def count_models(cluster: Cluster, group: str) -> int | None:
    topic = cluster.topics([state_topic(group)]).get(state_topic(group))
    return topic.partitions if topic else None


def read_models(cluster: Cluster, group: str, only: int | None) -> Iterator[Model]:
    """Each model as last committed. A running group is not disturbed."""
    models = count_models(cluster, group)
    if models is None:
        raise UsageError(f"There is no topic {state_topic(group)}, so no saved model. Check --group.")
    _check_number(only, models)
    with closing(StateReader(cluster, state_topic(group))) as reader:
        for model in range(models) if only is None else [only]:
            with refusing(group, model):
                if stored := reader.read(model):
                    yield snapshots.load(stored.checkpoint, number=model)


def restore(
    cluster: Cluster, group: GroupSettings, snapshot: Snapshot, only: int | None, *, from_saved_place: bool
) -> dict[int, Offsets]:
    """Returns where each model that was replaced will go on.

    A backup replaces the model that it was taken from, and any other snapshot replaces them all.
    """
    saved = snapshots.load(snapshot)
    place = saved.place
    if place and not other_topic(place, group) and not group.labels_topic:
        # A place of format 1 names no topic's role, and holds only those that were being read.
        others = place.topics.keys() - {group.topic}
        group = replace(group, labels_topic=place.labels_topic if place.topic else min(others, default=None))
    # Restoring writes no predictions or dead letters.
    group = replace(group, predictions_topic=None, dead_letter_topic=None)
    _check_number(only, group.models)
    own_model = place is not None and place.models == group.models and only in (None, saved.number)
    if from_saved_place and not place:
        raise UsageError(
            "A snapshot from replay has no place to resume from. Say where to go on with --start-from."
        )
    if place and from_saved_place and (not own_model or other_topic(place, group)):
        raise UsageError(
            f"The snapshot's place is that of model {saved.number} of {place.models} on "
            f"{' and '.join(place.topics)}, which does not apply here. Say where to go on with --start-from."
        )
    models = [saved.number] if own_model else range(group.models) if only is None else [only]
    check_copies(saved, len(models))
    _refuse_if_running(cluster, group.group)
    try:
        layout = find_layout(cluster, group)
    except MissingTopic as missing:
        raise UsageError(f"There is no topic {missing.name}. Create it, or check its name.") from None
    offsets = {}
    for model in models:
        saved, epochs = snapshots.load(snapshot, number=model), Epochs()
        if place and from_saved_place:
            offsets[model], epochs = resumed_offsets(
                cluster, group, layout, model, place, Counters(), int(saved.join.status.now)
            )
        else:
            offsets[model] = fresh_offsets(cluster, group, layout, model, saved)
        _warn_of_repeats(place, offsets[model])
        new_place = layout.place(offsets[model], epochs, set_aside(place, group) if own_model else {})
        if place and from_saved_place:
            new_place.partitioners, new_place.ledger = place.partitioners, place.ledger
        _replace(
            cluster,
            group,
            layout,
            saved,
            new_place,
            {each: offsets[model][each] for each in layout.share(model)},
        )
    return offsets


def _warn_of_repeats(place: Place | None, offsets: Offsets) -> None:
    learned = place.topics if place else {}
    if any(
        topic in learned and at < learned[topic].offsets.get(number, 0)
        for (topic, number), at in offsets.items()
    ):
        log.warning(
            "the model will learn some records a second time; to avoid that, restore again with --resume"
        )


def _replace(
    cluster: Cluster, group: GroupSettings, layout: Layout, saved: Model, place: Place, offsets: Offsets
) -> None:
    with closing(Transactions(cluster, group, layout, saved.number)) as transactions:
        stored, replaced = _stored(cluster, group.group, saved.number), 0
        transactions.continue_from(stored.contents if stored else None)
        with suppress(SnapshotError):
            replaced = snapshots.lineage_of(stored.checkpoint) if stored else 0
        saved.begin_lineage(replaced)
        _refuse_if_running(cluster, group.group)
        transactions.commit(Commit(saved.save(place, whole=False), offsets))


def _stored(cluster: Cluster, group: str, model: int) -> Stored | None:
    """What is there now, so that its chunks can be deleted."""
    with closing(StateReader(cluster, state_topic(group))) as reader:
        try:
            return reader.read_settled(model)
        except Damaged:
            return None


def _refuse_if_running(cluster: Cluster, group: str) -> None:
    if members := cluster.members(group):
        raise UsageError(
            f"The group {group} is running, with {len(members)} member(s). Stop them all first. "
            "One that was killed counts for 10 s more."
        )


def _check_number(model: int | None, models: int) -> None:
    if model is not None and model >= models:
        raise UsageError(f"There is no model {model}: the group has {models}, numbered from 0.")
