"""From a batch to blocks of records: one record a message, in order."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import repeat

from mistakebound.encoding.encoder import LONGEST_RUN, Block, Record, Table
from mistakebound.encoding.roles import LabelOnly
from mistakebound.monitoring.findings import Finding
from mistakebound.settings import FIRST_READING, Settings
from perceptrond.messages import registry
from perceptrond.messages.batch import Batch, Partition
from perceptrond.messages.debezium import ChangeEvents, is_event
from perceptrond.messages.framed import Framed
from perceptrond.messages.framing import as_if_prefixed
from perceptrond.messages.json import as_record
from perceptrond.messages.json_columns import JsonRuns
from perceptrond.messages.readers import shared_readers
from perceptrond.settings import MessageSettings

_PLAIN_JSON = MessageSettings()
_UNOPENED_EVENTS = Finding(
    "change_events",
    "the messages are Debezium's change events, and read whole, they teach each row again at every update, "
    "with its earlier label as a feature",
    "pass {envelope=debezium}, and name fields without `after.`",
)


class Decoder:
    def __init__(
        self, settings: Settings, messages: MessageSettings = _PLAIN_JSON, labels_topic: str | None = None
    ) -> None:
        registry.check(messages)
        # An older model knows a decimal by its base64.
        self.record = partial(as_record, logical_types=settings.reading > FIRST_READING)
        only_numbers = not (settings.id or settings.categorical or settings.text or settings.multiclass)
        self._runs = JsonRuns(only_numbers, self.record)
        self._framed = Framed(shared_readers(messages), self.record) if messages.schema_registry else None
        self._events = ChangeEvents(settings, labels_topic) if messages.envelope else None
        self._labels_topic = labels_topic
        self.findings: list[Finding] = []

    def blocks(self, batch: Batch) -> Iterator[Block]:
        has_labels = self._labels_topic and any(
            each.topic == self._labels_topic for each in set(batch.partitions)
        )
        blocks = self._values(batch, as_dicts=bool(self._events or has_labels))
        blocks = self._rows(self._events, blocks, batch) if self._events else map(self._checked, blocks)
        return self._with_labels_marked(blocks, iter(batch.partitions)) if has_labels else blocks

    def _with_labels_marked(
        self, blocks: Iterable[Block], partitions: Iterator[Partition]
    ) -> Iterator[Block]:
        for block in blocks:
            yield [
                LabelOnly(record)
                if partition.topic == self._labels_topic and type(record) is dict
                else record
                for record, partition in zip(
                    block.records() if isinstance(block, Table) else block, partitions, strict=False
                )
            ]

    def _values(self, batch: Batch, as_dicts: bool) -> Iterable[Block]:
        if isinstance(batch.payloads, Table):
            return [batch.payloads]
        if self._framed:
            return self._framed.blocks(batch)
        payloads = as_if_prefixed(batch)
        if not as_dicts:
            return self._runs.blocks(payloads)
        starts = range(0, len(payloads), LONGEST_RUN)
        return (list(map(self.record, payloads[start : start + LONGEST_RUN])) for start in starts)

    def _rows(self, events: ChangeEvents, blocks: Iterable[Block], batch: Batch) -> Iterator[list[Record]]:
        partitions = iter(batch.partitions or repeat(None))
        for block in blocks:
            rows = list(map(events.row, block.records() if isinstance(block, Table) else block, partitions))
            if events.advice:
                self._warn(events.advice)
            yield rows

    def _checked(self, block: Block) -> Block:
        first: object
        if isinstance(block, Table):
            first = {
                name: block.columns[name][0] for name in block.columns.keys() & {"op", "before", "after"}
            }
        else:
            first = next((record for record in block if isinstance(record, dict)), None)
        if is_event(first):
            self._warn(_UNOPENED_EVENTS)
        return block

    def _warn(self, finding: Finding) -> None:
        if finding not in self.findings:
            self.findings.append(finding)
