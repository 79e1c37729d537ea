"""What the forest, a promise, the watch on fields, reasons and the library's calls cost."""

from collections import deque
from contextlib import nullcontext
from functools import partial
from itertools import islice
from unittest import mock

import msgspec
from river import linear_model, preprocessing

from benchmarks.contenders import BATCH
from benchmarks.quality import timed
from benchmarks.sizing import batches
from benchmarks.tables import table
from mistakebound import KernelPerceptron
from mistakebound.monitoring.watch import Watch
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from tests.support.runs import feed, pipeline_for

RECORDS, PAIRS, PASSES = 1_000_000, 50_000, 3
UNWATCHED = 2  # Its place among the pipelines.


def least(*works, records: int) -> list[float]:
    """Interleaved, and the least of each: other work on the machine only ever adds."""
    return list(
        map(min, zip(*([timed(work, records)[1] for work in works] for _ in range(PASSES)), strict=True))
    )


def in_turn(model, pairs) -> None:
    for x, y in pairs:
        model.predict_one(x)
        model.learn_one(x, y)


def pipeline_costs(source) -> list[float]:
    """As usual, without the forest, without the watch, and with a promise.

    They take each batch in turn, so that a busy moment on the machine costs all of them alike.
    """
    pipelines = [
        Pipeline(Settings(**given)) for given in ({}, {"trees": False}, {}, {"promise": "error=0.05"})
    ]
    costs, order = [0.0] * len(pipelines), deque(range(len(pipelines)))
    for batch in islice(source, RECORDS // BATCH):
        lines = list(map(msgspec.json.encode, batch))
        order.rotate()
        for i in order:
            with mock.patch.object(Watch, "run", lambda *_: None) if i == UNWATCHED else nullcontext():
                costs[i] += timed(partial(pipelines[i].process, lines), RECORDS)[1]
    return costs


def overheads_table() -> str:
    source = batches(10, noise=0.05)
    usual, *others = pipeline_costs(source)
    pairs = [(x, x.pop("label")) for batch in islice(source, PAIRS // BATCH) for x in batch]
    ours, rivers = least(
        lambda: in_turn(KernelPerceptron(), pairs),
        lambda: in_turn(preprocessing.StandardScaler() | linear_model.LogisticRegression(), pairs),
        records=PAIRS,
    )
    pipeline, wide = pipeline_for(), batches(20, noise=0.05)
    feed(pipeline, [record for _ in range(5) for record in next(wide)])
    view, asked = pipeline.view(), next(wide)
    explained, plain = least(lambda: view.predict(asked, 3), lambda: view.predict(asked), records=len(asked))
    rows = [
        ("The forest", usual, others[0]),
        ("The watch on fields", usual, others[1]),
        ("A promise", others[2], usual),
        ("Reasons for 20 fields, in a list for `/predict`", explained, plain),
        ("`predict_one` and `learn_one`, against River's scaler and logistic regression", ours, rivers),
    ]
    return table(
        ["", "CPU µs a record", "without, or the peer", "ratio"],
        [[name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}"] for name, a, b in rows],
    )
