"""Short ways to take records through a pipeline."""

import json

from mistakebound.settings import Settings
from perceptrond.pipeline.pipeline import Pipeline


def pipeline_for(**flat):
    return Pipeline(Settings(**flat), predictions=True)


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
