"""Keeps a process out of a group whose models learn from another topic."""

import time
from contextlib import suppress

from mistakebound.store.sections import Snapshot
from perceptrond.errors import SnapshotError, UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.timing import TIMING
from perceptrond.service.recall import first_head
from perceptrond.settings import GroupSettings
from perceptrond.snapshots import place_of
from perceptrond.topics.offsets import other_topic
from perceptrond.topics.state import Damaged


class InUse(UsageError):
    def __init__(self, group: GroupSettings, topic: str) -> None:
        super().__init__(
            f"The group {group.group} is running on the topic {topic}, and --topic is {group.topic}. "
            "Give this daemon a --group of its own."
        )


def foreign_topic(head: Snapshot, group: GroupSettings) -> str | None:
    with suppress(SnapshotError):  # Whoever loads it says so.
        if place := place_of(head):
            return other_topic(place, group)
    return None


def check_group(cluster: Cluster, group: GroupSettings) -> None:
    """Before joining. Only a stopped group may move to another topic, and only when told to."""
    # Members that were killed soon go. Those that have just begun the same move soon commit it.
    deadline = time.monotonic() + TIMING.session + TIMING.probe
    while topic := _saved_foreign_topic(cluster, group):
        moving, running = group.on_data_loss == "skip", cluster.members(group.group)
        if running and (not moving or time.monotonic() > deadline):
            raise InUse(group, topic)
        if not moving:
            raise UsageError(
                f"The group {group.group} has a saved model: it has learned from {topic}, and --topic is "
                f"{group.topic}. For a new model, give this daemon a --group of its own. To have that one go "
                "on with this topic, use --on-data-loss skip."
            )
        if not running:
            return
        time.sleep(TIMING.retry)


def _saved_foreign_topic(cluster: Cluster, group: GroupSettings) -> str | None:
    with suppress(Damaged):
        if head := first_head(cluster, group.group):
            return foreign_topic(head, group)
    return None
