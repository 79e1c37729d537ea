"""Predictions and dead letters. One that its topic cannot take would fail the transaction for ever."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from mistakebound.rejection import HARMLESS
from perceptrond.kafka.batches import Oversize
from perceptrond.kafka.producing import FRAMING_BYTES, TransactionalProducer
from perceptrond.messages.batch import Batch
from perceptrond.messages.headers import Headers, decode_headers
from perceptrond.pipeline import Processed
from perceptrond.settings import GroupSettings
from perceptrond.topics.origins import Origin, read_origin

log = logging.getLogger(__name__)

HEADER_FRAMING_BYTES = 10


class Outputs:
    def __init__(self, producer: TransactionalProducer, group: GroupSettings, limits: Mapping[str, int]):
        """`limits` holds each topic's largest message."""
        self._producer = producer
        self._group = group
        self._room = {topic: limit - FRAMING_BYTES for topic, limit in limits.items()}
        self._warned: set[str] = set()

    def has_any(self, processed: Processed) -> bool:
        return bool(processed.predictions or (processed.rejections and self._group.dead_letter_topic))

    def send(self, batch: Batch, processed: Processed) -> None:
        self._producer.begin()
        if topic := self._group.predictions_topic:
            for index, prediction in processed.predictions:
                self._send_prediction(topic, batch, index, prediction)
        if topic := self._group.dead_letter_topic:
            for index, rejection in processed.rejections:
                if rejection.reason not in HARMLESS:
                    self._send_dead_letter(
                        topic, _whole(batch, index), rejection.reason.value, str(rejection)
                    )

    def send_unmatched(self, origins: Sequence[bytes]) -> None:
        if topic := self._group.dead_letter_topic:
            self._producer.begin()
            for origin in map(read_origin, origins):
                self._send_dead_letter(
                    topic, origin, "unmatched", "the label's record is unknown, or its wait has ended"
                )

    def _send_prediction(self, topic: str, batch: Batch, index: int, prediction: bytes) -> None:
        key = batch.keys[index]
        if len(key or b"") + len(prediction) <= self._room[topic]:
            self._producer.send(topic, key, prediction)
        else:
            self._warn_once(topic, "a prediction was left out", origin_of(batch, index))

    def _send_dead_letter(self, topic: str, origin: Origin, reason: str, detail: str) -> None:
        place = {"topic": origin.topic, "partition": origin.partition, "offset": origin.offset}
        told = {"reason": reason, "detail": detail[:300], **place}
        ours = [(name, str(text).encode(errors="replace")) for name, text in told.items()]
        key, value = origin.key, origin.value
        if not isinstance(value, int) and len(origin.headers or b"") <= self._room[topic]:
            headers = decode_headers(origin.headers) + ours  # Of two with one name, readers take the last.
            if _size(key, value, headers) <= self._room[topic]:
                self._producer.send(topic, key, value, headers)
                return
        if reason != "unmatched":
            self._warn_once(topic, "a dead letter was sent without its value", place)
        headers = [*ours, ("omitted_bytes", b"%d" % (value if isinstance(value, int) else len(value or b"")))]
        self._producer.send(
            topic, key if _size(key, b"", headers) <= self._room[topic] else None, b"", headers
        )

    def _warn_once(self, topic: str, what: str, place: dict[str, Any]) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            log.warning("%s, as too large for %s: raise its max.message.bytes", what, topic, extra=place)


def _whole(batch: Batch, index: int) -> Origin:
    payload = batch.payloads[index]
    value = payload.size if isinstance(payload, Oversize) else payload if isinstance(payload, bytes) else None
    return Origin(
        *batch.partitions[index], batch.positions[index], batch.keys[index], value, batch.headers[index]
    )


def origin_of(batch: Batch, index: int) -> dict[str, Any]:
    topic, partition = batch.partitions[index]
    return {"topic": topic, "partition": partition, "offset": batch.positions[index]}


def _size(key: bytes | None, value: bytes | None, headers: Headers) -> int:
    framed = sum(len(name.encode()) + len(text) + HEADER_FRAMING_BYTES for name, text in headers)
    return len(key or b"") + len(value or b"") + framed
