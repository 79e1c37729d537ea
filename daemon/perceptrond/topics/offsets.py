"""Where in the input a model begins, or goes on."""

import logging
from collections.abc import Sequence
from datetime import datetime

from perceptrond.errors import UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.messages.batch import Partition
from perceptrond.pipeline.counters import Counters
from perceptrond.settings import GroupSettings
from perceptrond.snapshots.snapshot import Place
from perceptrond.topics.layout import Layout

log = logging.getLogger(__name__)

Offsets = dict[Partition, int]


def first_offsets(cluster: Cluster, partitions: Sequence[Partition], start_from: str) -> Offsets:
    if start_from in ("earliest", "latest"):
        found = cluster.offsets(partitions, "start" if start_from == "earliest" else "stable")
    else:
        found = cluster.offsets_at(partitions, round(datetime.fromisoformat(start_from).timestamp() * 1000))
    return {partition: found[partition] for partition in partitions}


def resumed_offsets(
    cluster: Cluster, group: GroupSettings, layout: Layout, model: int, place: Place, counters: Counters
) -> Offsets:
    """The saved offsets, if the input still holds them. A new partition is read from its start."""
    partitions = layout.partitions(model)
    offsets = first_offsets(cluster, partitions, "earliest")
    ends = cluster.offsets(partitions, "end")
    losses: list[tuple[str, int]] = []
    if group.topic not in place.topics:
        losses.append((f"it has learned from {' and '.join(place.topics)}, and --topic is {group.topic}", 0))
    for name, topic in layout.inputs.items():
        saved = place.topics.get(name)
        if saved is None:
            continue
        if saved.id and topic.id and saved.id != topic.id:
            losses.append((f"the topic {name} has been deleted and created again", 0))
            continue
        for number, offset in saved.offsets.items():
            partition = Partition(name, number)
            if topic.id and number >= topic.partitions:  # The last owner heard of it before we did.
                raise Interrupted(f"Waiting to hear of partition {number} of {name}")
            start, end = offsets.get(partition, 0), ends.get(partition, 0)
            where = f"its next offset in {name}, partition {number}, is {offset}"
            if offset < start:
                losses.append((f"{where}, but the records before {start} have been deleted", start - offset))
            elif offset > end:
                losses.append((f"{where}, but that now ends at {end}", 0))
            if partition in offsets:
                offsets[partition] = min(max(offset, start), end)
    for cause, records in losses:
        _skip_or_stop(group, model, cause, records, counters)
    return offsets


def _skip_or_stop(group: GroupSettings, model: int, cause: str, records: int, counters: Counters) -> None:
    if group.on_data_loss != "skip":
        raise UsageError(
            f"Model {model} cannot go on where it stopped: {cause}. "
            "To go on with the records that there are, use --on-data-loss skip."
        )
    counters.data_losses += 1
    counters.lost_records += records
    log.warning("skipping lost data: %s", cause, extra={"model": model, "lost_records": records})
