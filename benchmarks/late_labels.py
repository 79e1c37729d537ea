"""Served mistakes when labels come late, and when only the positives are labelled."""

import json
from collections.abc import Sequence

import numpy as np

from benchmarks.contenders import BATCH
from benchmarks.streams import Stream
from benchmarks.tables import table
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline

DELAY, WAIT = 1000, 10_000


def served(stream: Stream, delays: Sequence[float], *, only_positives: bool) -> list[dict]:
    """Each record's prediction, when its label follows it by so many records."""
    records = [json.loads(line) for line in stream.lines]
    labels = [bool(record.pop("label")) for record in records]
    timed = [(number, {**record, "id": number}) for number, record in enumerate(records)]
    timed += [
        (number + delays[number] + 0.5, {"id": number, "label": label})
        for number, label in enumerate(labels)
        if label or not only_positives
    ]
    messages = [json.dumps(message).encode() for _, message in sorted(timed, key=lambda pair: pair[0])]
    unlabelled_is = "negative" if only_positives else "dropped"
    settings = Settings(text=stream.text, id="id", label_wait=WAIT, unlabelled_is=unlabelled_is)
    pipeline = Pipeline(settings, predictions=True)
    return [
        json.loads(text)
        for start in range(0, len(messages), BATCH)
        for _, text in pipeline.process(messages[start : start + BATCH]).predictions
    ]


def served_mistakes(stream: Stream, delays: Sequence[float], *, only_positives: bool) -> float:
    """In % of all the records, counted from the predictions."""
    said = [each["prediction"] for each in served(stream, delays, only_positives=only_positives)]
    return 100 * float(np.mean(np.array(said) != [bool(json.loads(line)["label"]) for line in stream.lines]))


def late_labels_table(streams: list[Stream]) -> str:
    rows = []
    for stream in streams:
        if (count := len(stream.lines)) > WAIT:
            fixed, scattered = [DELAY] * count, np.random.default_rng(0).exponential(DELAY, count)
            shares = [
                served_mistakes(stream, delays, only_positives=only_positives)
                for delays in (fixed, scattered)
                for only_positives in (False, True)
            ]
            rows.append([stream.name, *(f"{share:.2f}" for share in shares)])
    header = [f"{delay}, {which}" for delay in ("fixed", "scattered") for which in ("all", "positives")]
    return table(["stream", *header], rows)
