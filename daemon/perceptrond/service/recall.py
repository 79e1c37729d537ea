"""The group's settings that were left out, as its saved models have them."""

from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from mistakebound.settings import Settings
from mistakebound.store.sections import Snapshot
from perceptrond import snapshots
from perceptrond.choice import Choice, tell
from perceptrond.errors import SnapshotError, UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.settings import SAVED_WITH_THE_GROUP, GroupSettings
from perceptrond.snapshots import Place
from perceptrond.topics.layout import state_topic
from perceptrond.topics.offsets import other_topic
from perceptrond.topics.state import Damaged, StateReader, no_parts


def count_models(cluster: Cluster, group: str) -> int | None:
    topic = cluster.topics([state_topic(group)]).get(state_topic(group))
    return topic.partitions if topic else None


def first_head(cluster: Cluster, group: str) -> Snapshot | None:
    """That of the first model that has been saved. Raises Damaged."""
    if models := count_models(cluster, group):
        with closing(StateReader(cluster, state_topic(group))) as reader:
            for model in range(models):
                if stored := reader.read(model, no_parts):
                    return stored.snapshot
    return None


def recalled(cluster: Cluster, group: GroupSettings, choice: Choice) -> tuple[GroupSettings, Settings | None]:
    """Before a process joins, so that settings that cannot work leave no trace. With the models' own."""
    group = with_its_models(cluster, group)
    with suppress(Damaged, SnapshotError):  # Whoever loads it says so.
        head = first_head(cluster, group.group) or (group.warm_start and snapshots.read(group.warm_start))
        settings = choice.over(snapshots.settings_of(head) if head else None)
        group = as_saved(group, snapshots.place_of(head) if head else None, settings)
        check_waiting(group, settings)
        return group, settings
    return group, None


def with_its_models(cluster: Cluster, group: GroupSettings) -> GroupSettings:
    if "models" not in group.left_out:
        return group
    return replace(group, models=count_models(cluster, group.group) or group.models)


def as_saved(group: GroupSettings, place: Place | None, settings: Settings) -> GroupSettings:
    """Another group's snapshot says where its labels come from, but its outputs are not this group's."""
    if place is None:
        return group
    saved: dict[str, Any] = {}
    if place.group == group.group:
        saved |= {name: place.settings[name] for name in SAVED_WITH_THE_GROUP if name in place.settings}
    if settings.label_wait and not other_topic(place, group):
        # A place of format 1 names no topic's role, and holds only those that were being read.
        others = place.topics.keys() - {group.topic}
        saved["labels_topic"] = place.labels_topic if place.topic else min(others, default=None)
    kept = {name: value for name, value in saved.items() if name in group.left_out}
    merged, usual = replace(group, **kept), GroupSettings(group.topic)
    merged.check_topics()
    unusual = [name for name, value in kept.items() if value != getattr(usual, name)]
    tell(saved, {name: getattr(merged, name) for name in saved}, unusual)
    return merged


def check_waiting(group: GroupSettings, settings: Settings) -> None:
    if group.labels_topic and not settings.label_wait:
        raise UsageError("--labels-topic needs --label-wait N and --id: without them no record waits.")
