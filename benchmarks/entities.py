"""What `--entity` gains, beside refitted boosted trees with features built by hand, and what it costs."""

import csv
import gzip
import json
from bisect import bisect_left
from collections import defaultdict
from datetime import datetime
from itertools import accumulate
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score, log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks import boosted
from benchmarks.quality import timed
from benchmarks.streams import Stream
from benchmarks.tables import table
from tests.support.runs import feed, pipeline_for

# A stream, its entities, and how many records late its labels are.
RUNS = (
    ("handbook", ("customer", "terminal"), 0),
    ("handbook", ("customer", "terminal"), 4500),
    ("bitcoin", ("rater", "ratee"), 0),
    ("bitcoin", ("rater,ratee",), 0),
    ("flights", ("tailnum", "carrier", "origin", "dest"), 0),
    ("flights", ("tailnum", "carrier", "origin", "dest"), 200),
    ("football", ("home", "away"), 0),
    ("football", ("home,away",), 0),
)
HOUR, DAY = 3600, 86400
WINDOWS = HOUR, DAY, 7 * DAY, 30 * DAY, 1000 * DAY


def served(rows: list[dict], delay: int, **settings) -> np.ndarray:
    if delay:
        timed_ = [(i, row | {"y": None, "id": i}) for i, row in enumerate(rows)]
        timed_ += [(i + delay + 0.5, {"id": i, "y": row["y"]}) for i, row in enumerate(rows)]
        rows = [message for _, message in sorted(timed_, key=lambda pair: pair[0])]
        settings |= {"id": "id", "label_wait": 100_000}
    return np.array(
        [each["probability"] for each in feed(pipeline_for(label="y", event_time="t", **settings), rows)]
    )


def by_hand(rows: list[dict], fields: list[str], delay: int) -> Stream:
    """For each entity and trailing window: its records, the share of positives among the known labels, and
    each number over its mean. Also the time since it was last seen."""
    times = [datetime.fromisoformat(row["t"]).timestamp() for row in rows]
    numbers = [name for name in rows[0] if name not in (*fields, "t", "y") and rows[0][name][:1].isdigit()]
    built = [
        {name: float(row[name]) for name in numbers} | {"hour": t % DAY, "day": t // DAY % 7}
        for row, t in zip(rows, times, strict=True)
    ]
    for field in fields:
        places = defaultdict(list)
        for i, row in enumerate(rows):
            places[row[field]].append(i)
        for own in places.values():
            at = [times[i] for i in own]
            sums = {name: [0, *accumulate(float(rows[i][name]) for i in own)] for name in ("y", *numbers)}
            for k, i in enumerate(own):
                built[i][f"{field} gap"], known = at[k] - at[k - 1] if k else -1, bisect_left(own, i - delay)
                for window in WINDOWS:
                    first, first_known = (
                        min(bisect_left(at, t - window), end)
                        for t, end in ((at[k], k), (times[max(i - delay, 0)], known))
                    )
                    built[i][f"{field} {window}"] = k - first
                    built[i][f"{field} {window} y"] = (sums["y"][known] - sums["y"][first_known]) / (
                        known - first_known + 1
                    )
                    for name in numbers:
                        built[i][f"{field} {window} {name}"] = (
                            built[i][name] * (k - first) / (sums[name][k] - sums[name][first] + 1e-9)
                        )
    lines = [
        json.dumps(record | {"label": int(row["y"])}).encode()
        for record, row in zip(built, rows, strict=True)
    ]
    return Stream(name="", lines=lines, categories=(), text=())


def gains_table(folder: Path) -> str:
    found, peers = [], {}
    for name, entities, delay in RUNS:
        with gzip.open(folder / f"{name}.csv.gz", "rt") as file:
            rows = list(csv.DictReader(file))
        fields, y = ",".join(entities).split(","), np.array([int(row["y"]) for row in rows])
        if (name, delay) not in peers:
            with threadpool_limits(1):
                trees, _ = boosted.refitted(by_hand(rows, fields, delay), delay, **boosted.SETTINGS[1])
            peers[name, delay] = served(rows, delay, categorical=tuple(fields)), trees[:, 1]
        without, trees = peers[name, delay]
        cells = [_scores(y, p) for p in (without, served(rows, delay, entity=entities), trees)]
        found.append([name, " ".join(entities), f"{delay:,}", *cells])
    return table(["stream", "`--entity`", "labels late by", "without", "with", "boosted, by hand"], found)


def _scores(y: np.ndarray, p: np.ndarray) -> str:
    y, p = y[len(y) // 10 :], p[len(y) // 10 :]
    return f"{roc_auc_score(y, p):.3f} / {log_loss(y, p):.4f} / {average_precision_score(y, p):.2f}"


def _batches(entities: int, count: int, first: int = 0):
    """Half of the entities are cards and half are shops. Each comes once in turn, and then at random."""
    rng = np.random.default_rng(first)
    for start in range(first, first + count, 5000):
        numbers, x = np.arange(start, start + 5000), rng.normal(size=(2, 5000))
        who = np.where(numbers < entities // 2, numbers, rng.integers(entities // 2, size=(2, 5000)))
        columns = *who.tolist(), *x.tolist(), (x[0] + rng.normal(size=5000) > 3).tolist()
        yield [
            json.dumps(dict(zip(("card", "shop", "a", "b", "label"), row, strict=True))).encode()
            for row in zip(*columns, strict=True)
        ]


def costs_table() -> str:
    rows = []
    for entities in (100_000, 1_000_000):
        own, plain = pipeline_for(entity=("card", "shop")), pipeline_for(categorical=("card", "shop"))
        for lines in _batches(entities, entities // 2):
            own.process(lines), plain.process(lines)
        listed, cpu, written = set(own.model.save(whole=False).parts), np.zeros(2), []
        for lines in _batches(entities, 200_000, entities):  # A commit's worth, at 1,000 records a second.
            cpu += [timed(lambda p=p, lines=lines: p.process(lines), 200_000)[1] for p in (own, plain)]
            sections = {section.digest: section for _, section in own.model.journal.save(afresh=False)}
            written.append(
                sum(len(section.pack()) for digest, section in sections.items() if digest not in listed)
            )
            listed = set(sections)
        _, records, usual, buckets = own.model.history.table
        count = own.report()["entities"]
        in_use = count * (records.itemsize + usual.itemsize * 2) + buckets.nbytes
        memory = in_use + sum(len(section.pack()) for section in sections.values())
        rows.append(
            [
                f"{count:,}",
                *(f"{x:.1f}" for x in cpu),
                f"{cpu[0] / cpu[1]:.2f}",
                f"{memory / 1e6:.0f}",
                f"{max(written) / 1e6:.2f}",
            ]
        )
    return table(
        [
            "entities",
            "CPU µs a record",
            "without",
            "ratio",
            "MB, with the journal",
            "most MB more in a commit",
        ],
        rows,
    )
