"""A group's topics: their names, what they must be like, and which partitions feed which model."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass

from perceptrond.errors import UsageError
from perceptrond.kafka.cluster import Cluster, Refused, Topic
from perceptrond.kafka.failures import Interrupted
from perceptrond.messages.batch import Partition
from perceptrond.settings import GroupSettings
from perceptrond.snapshots import Place, TopicPlace

log = logging.getLogger(__name__)

COMPACTED = {"cleanup.policy": "compact"}
# A model writes its whole snapshot at each commit, and the broker compacts only closed segments.
SMALL_SEGMENTS = {"segment.bytes": str(64 << 20)}


class MissingTopic(Interrupted):
    def __init__(self, name: str, flag: str | None) -> None:
        mend = f". Create it, or correct {flag}" if flag else ""
        super().__init__(f"Waiting for the topic {name}, which does not exist{mend}")
        self.name = name


def state_topic(group: str) -> str:
    return f"{group}-state"


def transactional_id(group: str, model: int | str) -> str:
    return f"{group}-model-{model}"


def input_topics(group: GroupSettings) -> list[str]:
    """The records' topic, then the labels'."""
    return [name for name in (group.topic, group.labels_topic) if name]


def output_topics(group: GroupSettings) -> list[str]:
    return [name for name in (group.predictions_topic, group.dead_letter_topic) if name]


@dataclass(frozen=True)
class Layout:
    models: int
    inputs: dict[str, Topic]
    state: Topic

    def partitions(self, model: int) -> list[Partition]:
        """What a model reads: its share of the records, and then all the labels."""
        records = next(iter(self.inputs))
        return [
            Partition(name, number)
            for name, topic in self.inputs.items()
            for number in range(topic.partitions)
            if name != records or number % self.models == model
        ]

    def share(self, model: int) -> list[Partition]:
        """Those for which it keeps the group's offsets."""
        return [each for each in self.partitions(model) if each.number % self.models == model]

    def place(
        self,
        offsets: Mapping[Partition, int],
        epochs: Mapping[Partition, int],
        set_aside: Mapping[str, TopicPlace],
    ) -> Place:
        topics = {name: TopicPlace(topic.id, {}, {}) for name, topic in self.inputs.items()}
        for partition, offset in offsets.items():
            topics[partition.topic].offsets[partition.number] = offset
        for partition, epoch in epochs.items():
            topics[partition.topic].epochs[partition.number] = epoch
        records, *labels = self.inputs
        return Place(self.models, {**set_aside, **topics}, records, labels[0] if labels else None)


def find_layout(cluster: Cluster, group: GroupSettings) -> Layout:
    """Once the input exists, this creates the topics that the group writes to, replicated as the input is."""
    state = state_topic(group.group)
    written = [state, *output_topics(group)]
    found = cluster.topics([*input_topics(group), *written])
    flags = dict(zip(input_topics(group), ("--topic", "--labels-topic"), strict=False))
    inputs = {name: _existing(found, name, flag) for name, flag in flags.items()}
    if missing := [name for name in written if name not in found]:
        like = inputs[group.topic]
        for name in missing:
            if name == state:
                create_state_topic(cluster, group, like.replicas)
            else:
                _create(cluster, name, like.partitions, like.replicas, {})
        found |= cluster.await_topics(missing)
    for name in written:
        _existing(found, name)
    if found[state].partitions != group.models:
        raise UsageError(
            f"{state} has one partition a model, and it has {found[state].partitions}, but --models is "
            f"{group.models}. Use --models {found[state].partitions}, or start afresh with a new --group."
        )
    return Layout(group.models, inputs, found[state])


def create_state_topic(cluster: Cluster, group: GroupSettings, replicas: int) -> None:
    name = state_topic(group.group)
    try:
        _create(cluster, name, group.models, replicas, COMPACTED | SMALL_SEGMENTS)
    except Refused:  # Some managed services keep the size of segments to themselves.
        _create(cluster, name, group.models, replicas, COMPACTED)


def _create(cluster: Cluster, name: str, partitions: int, replicas: int, config: Mapping[str, str]) -> None:
    if cluster.create(name, partitions, replicas, config):
        log.info("created a topic", extra={"topic": name, "partitions": partitions})


def check_state_topic(cluster: Cluster, group: str) -> int:
    """Returns its largest message."""
    name = state_topic(group)
    config = cluster.config(name)
    if config.cleanup_policy != "compact":
        raise UsageError(
            f"{name} has cleanup.policy={config.cleanup_policy}, so the broker would delete saved models. "
            "Set cleanup.policy=compact on it."
        )
    return config.max_message_bytes


def _existing(found: Mapping[str, Topic], name: str, flag: str | None = None) -> Topic:
    if name not in found:
        raise MissingTopic(name, flag)
    return found[name]
