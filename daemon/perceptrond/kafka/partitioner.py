"""Where producers put a key, and which kind a topic's producers are."""

import zlib
from collections import deque
from collections.abc import Callable, Iterable

from kafka.partitioner.default import murmur2

# Java's and kafka-python's default, and then librdkafka's.
PARTITIONERS: dict[str, Callable[[bytes], int]] = {
    "murmur2": lambda key: murmur2(key) & 0x7FFFFFFF,
    "crc32": zlib.crc32,
}
_KEYS_KEPT = 256


def partition_of(key: bytes, partitions: int, partitioner: str = "murmur2") -> int:
    return PARTITIONERS[partitioner](key) % partitions


class Sightings:
    """The partitioners that would have put each of the latest keys where it was found."""

    def __init__(self, partitions: int, fitting: Iterable[str] | None = None) -> None:
        self._partitions = partitions
        self._fits = deque([] if fitting is None else [set(fitting)], _KEYS_KEPT)

    def note(self, key: bytes, partition: int) -> None:
        self._fits.append(
            {name for name in PARTITIONERS if partition_of(key, self._partitions, name) == partition}
        )

    def fitting(self) -> list[str]:
        return sorted(set(PARTITIONERS).intersection(*self._fits))
