"""Predictions and dead letters. One that its topic cannot take would fail the transaction for ever."""

import logging
from collections.abc import Mapping, Sequence

from mistakebound.rejection import Reason, Rejection
from perceptrond.kafka.batches import Headers, Message, decode_headers
from perceptrond.kafka.producing import FRAMING_BYTES, TransactionalProducer
from perceptrond.pipeline.pipeline import Processed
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

    def send(self, messages: Sequence[Message], processed: Processed) -> None:
        self._producer.begin()
        if topic := self._group.predictions_topic:
            for index, prediction in processed.predictions:
                self._send_prediction(topic, messages[index], prediction)
        if topic := self._group.dead_letter_topic:
            for index, rejection in processed.rejections:
                if rejection.reason is not Reason.TOMBSTONE:
                    self._send_dead_letter(topic, messages[index], rejection)

    def _send_prediction(self, topic: str, message: Message, prediction: bytes) -> None:
        key = message[1]
        if len(key or b"") + len(prediction) <= self._room[topic]:
            self._producer.send(topic, key, prediction)
        else:
            self._warn_once(topic, "a prediction was left out", message)

    def _send_dead_letter(self, topic: str, message: Message, rejection: Rejection) -> None:
        value, key, _, offset, partition, encoded_headers = message
        origin = {
            "reason": rejection.reason.value,
            "detail": str(rejection)[:300],
            "topic": partition.topic,
            "partition": partition.number,
            "offset": offset,
        }
        ours = [(name, str(text).encode(errors="replace")) for name, text in origin.items()]
        headers = [header for header in decode_headers(encoded_headers) if header[0] not in origin] + ours
        if _size(key, value, headers) > self._room[topic]:
            self._warn_once(topic, "a dead letter was sent without its value", message)
            value, headers = b"", [*ours, ("omitted_bytes", b"%d" % len(value or b""))]
            if _size(key, value, headers) > self._room[topic]:
                key = None
        self._producer.send(topic, key, value, headers)

    def _warn_once(self, topic: str, what: str, message: Message) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            _, _, _, offset, partition, _ = message
            place = {"topic": partition.topic, "partition": partition.number, "offset": offset}
            log.warning("%s, as too large for %s: raise its max.message.bytes", what, topic, extra=place)


def _size(key: bytes | None, value: bytes | None, headers: Headers) -> int:
    framed = sum(len(name.encode()) + len(text) + HEADER_FRAMING_BYTES for name, text in headers)
    return len(key or b"") + len(value or b"") + framed
