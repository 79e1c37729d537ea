"""What is kept of a label while it waits for its record, so that it can become a dead letter."""

from typing import NamedTuple

import msgspec

from perceptrond.messages.batch import Batch

MOST_KEPT_BYTES = 4096  # Of each of a label's key, value and headers.


class Origin(NamedTuple):
    topic: str
    partition: int
    offset: int
    key: bytes | None = None
    value: bytes | int | None = None  # Only its size, if it is too large.
    headers: bytes | None = None


def origin_in(batch: Batch, index: int, whole: bool) -> bytes:
    origin = Origin(*batch.partitions[index], batch.positions[index])
    if whole and isinstance(value := batch.payloads[index], bytes):
        key, headers = (
            each if len(each or b"") <= MOST_KEPT_BYTES else None
            for each in (batch.keys[index], batch.headers[index])
        )
        origin = origin._replace(
            key=key, value=value if len(value) <= MOST_KEPT_BYTES else len(value), headers=headers
        )
    return msgspec.msgpack.encode(origin)


read_origin = msgspec.msgpack.Decoder(Origin).decode
