"""Mistakes and log loss beside refitted boosted trees; many classes; rare positives; and sharding."""

import json
import time

import numpy as np
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from benchmarks import boosted
from benchmarks.contenders import run_pipeline
from benchmarks.streams import Stream
from benchmarks.tables import table
from tests.support import payments
from tests.support.runs import feed, pipeline_for

ROWS = 20_000


def timed(work, records: int):
    """What the work gives, and its CPU microseconds a record."""
    start = time.process_time()
    return work(), 1e6 * (time.process_time() - start) / records


def boosted_table(streams: list[Stream]) -> str:
    rows = []
    for stream in (each._replace(lines=each.lines[:ROWS]) for each in streams if not each.text):
        count, fits = len(stream.lines), []
        (ours, cost), without = (
            timed(lambda s=stream: run_pipeline(s), count),
            run_pipeline(stream, trees=False),
        )
        for settings in boosted.SETTINGS:
            with threadpool_limits(1):
                (p, y), their_cost = timed(
                    lambda s=stream, given=settings: boosted.refitted(s, **given), count
                )
            fits.append((np.mean(p.argmax(axis=1) != y), -np.log(p[np.arange(count), y]).mean(), their_cost))
        mistakes = ours["served_mistake_ratio"], without["served_mistake_ratio"], min(fit[0] for fit in fits)
        losses = ours["log_loss"], without["log_loss"], min(fit[1] for fit in fits)
        rows.append(
            [
                stream.name,
                *_marked(mistakes, 100, ".2f"),
                *_marked(losses, 1, ".3f"),
                f"{min(fits)[2] / cost:.0f} ×",
            ]
        )
    each = ("perceptrond", "no trees", "boosted")
    return table(
        ["stream", *(f"{name}, %" for name in each), *(f"{name}, log loss" for name in each), "as fast"], rows
    )


def _marked(values, scale: int, form: str) -> list[str]:
    return [
        f"**{scale * value:{form}}**" if value == min(values) else f"{scale * value:{form}}"
        for value in values
    ]


def classes_table(streams: list[Stream]) -> str:
    rows = []
    for stream in streams:
        labels, count = [str(json.loads(line)["label"]) for line in stream.lines], len(stream.lines)
        served = feed(pipeline_for(multiclass=True, text=stream.text), stream.lines)
        report, cost = timed(lambda s=stream: run_pipeline(s, multiclass=True), count)
        _, binary_cost = timed(lambda s=stream, y=labels[0]: run_pipeline(s, positive=y), count)
        p = np.array([each["probability"] or 0 for each in served])
        right = np.array([each["prediction"] for each in served]) == labels
        figures = (
            report["log_loss"],
            calibration_error(p, right),
            report["mistake_ratio"],
            report["sharp"]["ratio"],
        )
        classes = len(report["classes"])
        rows.append(
            [
                stream.name,
                str(classes),
                f"{100 * report['served_mistake_ratio']:.2f}",
                *(f"{each:.3f}" for each in figures),
                f"{cost:.0f}",
                f"{cost / (classes * binary_cost):.2f}",
            ]
        )
    header = [
        "stream",
        "classes",
        "mistakes, %",
        "log loss",
        "calibration error",
        "Perceptron",
        "sharp bound",
    ]
    return table([*header, "CPU µs a record", "of one binary model a class"], rows)


def calibration_error(p: np.ndarray, happened: np.ndarray) -> float:
    """Over ten bins."""
    return np.abs(np.bincount(np.minimum(p * 10, 9).astype(int), p - happened)).sum() / len(p)


def payments_table() -> str:
    records = payments.payments(100_000)
    labels, late = (
        [record["fraud"] for record in records[50_000:]],
        {"label_wait": 25_000, "unlabelled_is": "negative"},
    )
    rows = []
    for name, stream, settings in (
        ("with each record", records, {}),
        ("of frauds alone, a day late", payments.late(records), late),
    ):
        runs = (
            feed(pipeline_for(**payments.ROLES, **settings, trees=trees), stream)[50_000:]
            for trees in (True, False)
        )
        rows.append(
            [
                name,
                *(
                    f"{average_precision_score(labels, [each['probability'] for each in run]):.3f}"
                    for run in runs
                ),
            ]
        )
    return table(["labels", "average precision", "with `--no-trees`"], rows)


def sharding_table(streams: list[Stream]) -> str:
    rows = []
    for stream in streams:
        if len(stream.lines) > 10_000:
            shards = (
                [stream._replace(lines=stream.lines[i::models]) for i in range(models)] for models in (1, 4)
            )
            mistakes = (sum(run_pipeline(shard)["served_mistakes"] for shard in each) for each in shards)
            rows.append([stream.name, *(f"{100 * count / len(stream.lines):.2f}" for count in mistakes)])
    return table(["stream", "one model", "four models"], rows)
