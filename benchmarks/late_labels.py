"""Served mistakes when labels come late, and when only the positives are labelled."""

import json
import tracemalloc
from collections.abc import Sequence

import numpy as np

from benchmarks.contenders import BATCH
from benchmarks.sizing import batches
from benchmarks.streams import Stream
from benchmarks.tables import table
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline

DELAY, WAIT = 1000, 10_000
WAYS = ("all", "positives", "corrected")


def messages(records: list[dict], labels: list[bool], delays: Sequence[float], way: str) -> list[bytes]:
    """Each label follows its record by so many records. Unless `way` is "all", only the positives do."""
    first = {"label": False} if way == "corrected" else {}
    timed = [(number, {**record, "id": number, **first}) for number, record in enumerate(records)]
    timed += [
        (number + delays[number] + 0.5, {"id": number, "label": label})
        for number, label in enumerate(labels)
        if label or way == "all"
    ]
    return [json.dumps(message).encode() for _, message in sorted(timed, key=lambda pair: pair[0])]


def served(stream: Stream, delays: Sequence[float], way: str) -> list[dict]:
    """Each record's prediction."""
    records = [json.loads(line) for line in stream.lines]
    lines = messages(records, [bool(record.pop("label")) for record in records], delays, way)
    pipeline = Pipeline(Settings(text=stream.text, id="id", label_wait=WAIT), predictions=True)
    return [
        json.loads(text)
        for start in range(0, len(lines), BATCH)
        for _, text in pipeline.process(lines[start : start + BATCH]).predictions
    ]


def served_mistakes(stream: Stream, delays: Sequence[float], way: str) -> float:
    """In % of all the records, counted from the predictions."""
    said = [each["prediction"] for each in served(stream, delays, way)]
    return 100 * float(np.mean(np.array(said) != [bool(json.loads(line)["label"]) for line in stream.lines]))


def late_labels_table(streams: list[Stream]) -> str:
    rows = []
    for stream in streams:
        if (count := len(stream.lines)) > WAIT:
            fixed, scattered = [DELAY] * count, np.random.default_rng(0).exponential(DELAY, count)
            shares = [served_mistakes(stream, delays, way) for delays in (fixed, scattered) for way in WAYS]
            rows.append([stream.name, *(f"{share:.2f}" for share in shares)])
    header = [f"{delay}, {which}" for delay in ("fixed", "scattered") for which in WAYS]
    return table(["stream", *header], rows)


def waiting_table() -> str:
    """What a waiting record of ten numbers takes, with commits."""
    source, rows = batches(10, noise=0.05), []
    for count in (100_000, 500_000):
        pipeline = Pipeline(Settings(id="id", label_wait=count))
        pipeline.process([json.dumps(r | {"id": i}).encode() for i, r in enumerate(next(source))])
        tracemalloc.start()
        for number in range(3 * count // (2 * BATCH)):
            records = next(source)
            pipeline.process([r | {"id": f"{number}-{i}", "label": None} for i, r in enumerate(records)])
            if number % 10 == 0:
                pipeline.model.save(whole=False)
        rows.append([f"{count:,}", f"{tracemalloc.get_traced_memory()[0] / pipeline.model.waiting:.0f}"])
        tracemalloc.stop()
    return table(["records that wait", "bytes each, with the ids whose wait is over"], rows)
