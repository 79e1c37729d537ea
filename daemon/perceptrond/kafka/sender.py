"""Produces messages to one topic, for `perceptrond send`."""

import contextlib
from typing import Self

from kafka import errors

from perceptrond.errors import Failure, UsageError
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.failures import Interrupted
from perceptrond.kafka.producing import Producer
from perceptrond.settings import Connection


class Sender:
    """On exit it waits for every message to be delivered, and raises Failure if one was not."""

    def __init__(self, connection: Connection, topic: str) -> None:
        self._connection = connection
        self._topic = topic

    def __enter__(self) -> Self:
        # As with any producer, the broker's own policy decides whether this creates the topic.
        self._producer = Producer(self._connection, [self._topic], create=True)
        try:
            self._await_topic()
        except BaseException:
            self._producer.close()
            raise
        return self

    def send(self, key: bytes | None, value: bytes) -> None:
        try:
            self._producer.send(self._topic, key, value)
        except Interrupted as error:
            raise self._undelivered(error) from None

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        try:
            if not isinstance(error, _Undelivered):
                self._producer.flush()
        except Interrupted as cause:
            raise self._undelivered(cause) from None
        finally:
            self._producer.close()

    def _await_topic(self) -> None:
        with contextlib.closing(Cluster(self._connection)) as cluster:
            if not cluster.await_topics([self._topic]):
                raise UsageError(f"There is no topic {self._topic}. Create it, or check --topic.")

    def _undelivered(self, error: Interrupted) -> Failure:
        if isinstance(error.__cause__, errors.MessageSizeTooLargeError):
            mend = "A message is over the topic's max.message.bytes: raise that, or shorten the row."
        else:
            mend = "Check the broker."
        return _Undelivered(f"Not every message reached {self._topic}. {error}. {mend}")


class _Undelivered(Failure):
    pass
