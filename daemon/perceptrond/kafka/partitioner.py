"""Where a producer with Kafka's default partitioner puts a key."""

from kafka.partitioner.default import murmur2


def partition_of(key: bytes, partitions: int) -> int:
    """As Java's and kafka-python's producers choose it. librdkafka's need partitioner=murmur2_random."""
    return (murmur2(key) & 0x7FFFFFFF) % partitions
