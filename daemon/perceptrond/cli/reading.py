"""What the commands that read a file share: the progress bar, and the account of its rows."""

import json
import logging
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from mistakebound.encoding.encoder import Table
from mistakebound.encoding.readings import Reading
from mistakebound.encoding.rows import flatten
from mistakebound.rejection import HARMLESS, Reason, Rejection, quoted
from perceptrond.errors import UsageError
from perceptrond.files import Source
from perceptrond.files.columns import no_label
from perceptrond.messages.batch import Batch, Payload
from perceptrond.messages.json import as_record

ROWS_SHOWN, _ROWS_SEARCHED = 10, 20

log = logging.getLogger(__name__)


@contextmanager
def batches_with_progress(source: Source, doing: str) -> Iterator[Iterator[Batch]]:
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
        for batch in source.batches():
            yield batch
            rows += len(batch)
            progress.update(task, completed=source.position, rows=rows)

    with progress:
        yield batches()


def payloads_of(batch: Batch) -> Iterable[Payload]:
    """One by one, even where they came as columns."""
    return batch.payloads.records() if isinstance(batch.payloads, Table) else batch.payloads


def _shape_of(record: dict[str, Any], label: str) -> str | None:
    """How one object holds many records, and the mend."""
    by_rows = "Write it by rows, as pandas does with to_json(orient='records')."
    if isinstance(record.get(label), dict | list) or isinstance(record.get("columns"), list):
        return f"column by column. {by_rows}"
    for name, value in record.items():
        if isinstance(value, list) and value and isinstance(value[0], dict) and label in value[0]:
            path = shlex.quote(f".[{json.dumps(name[:100])}][]")
            return f"in its list {quoted(name)}. Take the records out with: jq -c {path}"
    if len(record) > 1 and all(isinstance(value, dict) and label in value for value in record.values()):
        return "with a key for each row. Take the records out with: jq -c '.[]'"
    return None


class Account:
    """Counts a file's rows, shows the first few that are rejected, and says why none was of use."""

    def __init__(self, source: Source) -> None:
        self.rows = self.rejected = self._shown = 0
        self._name, self._unit, self._label = source.name, source.unit, source.settings.label
        self._first: str | None = None
        self._shape: str | None = None
        self._reading = Reading(source.settings)
        self._fields: dict[str, None] = {}

    def of(self, batches: Iterable[Batch], event_time: str | None = None) -> Iterator[Batch]:
        for batch in batches:
            unsearched = _ROWS_SEARCHED - self.rows
            for record in islice(payloads_of(batch), unsearched) if unsearched > 0 else ():
                if isinstance(fields := as_record(record), dict):
                    self._shape = self._shape or _shape_of(fields, self._label)
                    with suppress(Rejection):
                        self._fields |= dict.fromkeys(flatten(fields, self._reading))
            if event_time and not self.rows:
                self._require(event_time, "event_time")
            self.rows += len(batch)
            yield batch

    def _require(self, field: str, role: str) -> None:
        """Among the first rows, perhaps inside an envelope."""
        if self._fields and not any(f".{name}".endswith(f".{field}") for name in self._fields):
            raise no_label(self._name, field, self._fields, "field", role=role)

    def note(self, rejection: Rejection, line: int, elsewhere: str | None = None) -> None:
        """`elsewhere` is what `line` counts, for a row of another file."""
        self.rejected += not elsewhere
        what = f"{elsewhere or self._unit} {line}: {rejection}"
        if rejection.reason is Reason.TOO_LARGE and self.rows == line == 1:
            what += ". If it is one object that holds a whole table, write an object for each row"
        if rejection.reason is Reason.NOT_UTF8:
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
        if not self.rejected:
            return UsageError(f"{self._name} has no usable row: it holds no records.")
        which = (
            "its only row was rejected. It is"
            if self.rejected == 1
            else f"all {self.rejected:,} were rejected. The first is"
        )
        return UsageError(f"{self._name} has no usable row: {which} on {self._first}.")

    def check(self, lacks_labels: bool) -> None:
        """At the end. `lacks_labels` is whether labels were needed, and none was found."""
        if lacks_labels and self._shape:
            raise UsageError(f"{self._name} is an object that holds a whole table, {self._shape}")
        if lacks_labels and self._fields and self._label not in self._fields:
            raise no_label(self._name, self._label, self._fields, "field")
        if self.rows == self.rejected:
            raise self.no_usable_row()
        if lacks_labels:
            raise UsageError(f"{self._name} has no usable row: none has a value for {self._label!r}.")
