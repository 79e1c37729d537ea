"""Where Confluent's serializers put a schema's id: before the body, or in a header."""

import uuid
from collections.abc import Sequence

from perceptrond.messages.batch import Batch, Payload
from perceptrond.messages.headers import decode_headers

_HEADER = "__value_schema_id"
_HEADER_BYTES = _HEADER.encode()
ID_PREFIX_SIZE = 5
# By the first byte: a 32-bit id follows it, or a GUID.
_PREFIX_SIZES = {b"\0": ID_PREFIX_SIZE, b"\1": 17}


def unframe(payload: bytes, headers: bytes | None) -> tuple[bytes, bytes] | None:
    """The schema's key and what follows it, or None for a message that names no schema."""
    if headers:
        payload = _named_in(headers) + payload
    size = _PREFIX_SIZES.get(payload[:1])
    return (payload[:size], payload[size:]) if size and len(payload) >= size else None


def as_if_prefixed(batch: Batch) -> Sequence[Payload]:
    """With no registry the id does not matter: a payload whose header names one gets an empty prefix."""
    if not any(batch.headers):
        return batch.payloads
    return [
        bytes(ID_PREFIX_SIZE) + payload if type(payload) is bytes and _named_in(headers) else payload
        for payload, headers in zip(batch.payloads, batch.headers, strict=True)
    ]


def _named_in(headers: bytes | None) -> bytes:
    """The header holds what would have come first, Protobuf's message indexes included."""
    return dict(decode_headers(headers)).get(_HEADER, b"") if headers and _HEADER_BYTES in headers else b""


def id_of(key: bytes) -> int | uuid.UUID:
    return uuid.UUID(bytes=key[1:]) if key[0] else int.from_bytes(key[1:])
