import uuid

import numpy as np
import pytest
from river import datasets

from perceptrond.pipeline.pipeline import Pipeline
from perceptrond.settings import ModelSettings
from tests.support.streams import messages


def warnings_for(extra, count=1000, batch=250, **options):
    rng, pipeline = np.random.default_rng(0), Pipeline(ModelSettings.of(budget=8, **options))
    records = [
        {"x": x, "label": int(x > 0)} | extra(i, x > 0) for i, x in enumerate(rng.normal(size=count).tolist())
    ]
    for start in range(0, count, batch):
        pipeline.process(messages(records[start : start + batch]))
    return list(pipeline.warnings)


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (lambda i, y: {"row": i}, ["'row'", "an id", "--id"]),
        (lambda i, y: {"user_id": i * 7919 % 10007}, ["'user_id'", "an id"]),
        (lambda i, y: {"at": 1.7e12 + 40 * i}, ["'at'", "timestamp", "--ignore"]),
        (lambda i, y: {"at": f"2025-01-01T00:{i // 60:02}:{i % 60:02}Z"}, ["'at'", "timestamp", "--ignore"]),
        (lambda i, y: {"ref": uuid.UUID(int=i**9).hex + "x"}, ["'ref'", "--ignore", "--text"]),
        (lambda i, y: {f"item_{i}": 1}, ["'item_'", "--ignore", "--text"]),
        (lambda i, y: {"clicks": {f"page{i}": 1}}, ["'clicks'", "--ignore", "--text"]),
        (lambda i, y: {"copy": y}, ["'copy'", "equals the label", "--ignore"]),
        (lambda i, y: {"verdict": "spam" if y else "ham"}, ["'verdict'", "equals the label"]),
        (lambda i, y: {"kg": "12 kg" if i % 400 == 399 else i % 5}, ["'kg'", "'12 kg'", "--categorical"]),
        (lambda i, y: {"label": "spam"}, ["nearly every record", "--positive"]),
    ],
)
@pytest.mark.parametrize("batch", [3, 250])
def test_each_warning_comes_once_and_names_its_mend(extra, words, batch):
    (warning,) = warnings_for(extra, batch=batch)
    assert all(word in warning for word in words)


def test_a_warning_is_not_repeated_by_later_samples_or_a_full_vocabulary(caplog):
    assert (
        len(warnings_for(lambda i, y: {"ref": f"r{i}"}, count=140_000, batch=5000))
        == len(caplog.records)
        == 1
    )


def test_the_mend_silences_it():
    extra = lambda i, y: {"row": i, "note": f"note n{i}", "copy": y}  # noqa: E731
    assert warnings_for(extra, id="row", text=("note",), ignore=("copy",)) == []


@pytest.mark.parametrize("stream", [datasets.Phishing, datasets.Bananas, datasets.Shuttle])
def test_sound_streams_get_none(stream):
    pipeline = Pipeline(ModelSettings())
    pipeline.process([{**x, "label": y} for x, y in stream().take(3000)])
    assert pipeline.warnings == []
