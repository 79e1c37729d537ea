"""Writes and reads topics with kafka-python as it comes, and none of the daemon's adapter."""

import json
import random
import time
from collections.abc import Iterable, Iterator
from typing import Any

from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec

from tools.broker import Broker

PATIENCE_SECONDS = 90


def records(count: int, first: int = 0) -> list[dict[str, Any]]:
    """Numbered records that a plane separates, but for 3 % of their labels. Each depends on its id alone."""
    made = []
    for number in range(first, first + count):
        draw = random.Random(number)
        a, b, c, d = (round(draw.gauss(0, 1), 3) for _ in range(4))
        label = (a + b > 0) != (draw.random() < 0.03)
        made.append({"id": f"r{number}", "a": a, "b": b, "c": c, "d": d, "label": label})
    return made


def unlabelled(record: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name != "label"}


def encoded(record: dict[str, Any] | bytes | None) -> bytes | None:
    return json.dumps(record).encode() if isinstance(record, dict) else record


def shuttle() -> Iterator[bytes]:
    from river.datasets import Shuttle

    return (json.dumps({**features, "label": label}).encode() for features, label in Shuttle())


def producer(broker: Broker, **config: Any) -> KafkaProducer:
    defaults = {"linger_ms": 10, "batch_size": 1 << 16, "reconnect_backoff_max_ms": 200}
    return KafkaProducer(bootstrap_servers=broker.address, **defaults | config)


def produce(broker: Broker, topic: str, messages: Iterable[Any], **config: Any) -> None:
    """A record with an id is keyed by it."""
    with producer(broker, **config) as client:
        receipts = [client.send(topic, encoded(each), key_of(each)) for each in messages]
        for receipt in receipts:
            receipt.get(60)


def key_of(message: Any) -> bytes | None:
    return message["id"].encode() if isinstance(message, dict) and "id" in message else None


def ends(admin: Any, topics: Iterable[str], level: str = "read_uncommitted") -> dict[TopicPartition, int]:
    latest = {
        TopicPartition(topic["name"], partition["partition_index"]): OffsetSpec.LATEST
        for topic in admin.describe_topics(list(topics))
        for partition in topic["partitions"]
    }
    return {partition: at.offset for partition, at in admin.list_partition_offsets(latest, level).items()}


def has_committed_all(admin: Any, group: str, topics: Iterable[str]) -> bool:
    """Whether a lag tool would show no lag, and the group's last transaction has reached every topic."""
    mirrored = {partition: at.offset for partition, at in admin.list_group_offsets(group)[group].items()}
    state = [f"{group}-state"]
    return all(mirrored.get(partition) == end for partition, end in ends(admin, topics).items()) and ends(
        admin, state
    ) == ends(admin, state, "read_committed")


def consume(broker: Broker, topic: str, level: str = "read_committed") -> list[Any]:
    """Every record that is there now. It waits for open transactions to end, but not for ever."""
    with broker.admin() as admin:
        stops = ends(admin, [topic])
    found = []
    config = {"isolation_level": level, "fetch_max_wait_ms": 20, "max_poll_records": 50_000}
    with KafkaConsumer(bootstrap_servers=broker.address, enable_auto_commit=False, **config) as consumer:
        consumer.assign(list(stops))
        consumer.seek_to_beginning()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while behind := {each: at for each in stops if (at := consumer.position(each)) < stops[each]}:
            for batch in consumer.poll(100).values():
                found += batch
                deadline = time.monotonic() + PATIENCE_SECONDS
            if time.monotonic() > deadline:
                raise TimeoutError(f"reading is stuck at {behind}, short of {stops}")
    return found
