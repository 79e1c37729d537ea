"""`perceptrond replay`: the daemon's pipeline over a file."""

import gc
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mistakebound.settings import Settings
from perceptrond.choice import Choice
from perceptrond.cli import options
from perceptrond.cli.message_options import message_options
from perceptrond.cli.types import DELAY, EXISTING_FILE, INPUT_FILE, OUTPUT_FILE, OUTPUT_FILE_OR_DASH, Delay
from perceptrond.errors import Failure, UsageError
from perceptrond.settings import ROW, FileFormat, MessageSettings, flag

if TYPE_CHECKING:
    from mistakebound.model.model import Model
    from perceptrond.messages.batch import Batch

log = logging.getLogger(__name__)


@click.command()
@click.argument("file", type=INPUT_FILE)
@options.model_options
@options.file_options
@message_options
@options.option("--labels", type=INPUT_FILE, help="A file of late labels, merged with the records by time.")
@options.option(
    "--label-delay", type=DELAY, help="Hold each row's label back for so long, or so many records."
)
@options.option("--predictions", type=OUTPUT_FILE_OR_DASH, help="Write each row's prediction, as JSON Lines.")
@options.option("--save", type=OUTPUT_FILE, help="Write the final model, as a snapshot.")
@options.option("--warm-start", type=EXISTING_FILE, help="A snapshot to begin from.")
@options.json_option
def command(
    file: Path,
    choice: Choice,
    format: FileFormat,
    messages: MessageSettings,
    labels: Path | None,
    label_delay: Delay | None,
    predictions: Path | None,
    save: Path | None,
    warm_start: Path | None,
    as_json: bool,
) -> None:
    """Learn from a file, and report how it went.

    FILE is CSV, TSV, JSON Lines, a JSON array, ARFF or LIBSVM, plain or compressed, or Parquet, or a folder
    of it; - is standard input. Each row is predicted before it is learned, exactly as the daemon would.
    """
    from perceptrond import snapshots
    from perceptrond.cli.scoring import in_words
    from perceptrond.cli.summary import print_summary

    _check_outputs(
        {
            "FILE": file,
            "--labels": labels,
            "--warm-start": warm_start,
            "--predictions": predictions,
            "--save": save,
        }
    )
    saved = snapshots.load(snapshots.read(warm_start), number=0) if warm_start else None
    settings = choice.over(saved.settings if saved else None)
    _check_timing(choice, settings, file, labels, label_delay)
    predictions_shown = str(predictions) == "-"
    if predictions_shown and as_json:
        raise UsageError("--predictions - and --json would share standard output. Give --predictions a file.")
    model, report, early, scored = _replay(
        file, format, settings, messages, labels, label_delay, predictions, saved, choice
    )
    try:
        if save:
            _save(model, save)
    finally:  # A full disk must not take the results too.
        if as_json:
            options.print_json(report | ({"scored": scored} if scored else {}))
        elif scored:
            click.echo("\n".join(in_words(scored, report["examples"])), err=predictions_shown)
        if not as_json and (not scored or scored["learned"]):  # Otherwise it would sum up an earlier run.
            print_summary(report, model.label_delay, to_stderr=predictions_shown, early_labels=early)


def _save(model: "Model", save: Path) -> None:
    from perceptrond import snapshots

    if model.settings.id == ROW:  # No label could name these records later.
        model.forget_waiting()
        model.reconfigure(
            replace(
                model.settings,
                id=None,
                label_wait=0,
                label_timeout=None,
                unlabelled_is=Settings.unlabelled_is,
            )
        )
    snapshots.write(save, model.save())
    log.info("saved the model to %s", save)


def _check_timing(
    choice: Choice, settings: Settings, file: Path, labels: Path | None, delay: Delay | None
) -> None:
    by_time = {
        "--labels": labels,
        "--label-delay with a duration": delay and delay.seconds,
        "--label-timeout": "label_timeout" in choice.given and settings.label_timeout,
    }
    for name, given in by_time.items():
        if given and not settings.event_time:
            raise UsageError(f"{name} needs --event-time FIELD: a file's rows have no other record time.")
    if (labels or delay) and not settings.label_wait:
        raise UsageError("--labels and --label-delay need --label-wait above 0: at 0 no record waits.")
    if str(labels) == str(file) == "-":
        raise UsageError("FILE and --labels cannot both be standard input.")


def _check_outputs(paths: dict[str, Path | None]) -> None:
    real = {role: os.path.realpath(path) for role, path in paths.items() if path and str(path) != "-"}
    for first, second in combinations(real, 2):
        if real[first] == real[second] and (first, second) != ("--warm-start", "--save"):
            raise UsageError(
                f"{first} and {second} are both {paths[second]}. Give {second} a file of its own."
            )


def _replay(
    file: Path,
    format: FileFormat,
    settings: Settings,
    messages: MessageSettings,
    labels: Path | None,
    delay: Delay | None,
    predictions: Path | None,
    warm_start: "Model | None",
    choice: Choice,
) -> tuple["Model", dict[str, Any], int, dict[str, Any] | None]:
    """Also its report, how many labels met no record, and what a saved model made of rows with no label."""
    from perceptrond.cli.backtest import Backtest, decoded
    from perceptrond.cli.reading import Account, batches_with_progress
    from perceptrond.cli.scoring import Scored
    from perceptrond.cli.unmatched import Unmatched
    from perceptrond.counters import Counters
    from perceptrond.files import open_records
    from perceptrond.messages.batch import Partition
    from perceptrond.pipeline import Pipeline

    def amend(answers: list[dict[str, Any]], positions: list[int], batch: "Batch") -> None:
        for answer, position in zip(answers, positions, strict=True) if settings.id in (None, ROW) else ():
            answer.update(id=None, line=batch.positions[position])
        scored.note(answers if warm_start else [])

    # Rows with no label are still of use when they wait for one, or when a saved model scores them.
    labelled = bool(delay) or not (settings.label_wait or (predictions and warm_start))
    counters, scored = Counters(), Scored()
    with open_records(file, format, settings, labelled=labelled) as source:
        start, account = _start(source.settings, warm_start, choice), Account(source)
        unmatched = Unmatched(source.unit)
        pipeline = Pipeline(
            start,
            counters=counters,
            predictions=predictions is not None,
            amend=amend,
            messages=messages,
            origin=unmatched.origin,
        )
        model = pipeline.model
        model.join.origins.clear()  # A daemon's are no lines of these files.
        backtest = Backtest(model.settings, delay, int(model.join.status.arrivals))
        if labels:
            backtest.read_labels(labels, format, messages)
        with _output(predictions) as write, batches_with_progress(source, "Learning") as batches:
            batches, merges = account.of(batches, settings.event_time), bool(labels or delay)
            if merges:
                batches = backtest.batches(decoded(pipeline.decoder, batches, Partition(source.unit, 0)))
            for batch in batches:
                for processed in chain.from_iterable(pipeline.jobs(batch, decoded=merges)):
                    for index, rejection in processed.rejections:
                        elsewhere = (
                            batch.partitions[index].topic
                            if merges and batch.partitions[index].number
                            else None
                        )
                        account.note(rejection, batch.positions[index], elsewhere)
                    unmatched.note(origin for _, origin in processed.unmatched)
                    if processed.predictions:
                        write(b"".join(message + b"\n" for _, message in processed.predictions))
    account.check(lacks_labels=labelled and not (counters.examples or any(counters.late_labels.values())))
    pipeline.end()
    report = pipeline.report()
    _check_labels(model, source.name, report)
    if disorder := backtest.disorder():
        log.warning("%s", disorder)
        report["warnings"].insert(0, disorder)
    early = unmatched.end(model)
    has_scored = scored.rows > counters.examples and not merges
    return model, report, early, scored.report(counters.examples, account.rejected) if has_scored else None


def _check_labels(model: "Model", name: str, report: dict[str, Any]) -> None:
    """A daemon can only warn of these. A saved model's positives show that its setting is right."""
    for finding in model.findings():
        if finding.code == "three_labels" or (finding.code == "no_positive" and not report["positives"]):
            raise UsageError(f"{name}: {finding.text(flag)}.")


@contextmanager
def _output(path: Path | None) -> Iterator[Callable[[bytes], None]]:
    def write(lines: bytes) -> None:
        file.write(lines)
        file.flush()

    try:
        # Opened at the first write, so that a refused input leaves an earlier run's predictions alone.
        with click.open_file(path or os.devnull, "wb", lazy=True) as file:
            yield write
    except BrokenPipeError:
        raise
    except OSError as error:
        where = "standard output" if str(path) == "-" else path
        raise Failure(f"Cannot write the predictions to {where}: {error.strerror}.") from None


def _start(settings: Settings, saved: "Model | None", choice: Choice) -> "Model | Settings":
    from perceptrond import snapshots
    from perceptrond.pipeline import prepare

    prepare(settings)
    gc.freeze()  # Or every full collection walks all that the imports have made.
    if saved is None:
        return settings
    before = saved.settings
    try:
        snapshots.under(saved, settings)
    except snapshots.SettingsChanged as error:
        raise UsageError(f"--warm-start: {error}. To start afresh, leave out --warm-start.") from None
    choice.tell(before, settings)
    return saved
