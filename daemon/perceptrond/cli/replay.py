"""`perceptrond replay`: the daemon's pipeline over a file."""

import logging
import os
from contextlib import nullcontext
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from perceptrond.cli import options
from perceptrond.cli.types import EXISTING_FILE, INPUT_FILE, OUTPUT_FILE, OUTPUT_FILE_OR_DASH
from perceptrond.errors import UsageError
from perceptrond.settings import FileFormat, ModelSettings

if TYPE_CHECKING:
    from perceptrond.pipeline.counters import Counters
    from perceptrond.pipeline.pipeline import Pipeline

log = logging.getLogger(__name__)


@click.command()
@click.argument("file", type=INPUT_FILE)
@options.model_options
@options.file_options
@options.option("--predictions", type=OUTPUT_FILE_OR_DASH, help="Write each row's prediction, as JSON Lines.")
@options.option("--save", type=OUTPUT_FILE, help="Write the final model, as a snapshot.")
@options.option("--warm-start", type=EXISTING_FILE, help="A snapshot to begin from.")
@options.json_option
def command(
    file: Path,
    settings: ModelSettings,
    format: FileFormat,
    predictions: Path | None,
    save: Path | None,
    warm_start: Path | None,
    as_json: bool,
) -> None:
    """Learn from a file, and report how it went.

    FILE is CSV, TSV, JSON Lines, a JSON array or LIBSVM, plain or gzipped; - is standard input. Each row
    is predicted before it is learned, exactly as the daemon would.
    """
    from perceptrond.cli.summary import print_summary
    from perceptrond.snapshots import snapshot
    from perceptrond.snapshots.disk import write_atomically

    _check_outputs(file, predictions, save, warm_start)
    predictions_shown = str(predictions) == "-"
    if predictions_shown and as_json:
        raise UsageError("--predictions - and --json would share standard output. Give --predictions a file.")
    if settings.label_timeout is not None:
        log.warning("--label-timeout has no effect on a file, whose rows have no record time")
    pipeline = _replay(file, format, settings, predictions, warm_start)
    if save:
        write_atomically(save, snapshot.dump(pipeline))
        log.info("saved the model to %s", save)
    if as_json:
        options.print_json(pipeline.report())
    else:
        print_summary(pipeline.report(), to_stderr=predictions_shown)


def _check_outputs(file: Path, predictions: Path | None, save: Path | None, warm_start: Path | None) -> None:
    paths = {"FILE": file, "--warm-start": warm_start, "--predictions": predictions, "--save": save}
    real = {role: os.path.realpath(path) for role, path in paths.items() if path and str(path) != "-"}
    for first, second in combinations(real, 2):
        if real[first] == real[second] and (first, second) != ("--warm-start", "--save"):
            raise UsageError(
                f"{first} and {second} are both {paths[second]}. Give {second} a file of its own."
            )


def _replay(
    file: Path, format: FileFormat, settings: ModelSettings, predictions: Path | None, warm_start: Path | None
) -> "Pipeline":
    from perceptrond.cli.reading import FieldNames, RejectedRows, batches_with_progress
    from perceptrond.files import open_records
    from perceptrond.pipeline.counters import Counters

    # Rows with no label are still of use when they wait for one, or when a saved model scores them.
    labelled = not (settings.label_wait or (predictions and warm_start))
    counters, fields, rows = Counters(), FieldNames(), 0
    with open_records(file, format, settings.roles, labelled=labelled) as source:
        pipeline = _start(settings, warm_start, counters, predictions is not None)
        rejected = RejectedRows(source.name)
        with _output(predictions) as output, batches_with_progress(source, "Learning") as batches:
            for records, lines in batches:
                rows += len(records)
                fields.note(records)
                processed = pipeline.process(records)
                for index, rejection in processed.rejections:
                    rejected.note(rejection, lines[index])
                if processed.predictions:
                    output.write(b"".join(message + b"\n" for _, message in processed.predictions))
                    output.flush()
    if labelled and not counters.examples:
        fields.check_for(settings.roles.label, source.name)
    if rows == rejected.count:
        raise rejected.no_usable_row()
    if labelled and not counters.examples:
        raise UsageError(f"{source.name} has no usable row: none has a value for {settings.roles.label!r}.")
    return pipeline


def _output(path: Path | None) -> Any:
    # Opened at the first write, so that a refused input leaves an earlier run's predictions alone.
    return click.open_file(path, "wb", lazy=True) if path else nullcontext()


def _start(
    settings: ModelSettings, warm_start: Path | None, counters: "Counters", predictions: bool
) -> "Pipeline":
    from perceptrond.pipeline.pipeline import Pipeline, prepare
    from perceptrond.snapshots import snapshot
    from perceptrond.snapshots.disk import read_snapshot

    saved = read_snapshot(warm_start) if warm_start else None
    prepare()
    if saved is None:
        return Pipeline(settings, counters=counters, predictions=predictions)
    try:
        return snapshot.load(saved, settings, model=0, counters=counters, predictions=predictions).pipeline
    except snapshot.SettingsChanged as error:
        raise UsageError(f"{warm_start}: {error}. To start afresh, leave out --warm-start.") from None
