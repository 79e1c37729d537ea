"""A stream whose labels come apart from its records, and short ways to run it."""

import json

import numpy as np

from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from tests.support.streams import messages, mixed_records

RECORDS = mixed_records(6000)
TRUTH = {record["id"]: record["label"] for record in RECORDS}
# Delays with a long tail, some of which overtake their records.
SCATTERED = (np.random.default_rng(0).lognormal(3, 1.2, len(RECORDS)).astype(int) - 3).tolist()


def delayed(delay, keep=lambda label: True):
    """`delay` is a number of records, or a list with one for each."""
    delays = delay if isinstance(delay, list) else [delay] * len(RECORDS)
    timed = [(i, {k: v for k, v in record.items() if k != "label"}) for i, record in enumerate(RECORDS)]
    timed += [
        (i + delays[i] + 0.5, {"id": r["id"], "label": r["label"]})
        for i, r in enumerate(RECORDS)
        if keep(r["label"])
    ]
    return messages(message for _, message in sorted(timed, key=lambda pair: pair[0]))


def run(stream, batch=500, **options):
    pipeline = Pipeline(
        Settings(**{"id": "id", "label_wait": 2000, "budget": 32, **options}), predictions=True
    )
    predictions = []
    for start in range(0, len(stream), batch):
        predictions += [
            json.loads(text) for _, text in pipeline.process(stream[start : start + batch]).predictions
        ]
    return pipeline, predictions


def wrong(predictions):
    return sum(prediction["prediction"] != TRUTH[prediction["id"]] for prediction in predictions)


def counts(pipeline):
    report = pipeline.report()
    results = {name: count for name, count in report["late_labels"].items() if count}
    return report["examples"], report["waiting_records"], results
