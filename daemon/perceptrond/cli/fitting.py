"""What `fit` does: read the training rows whole, solve, and stream the test rows past the result."""

import logging
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.examples import Examples
from mistakebound.monitoring.checks.fields import FieldChecks
from mistakebound.monitoring.checks.leaks import Leaks
from mistakebound.settings import Settings
from mistakebound.theory.batch import BatchModel, TooLarge, check_size
from mistakebound.theory.hinge import Solution
from perceptrond.cli.reading import Account
from perceptrond.errors import Failure, UsageError
from perceptrond.files import Source, open_records
from perceptrond.messages.decoder import Decoder
from perceptrond.settings import FileFormat, flag

log = logging.getLogger(__name__)


class _LabelledFile:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.account = Account(source)
        self.count = 0

    def batches(self) -> Iterator[Examples]:
        """At least one batch, and none empty."""
        decoder, encoder = Decoder(self.source.settings), Encoder(self.source.settings)
        for batch in self.account.of(self.source.batches()):
            for encoded in encoder.encode(decoder.blocks(batch), "required"):
                for index, rejection in encoded.rejections:
                    self.account.note(rejection.spelled(flag), batch.positions[index])
                if len(encoded.examples):
                    self.count += len(encoded.examples)
                    yield encoded.examples
        self.account.check(lacks_labels=not self.count)


def fit(
    file: Path,
    test: Path | None,
    format: FileFormat,
    settings: Settings,
    kernel: Any,
    B: float,
    tolerance: float,
    delta: float,
) -> dict[str, Any]:
    with ExitStack() as stack:
        training = _LabelledFile(stack.enter_context(open_records(file, format, settings)))
        settings = training.source.settings
        rows = _read_whole(training, settings)
        if test:  # Begun now, so that a wrong test file is refused before the long part.
            testing = _LabelledFile(stack.enter_context(open_records(test, format, settings)))
            test_batches = testing.batches()
            first = next(test_batches)
            if not np.isin(first.rows.keys, rows.keys).any():
                log.warning(
                    "%s begins with no feature that %s has", testing.source.name, training.source.name
                )

        bar = stack.enter_context(_progress_bar())
        show = partial(bar.update, bar.add_task("Fitting", total=1))
        standard, progress = settings.scale == "standard", partial(_show_gap, show, tolerance)
        try:
            model = BatchModel(rows, kernel, B, standard=standard, tolerance=tolerance, progress=progress)
        except MemoryError:
            raise Failure("Out of memory: fit can need 2 GB. Give it fewer rows, or use replay.") from None
        report = {**model.report(delta), "rejected": training.account.rejected}
        report |= {"test_error": None, "test_examples": None, "test_rejected": None}
        if test:
            errors = 0
            for examples in chain([first], test_batches):
                errors += model.errors(examples.rows)
                show(
                    description="Testing",
                    total=testing.source.size or None,
                    completed=testing.source.position,
                )
            report["test_error"], report["test_examples"] = errors / testing.count, testing.count
            report["test_rejected"] = testing.account.rejected
    if not report["converged"]:
        log.warning(
            "the duality gap stalled at %.2g of the objective; lower --norm-bound, or raise --tolerance",
            report["relative_gap"],
        )
    return report


def _read_whole(file: _LabelledFile, settings: Settings) -> Any:
    fields, leaks, parts, values = FieldChecks(), Leaks(multiclass=False), [], 0
    for examples in file.batches():
        values += len(examples.rows.keys)
        try:
            check_size(file.count, values)
        except TooLarge as error:
            raise UsageError(
                f"{error}, and {file.source.name} has more. Fit a sample of it, or learn from all of it "
                "with `perceptrond replay`."
            ) from None
        fields.watch(examples, 0)
        leaks.watch(examples)
        parts.append(examples)
    for finding in (*leaks.findings(True), *fields.findings(ended=True)):
        log.warning("%s", finding.text(flag))
    rows = parts[0].join(*parts[1:]).rows
    if len(np.unique(rows.labels)) == 1:
        log.warning("every row of %s has the same label; check --label and --positive", file.source.name)
    return rows


def _progress_bar() -> Progress:
    columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())


def _show_gap(show: Callable[..., None], tolerance: float, best: Solution) -> None:
    """The gap shrinks by a like factor each stage, so the bar follows its logarithm."""
    show(
        description=f"Fitting: objective {best.objective:.6g}, gap {best.relative_gap:.2%}",
        completed=math.log(max(best.relative_gap, tolerance)) / math.log(tolerance),
    )
