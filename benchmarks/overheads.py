"""What the forest, a promise, the watch on fields, reasons and the library's calls cost."""

import json
from unittest import mock

from river import linear_model, preprocessing

from benchmarks.contenders import run_pipeline
from benchmarks.quality import timed
from benchmarks.sizing import batches
from benchmarks.streams import Stream
from benchmarks.tables import table
from mistakebound import KernelPerceptron
from mistakebound.monitoring.watch import Watch
from tests.support.runs import feed, pipeline_for

RECORDS, PAIRS, PASSES = 1_000_000, 50_000, 3


def least(*works, records: int) -> list[float]:
    """Interleaved, and the least of each: other work on the machine only ever adds."""
    return list(
        map(min, zip(*([timed(work, records)[1] for work in works] for _ in range(PASSES)), strict=True))
    )


def in_turn(model, pairs) -> None:
    for x, y in pairs:
        model.predict_one(x)
        model.learn_one(x, y)


def unwatched(stream: Stream) -> None:
    with mock.patch.object(Watch, "run"):
        run_pipeline(stream)


def overheads_table() -> str:
    source = batches(10, noise=0.05)
    records = [record for _ in range(RECORDS // 1000) for record in next(source)]
    stream = Stream("generated", [json.dumps(record).encode() for record in records], (), ())
    usual, *others = least(
        lambda: run_pipeline(stream),
        lambda: run_pipeline(stream, trees=False),
        lambda: unwatched(stream),
        lambda: run_pipeline(stream, promise="error=0.05"),
        records=RECORDS,
    )
    pairs = [(x, x.pop("label")) for x in records[:PAIRS]]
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
