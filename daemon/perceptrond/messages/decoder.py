"""From a batch to blocks of records: one record a message, in order."""

from collections.abc import Iterable, Iterator

from mistakebound.encoding.encoder import LONGEST_RUN, Block, Table
from mistakebound.encoding.roles import LabelOnly
from mistakebound.monitoring.findings import Finding
from mistakebound.settings import Settings
from perceptrond.messages import registry
from perceptrond.messages.batch import Batch, Partition
from perceptrond.messages.debezium import ChangeEvents
from perceptrond.messages.framed import Framed
from perceptrond.messages.framing import as_if_prefixed
from perceptrond.messages.json import as_record
from perceptrond.messages.json_columns import JsonRuns
from perceptrond.messages.readers import shared_readers
from perceptrond.settings import MessageSettings

_PLAIN_JSON = MessageSettings()


class Decoder:
    def __init__(
        self, settings: Settings, messages: MessageSettings = _PLAIN_JSON, labels_topic: str | None = None
    ) -> None:
        registry.check(messages)
        only_numbers = not (settings.id or settings.categorical or settings.text or settings.multiclass)
        self._runs = JsonRuns(only_numbers)
        awaited = settings.label if settings.label_wait else None
        self._framed = Framed(shared_readers(messages), awaited) if messages.schema_registry else None
        self._only_events = messages.envelope == "debezium"
        self._events = None if messages.envelope == "none" else ChangeEvents(settings, self._only_events)
        self._labels_topic = labels_topic

    @property
    def findings(self) -> list[Finding]:
        return [self._events.advice] if self._events and self._events.advice else []

    def blocks(self, batch: Batch) -> Iterator[Block]:
        has_labels = self._labels_topic and any(
            each.topic == self._labels_topic for each in set(batch.partitions)
        )
        blocks = self._values(batch, as_dicts=bool(self._only_events or has_labels))
        if has_labels:
            blocks = self._with_labels_marked(blocks, iter(batch.partitions))
        return map(self._events.opened, blocks) if self._events else iter(blocks)

    def _with_labels_marked(
        self, blocks: Iterable[Block], partitions: Iterator[Partition]
    ) -> Iterator[Block]:
        for block in blocks:
            yield [
                LabelOnly(record)
                if partition.topic == self._labels_topic and isinstance(record, dict)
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
        return (list(map(as_record, payloads[start : start + LONGEST_RUN])) for start in starts)
