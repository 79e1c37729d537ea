"""Where in the input a model begins, or goes on."""

import logging
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from mistakebound.model.model import Model
from perceptrond.counters import Counters
from perceptrond.errors import UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.messages.batch import Partition
from perceptrond.settings import GroupSettings
from perceptrond.snapshots import Place, TopicPlace
from perceptrond.topics.layout import Layout, input_topics

log = logging.getLogger(__name__)

Offsets = dict[Partition, int]
# The leader epoch at each offset. By it a broker can tell that its log has been cut short and grown again.
Epochs = dict[Partition, int]


class Lost(UsageError):
    def __init__(self, model: int, cause: str) -> None:
        super().__init__(
            f"Model {model} cannot go on where it stopped: {cause}. "
            "To go on with the records that there are, use --on-data-loss skip."
        )
        self.cause = cause


def first_offsets(cluster: Cluster, partitions: Sequence[Partition], start_from: str | None) -> Offsets:
    if start_from is None or start_from in ("earliest", "latest"):
        found = cluster.offsets(partitions, "stable" if start_from == "latest" else "start")
    else:
        found = cluster.offsets_at(partitions, round(datetime.fromisoformat(start_from).timestamp() * 1000))
    return {partition: found[partition] for partition in partitions}


def start_of(
    cluster: Cluster, group: GroupSettings, layout: Layout, model: int, saved: Model
) -> tuple[Offsets, Epochs]:
    """Where a model from a file goes on: from --start-from, or else from its place in this topic."""
    if group.start_from or not _read_to(saved.place, layout, group.topic) or other_topic(saved.place, group):
        return _fresh_offsets(cluster, group, layout, model, saved), {}
    partitions, now = layout.partitions(model), int(saved.join.status.now)
    topics = {
        name: replace(topic, offsets={n: at for n, at in topic.offsets.items() if (name, n) in partitions})
        for name, topic in saved.place.topics.items()
    }
    place = replace(saved.place, topics=topics)
    offsets, epochs = resumed_offsets(cluster, group, layout, model, place, Counters(), now)
    # Another model read these. The labels of their earlier records lie before this one's place.
    others = [each for each in partitions if each.number not in place.offsets(each.topic)]
    if others and now and group.labels_topic in topics and place.models > 1:
        offsets |= cluster.offsets_at(others, now)
    return offsets, epochs


def _fresh_offsets(
    cluster: Cluster, group: GroupSettings, layout: Layout, model: int, saved: Model
) -> Offsets:
    """Under --start-from. Records that wait in the model keep their labels."""
    place = saved.place
    partitions = layout.partitions(model)
    offsets = first_offsets(cluster, partitions, group.start_from)
    if group.start_from in (None, "earliest") or not saved.waiting:
        return offsets
    if group.labels_topic:
        labels = [partition for partition in partitions if partition.topic == group.labels_topic]
        read_to = _read_to(place, layout, group.labels_topic)
        for partition, start in cluster.offsets(labels, "start").items():
            offsets[partition] = min(offsets[partition], max(start, read_to.get(partition.number, 0)))
        return offsets
    read_to = _read_to(place, layout, group.topic)
    if any(offset > read_to.get(partition.number, 0) for partition, offset in offsets.items()):
        log.warning(
            "dropping the records that wait in the snapshot, since --start-from may pass over their labels",
            extra={"model": model, "records": saved.forget_waiting()},
        )
    return offsets


def _read_to(place: Place | None, layout: Layout, topic: str) -> dict[int, int]:
    saved = place.topics.get(topic) if place else None
    return saved.offsets if saved and saved.id == layout.inputs[topic].id else {}


def other_topic(place: Place, group: GroupSettings) -> str | None:
    """The topic that the model has learned from, unless that is --topic."""
    if place.topic:
        return place.topic if place.topic != group.topic else None
    return None if group.topic in place.topics else " and ".join(place.topics)


def set_aside(place: Place | None, group: GroupSettings) -> dict[str, TopicPlace]:
    """A labels topic that is not read now may be named again, and must then go on where it stopped."""
    if place is None or other_topic(place, group):
        return {}
    return {name: saved for name, saved in place.topics.items() if name not in input_topics(group)}


def resumed_offsets(
    cluster: Cluster,
    group: GroupSettings,
    layout: Layout,
    model: int,
    place: Place,
    counters: Counters,
    now: int,
) -> tuple[Offsets, Epochs]:
    """The saved offsets, if the input still holds them. A new partition is read from its start.

    A model of 0.2.0 read only its share of the labels. It takes up the rest at its stream's time, `now`.
    """
    partitions = layout.partitions(model)
    offsets = first_offsets(cluster, partitions, "earliest")
    read = place.offsets(group.labels_topic)
    others = [each for each in partitions if each.number % layout.models != model and each.number not in read]
    if others and now and place.ledger is None and group.labels_topic in place.topics:
        offsets |= cluster.offsets_at(others, now)
    ends = cluster.offsets(partitions, "end")
    saved_offsets, epochs, losses = _saved(group, layout, place)
    cuts = cluster.cuts(saved_offsets, {each: epochs[each] for each in epochs.keys() & partitions})
    for partition, offset in saved_offsets.items():
        start, end = offsets.get(partition, 0), ends.get(partition, 0)
        where = f"its next offset in {partition.topic}, partition {partition.number}, is {offset}"
        if partition in cuts:
            end = min(end, cuts[partition])
            cause = f"{where}, but a broker has since lost the end of that log, and cut it back to {end}"
            losses.append((cause, max(0, start - end)))
        elif offset < start:
            losses.append((f"{where}, but the records before {start} have been deleted", start - offset))
        elif offset > end:
            losses.append((f"{where}, but that now ends at {end}", 0))
        if partition in offsets:
            offsets[partition] = max(start, min(offset, end))
        if partition in cuts or offsets.get(partition) != offset:
            epochs.pop(partition, None)
    for cause, records in losses:
        _skip_or_stop(group, model, cause, records, counters)
    return offsets, epochs


def _saved(
    group: GroupSettings, layout: Layout, place: Place
) -> tuple[Offsets, Epochs, list[tuple[str, int]]]:
    """The place in those topics that are still the same, and what has become of the others."""
    offsets, epochs, losses = {}, {}, []
    if learned := other_topic(place, group):
        losses.append((f"it has learned from {learned}, and --topic is {group.topic}", 0))
    for name, topic in layout.inputs.items():
        saved = place.topics.get(name)
        if saved is None:
            continue
        if saved.id and topic.id and saved.id != topic.id:
            losses.append((f"the topic {name} has been deleted and created again", 0))
            continue
        for number, offset in saved.offsets.items():
            if topic.id and number >= topic.partitions:  # The last owner heard of it before we did.
                raise Interrupted(f"Waiting to hear of partition {number} of {name}")
            offsets[Partition(name, number)] = offset
            if number in saved.epochs:
                epochs[Partition(name, number)] = saved.epochs[number]
    return offsets, epochs, losses


def _skip_or_stop(group: GroupSettings, model: int, cause: str, records: int, counters: Counters) -> None:
    if group.on_data_loss != "skip":
        raise Lost(model, cause)
    counters.data_losses += 1
    counters.lost_records += records
    log.warning("skipping lost data: %s", cause, extra={"model": model, "lost_records": records})
