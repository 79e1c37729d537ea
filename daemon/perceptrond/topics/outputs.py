"""Predictions and dead letters. One that its topic cannot take would fail the transaction for ever."""

import logging
from collections.abc import Mapping
from typing import Any

from mistakebound.rejection import HARMLESS, Rejection
from perceptrond.kafka.batches import Oversize
from perceptrond.kafka.producing import FRAMING_BYTES, TransactionalProducer
from perceptrond.messages.batch import Batch
from perceptrond.messages.headers import Headers, decode_headers
from perceptrond.pipeline import Processed
from perceptrond.settings import GroupSettings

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
                    self._send_dead_letter(topic, batch, index, rejection)

    def _send_prediction(self, topic: str, batch: Batch, index: int, prediction: bytes) -> None:
        key = batch.keys[index]
        if len(key or b"") + len(prediction) <= self._room[topic]:
            self._producer.send(topic, key, prediction)
        else:
            self._warn_once(topic, "a prediction was left out", batch, index)

    def _send_dead_letter(self, topic: str, batch: Batch, index: int, rejection: Rejection) -> None:
        payload, key, encoded = batch.payloads[index], batch.keys[index], batch.headers[index]
        origin = {"reason": rejection.reason.value, "detail": str(rejection)[:300], **origin_of(batch, index)}
        ours = [(name, str(text).encode(errors="replace")) for name, text in origin.items()]
        value = payload if isinstance(payload, bytes) else None
        size = payload.size if isinstance(payload, Oversize) else len(value or b"")
        if not isinstance(payload, Oversize) and len(encoded or b"") <= self._room[topic]:
            headers = decode_headers(encoded) + ours  # Of two with one name, readers take the last.
            if _size(key, value, headers) <= self._room[topic]:
                self._producer.send(topic, key, value, headers)
                return
        self._warn_once(topic, "a dead letter was sent without its value", batch, index)
        headers = [*ours, ("omitted_bytes", b"%d" % size)]
        self._producer.send(
            topic, key if _size(key, b"", headers) <= self._room[topic] else None, b"", headers
        )

    def _warn_once(self, topic: str, what: str, batch: Batch, index: int) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            place = origin_of(batch, index)
            log.warning("%s, as too large for %s: raise its max.message.bytes", what, topic, extra=place)


def origin_of(batch: Batch, index: int) -> dict[str, Any]:
    topic, partition = batch.partitions[index]
    return {"topic": topic, "partition": partition, "offset": batch.positions[index]}


def _size(key: bytes | None, value: bytes | None, headers: Headers) -> int:
    framed = sum(len(name.encode()) + len(text) + HEADER_FRAMING_BYTES for name, text in headers)
    return len(key or b"") + len(value or b"") + framed
