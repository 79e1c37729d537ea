"""The latest answers of /decide, so that a retry gets the same one."""

import threading
from collections import OrderedDict
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from perceptrond.messages.batch import Partition
from perceptrond.messages.posted import Answer

MOST_BYTES = 32 << 20
_OVERHEAD = 2500  # An entry's objects, of which its future is the most.


@dataclass(slots=True)
class Given:
    answer: Answer
    partition: Partition | None = None  # None if it was found in the topic.
    offset: Future[int] | None = None  # Of the last attempt to write it.

    def needs_writing(self) -> bool:
        return self.offset is None or (self.offset.done() and self.offset.exception() is not None)


class GivenAnswers:
    """For any thread."""

    def __init__(self) -> None:
        self._by_digest: OrderedDict[bytes, Given] = OrderedDict()
        self._bytes, self._lock = 0, threading.Lock()

    def get(self, digest: bytes) -> Given | None:
        return self._by_digest.get(digest)

    def add(self, given: Given) -> None:
        with self._lock:
            self._bytes += _size(given) - _size(self._by_digest.get(given.answer.digest))
            self._by_digest[given.answer.digest] = given
            while self._bytes > MOST_BYTES:
                self._bytes -= _size(self._by_digest.popitem(last=False)[1])

    def stand(self, answers: Iterable[Answer]) -> None:
        """The model has taken these, whichever process gave them."""
        for answer in answers:
            self.add(Given(answer))


def _size(given: Given | None) -> int:
    if given is None:
        return 0
    return (
        len(given.answer.prediction)
        + len(given.answer.receipt.forecast)
        + _OVERHEAD // (1 if given.partition else 4)
    )
