"""Short ways to take records through a pipeline."""

import json
from dataclasses import replace
from itertools import chain

from mistakebound.settings import Settings
from perceptrond import snapshots
from perceptrond.pipeline import Pipeline


def pipeline_for(**flat):
    return Pipeline(Settings(**flat), predictions=True)


def reopened(pipeline, whole=True, **changes):
    """After a save and a load, as a file or in parts, perhaps under other settings."""
    settings = replace(pipeline.model.settings, **changes)
    return Pipeline(snapshots.load(pipeline.model.save(whole=whole), settings), predictions=True)


def steps(pipeline, batch):
    return chain.from_iterable(pipeline.jobs(batch))


def warnings(pipeline):
    return pipeline.report()["warnings"]


def feed(pipeline, records, batch=1000):
    """The predictions."""
    return [
        json.loads(text)
        for start in range(0, len(records), batch)
        for _, text in pipeline.process(records[start : start + batch]).predictions
    ]


def served_ratio(records, **flat):
    pipeline = pipeline_for(**flat)
    feed(pipeline, records)
    report = pipeline.report()
    assert report["examples"] == len(records)
    return report["served_mistake_ratio"]


def warnings_at_the_end(records, **flat):
    pipeline = pipeline_for(**flat)
    feed(pipeline, records)
    pipeline.end()
    return pipeline.report()["warnings"]
