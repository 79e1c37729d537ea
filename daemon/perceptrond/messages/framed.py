"""Messages that name a registered schema, each read with its own."""

import time
from collections.abc import Iterator
from itertools import repeat
from typing import Any, cast

from mistakebound.encoding.encoder import LONGEST_RUN, Record
from mistakebound.encoding.roles import Unsaid
from mistakebound.rejection import MAX_FIELDS, MAX_RECORD_BYTES, Reason, Rejection, quoted
from perceptrond.errors import Unavailable
from perceptrond.messages.batch import Batch
from perceptrond.messages.framing import id_of, unframe
from perceptrond.messages.json import as_record, record_of, too_large
from perceptrond.messages.readers import PATIENCE_SECONDS, Key, Readers, described
from perceptrond.messages.schema import Reader


class Framed:
    def __init__(self, readers: Readers, label: str | None) -> None:
        """`label` is the label's field, where records may wait for it."""
        self._readers = readers
        self._label_paths = [label.split("."), ["after", *label.split(".")]] if label else []

    def blocks(self, batch: Batch) -> Iterator[list[Record]]:
        """Raises Unavailable at the first message whose schema cannot be had yet, after those before it."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        block: list[Record] = []
        values, key, reader = 0, Key(b"", None), None
        topics = (each.topic for each in batch.partitions) if batch.partitions else repeat(None)
        for payload, headers, topic in zip(
            batch.payloads, batch.headers or repeat(None), topics, strict=False
        ):
            try:
                if type(payload) is not bytes or not (framed := unframe(payload, headers)):
                    block.append(as_record(payload))
                elif len(payload) > MAX_RECORD_BYTES:
                    block.append(too_large(payload))
                else:
                    if reader is None or (framed[0], topic) != key:
                        reader, key = (
                            self._readers.get(Key(framed[0], topic), deadline),
                            Key(framed[0], topic),
                        )
                    record = _read(reader, key.prefix, framed[1])
                    is_unsaid = type(record) is dict and any(map(reader.may_be_unset, self._label_paths))
                    block.append(Unsaid(cast(dict[str, Any], record)) if is_unsaid else record)
                    values += reader.values + len(payload) // 8
            except Rejection as rejection:
                block.append(rejection.with_traceback(None))
            except Unavailable:
                if block:
                    yield block
                raise
            if len(block) == LONGEST_RUN or values > MAX_FIELDS:
                yield block
                block, values = [], 0
        if block:
            yield block


def _read(reader: Reader, key: bytes, body: bytes) -> Record:
    reader.values = 0
    try:
        return record_of(reader.read(body))
    except Rejection as rejection:  # A new one, which holds none of the frames, and so none of the values.
        return Rejection(rejection.reason, rejection.cause, rejection.mend)
    except MemoryError:
        raise
    except Exception as error:  # Each library has errors of its own.
        why = quoted(described(error), 120)
        return Rejection(Reason.UNDECODABLE, f"the message does not fit its schema, {id_of(key)}: {why}")
