"""From a batch to blocks of records: one record a message, in order."""

from collections.abc import Iterator

from mistakebound.config import Roles
from mistakebound.engine import Block, Table
from perceptrond.messages.batch import Batch
from perceptrond.messages.json import as_record
from perceptrond.messages.json_columns import JsonRuns


class Decoder:
    def __init__(self, roles: Roles) -> None:
        self._runs = JsonRuns(as_floats=not (roles.id or roles.categorical))

    def blocks(self, batch: Batch, *, as_dicts: bool = False) -> Iterator[Block]:
        """With `as_dicts`, the caller needs each record's dict, so columns would be wasted."""
        if isinstance(batch.payloads, Table):
            return iter([batch.payloads])
        return iter([list(map(as_record, batch.payloads))]) if as_dicts else self._runs.blocks(batch.payloads)
