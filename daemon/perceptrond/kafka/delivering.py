"""Messages whose senders each wait to hear that they are in their topic."""

import threading
from collections.abc import Collection
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, NamedTuple

from perceptrond.kafka.failures import Interrupted, translate
from perceptrond.kafka.producing import Producer
from perceptrond.messages.batch import Partition
from perceptrond.messages.headers import Headers
from perceptrond.settings import Connection


class Message(NamedTuple):
    partition: Partition
    key: bytes
    value: bytes
    headers: Headers


class Courier:
    """For any thread. It connects when it is first used, so a group that posts nothing needs no right to."""

    def __init__(self, connection: Connection, topics: Collection[str]) -> None:
        self._connection, self._topics = connection, topics
        self._producer: Producer | None = None
        self._under_way: set[Future[int]] = set()
        self._opening = threading.Lock()

    def connect(self) -> Producer:
        """Raises Failure."""
        with self._opening:
            producer = self._producer = self._producer or Producer(
                self._connection, self._topics, linger_ms=0
            )
        return producer

    def send(self, message: Message) -> Future[int]:
        """Its offset, or a Failure. That may take long, unless the caller gives up."""
        (topic, number), offset = message.partition, Future[int]()
        offset.set_running_or_notify_cancel()  # Several may wait for it, and none may cancel it.

        def settle(outcome: Any) -> None:
            self._under_way.discard(offset)
            with suppress(InvalidStateError):  # It has been given up.
                if isinstance(outcome, BaseException):
                    offset.set_exception(translate(outcome, f"write to {topic}", "Write"))
                else:
                    offset.set_result(outcome.offset)

        receipt = self.connect().hand_over(topic, message.key, message.value, message.headers, number)
        self._under_way.add(offset)
        receipt.add_both(settle)
        return offset

    def give_up(self) -> None:
        """Drop what is unsent, or it might arrive long after its sender was told of a failure."""
        producer, self._producer = self._producer, None
        for offset in self._under_way.copy():
            self._under_way.discard(offset)
            with suppress(InvalidStateError):
                offset.set_exception(Interrupted("The broker has not confirmed the write"))
        if producer:
            producer.close()
