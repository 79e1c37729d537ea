"""What a source hands to the pipeline: payloads, and where each came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from mistakebound.rejection import Rejection

# A message's bytes, a row that is parsed already, a reader's refusal of one, or a tombstone.
Payload = bytes | dict[str, Any] | Rejection | None


class Partition(NamedTuple):
    topic: str
    number: int


@dataclass(frozen=True)
class Batch:
    """Each column has an item a message, or is empty where the source has no such thing."""

    payloads: Sequence[Payload]
    positions: Sequence[int] = ()  # Offsets, or a file's lines.
    times: Sequence[int] = ()  # In milliseconds.
    keys: Sequence[bytes | None] = ()
    partitions: Sequence[Partition] = ()
    headers: Sequence[bytes | None] = ()  # Still encoded, since few messages need theirs.

    def __len__(self) -> int:
        return len(self.payloads)
