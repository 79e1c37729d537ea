"""What the commands that read a file share: the progress bar, and the account of the rows they refuse."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from mistakebound.encoding.encoder import Table
from mistakebound.encoding.rows import flatten
from mistakebound.rejection import HARMLESS, Reason, Rejection
from mistakebound.settings import READING
from perceptrond.errors import UsageError
from perceptrond.files import Source
from perceptrond.files.columns import no_label
from perceptrond.messages.batch import Batch, Payload
from perceptrond.messages.json import as_record

ROWS_SHOWN = 10

log = logging.getLogger(__name__)


@contextmanager
def batches_with_progress(source: Source, doing: str, reading: int = READING) -> Iterator[Iterator[Batch]]:
    """The bar is drawn only on a terminal, and is gone when the block ends."""
    progress = Progress(
        TextColumn(doing),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[rows]:,} rows"),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )
    task = progress.add_task(doing, total=source.size or None, rows=0)

    def batches() -> Iterator[Batch]:
        rows = 0
        for batch in source.batches(reading):
            yield batch
            rows += len(batch)
            progress.update(task, completed=source.position, rows=rows)

    with progress:
        yield batches()


def payloads_of(batch: Batch) -> Iterable[Payload]:
    """One by one, even where they came as columns."""
    return batch.payloads.records() if isinstance(batch.payloads, Table) else batch.payloads


class RejectedRows:
    """Counts them, and shows the first few with their line numbers."""

    def __init__(self, source: Source) -> None:
        self.count = self._shown = 0
        self._name, self._unit = source.name, source.unit
        self._first: str | None = None

    def note(self, rejection: Rejection, line: int) -> None:
        self.count += 1
        what = f"{self._unit} {line}: {rejection}"
        if rejection.reason is Reason.NOT_UTF8 and "--encoding" not in what:
            what += ". If the file has another encoding, pass --encoding"
        self._first = self._first or what
        if rejection.reason in HARMLESS:
            return
        self._shown += 1
        if self._shown <= ROWS_SHOWN:
            log.warning("rejected %s", what, extra={"reason": rejection.reason.value})
        elif self._shown == ROWS_SHOWN + 1:
            log.warning("more rows are rejected; they are counted and not shown")

    def no_usable_row(self) -> UsageError:
        if not self.count:
            return UsageError(f"{self._name} has no usable row: it holds no records.")
        which = (
            "its only row was rejected. It is"
            if self.count == 1
            else f"all {self.count:,} were rejected. The first is"
        )
        return UsageError(f"{self._name} has no usable row: {which} on {self._first}.")


class FieldNames:
    """The names in a file's first records, to list if none turns out to have a label."""

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._records_left = 20

    def note(self, batch: Batch) -> None:
        for record in islice(payloads_of(batch), self._records_left):
            self._records_left -= 1
            if isinstance(fields := as_record(record), dict):
                with suppress(Rejection):
                    self._names |= dict.fromkeys(flatten(fields, lambda items: False))

    def check_for(self, label: str, name: str) -> None:
        if self._names and label not in self._names:
            raise no_label(name, label, self._names, "field")
