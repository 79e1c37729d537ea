"""How cost grows with the budget and the features, and that it does not grow with time."""

import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.contenders import BATCH
from benchmarks.tables import table
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline, prepare

MOST_VALUES = 1_000_000  # In a batch.
SPARSE_NAMES = 100_000


def batches(width: int, noise: float, sign: int = 1) -> Iterator[list[dict]]:
    """Gaussian records labelled by a halfspace, with a share of the labels flipped."""
    rng, names = np.random.default_rng(0), [f"x{j}" for j in range(width)]
    size = min(BATCH, MOST_VALUES // width)
    while True:
        X = rng.normal(size=(size, width)).round(4)
        y = (sign * X.sum(axis=1) > 0) != (rng.random(size) < noise)
        yield [
            dict(zip(names, x, strict=True), label=label)
            for x, label in zip(X.tolist(), y.tolist(), strict=True)
        ]


def sparse_batches(width: int, noise: float) -> Iterator[list[dict]]:
    """The same values, each record's under other names."""
    rng, names = np.random.default_rng(1), np.array([f"x{j}" for j in range(SPARSE_NAMES)], object)
    for batch in batches(width, noise):
        yield [
            dict(zip([*rng.choice(names, width, replace=False), "label"], x.values(), strict=True))
            for x in batch
        ]


def feed(pipeline: Pipeline, source: Iterator[list[dict]], records: int) -> float:
    """CPU microseconds a record, from JSON bytes on."""
    seconds, fed = 0.0, 0
    while fed < records:
        messages = list(map(msgspec.json.encode, next(source)))
        start = time.process_time()
        pipeline.process(messages)
        seconds, fed = seconds + time.process_time() - start, fed + len(messages)
    return 1e6 * seconds / fed


def peak_memory() -> str:
    """In MB, by Linux's count for this process."""
    (line,) = (
        line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM")
    )
    return f"{int(line.split()[1]) * 1024 / 1e6:.0f}"


def alone(job: Callable, *arguments: object):
    """Run a job in a new process, so that the peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=prepare) as pool:
        return pool.submit(job, *arguments).result()


def _steady_cost(budget: int, width: int, sparse: bool = False) -> list[str]:
    pipeline = Pipeline(Settings(budget=budget))
    source = (sparse_batches if sparse else batches)(width, noise=0.1)
    while not pipeline.report()["evictions"]:
        feed(pipeline, source, BATCH)
    cost = feed(pipeline, source, 20_000 if budget * width <= 256 * 100 and budget <= 512 else 4000)
    return [
        f"{budget:,}",
        f"{width:,}" + f" of {SPARSE_NAMES:,}" * sparse,
        f"{cost:.1f}",
        f"{len(pipeline.model.save().data) / 2**20:.2f}",
        peak_memory(),
    ]


def sizing_table() -> str:
    shapes = [(budget, 10) for budget in (64, 128, 256, 512, 1024, 2048)]
    shapes += [*((256, width) for width in (20, 100, 1000, 10_000)), (256, 1000, True)]
    rows = [alone(_steady_cost, *shape) for shape in shapes]
    return table(["budget", "features", "CPU µs a record", "snapshot, MiB", "peak memory, MB"], rows)


def _with_new(extra: Callable[[int], dict]) -> Iterator[list[dict]]:
    for number, batch in enumerate(batches(10, noise=0.02)):
        yield [extra(number * BATCH + i) | record for i, record in enumerate(batch)]


def _unlabelled() -> Iterator[list[dict]]:
    for batch in _with_new(lambda i: {"id": f"r{i}"}):
        yield [record | {"label": None} for record in batch]


LONG_RUNS = {
    "10 numbers": (10_000_000, {}, lambda: batches(10, noise=0.02)),
    "a new category each": (2_000_000, {}, lambda: _with_new(lambda i: {"ref": f"r{i}"})),
    "a new field name each": (2_000_000, {}, lambda: _with_new(lambda i: {f"field{i}": 1.0})),
    "no label ever, 100,000 wait": (1_000_000, {"id": "id", "label_wait": 100_000}, _unlabelled),
}


def _long_run(name: str) -> list[str]:
    records, settings, source = LONG_RUNS[name]
    pipeline, stream = Pipeline(Settings(**settings)), source()
    fifths = [(f"{feed(pipeline, stream, records // 5):.1f}", peak_memory()) for _ in range(5)]
    return [name, f"{records:,}", *(", ".join(column) for column in zip(*fifths, strict=True))]


def endurance_table() -> str:
    rows = [alone(_long_run, name) for name in LONG_RUNS]
    return table(["stream", "records", "CPU µs a record, by fifths", "peak memory, MB, by fifths"], rows)


def _change_after(age: int) -> list[str]:
    pipeline, window = Pipeline(Settings()), Settings().window

    def step(source: Iterator[list[dict]], records: int) -> tuple[float, dict]:
        before = pipeline.report()["served_mistakes"]
        feed(pipeline, source, records)
        report = pipeline.report()
        return 100 * (report["served_mistakes"] - before) / records, report["recent"]["sharp"]

    old, new = batches(10, noise=0.02), batches(10, noise=0.02, sign=-1)
    feed(pipeline, old, age - 20_000)
    level, normal = step(old, 20_000)
    after = [step(new, BATCH) for _ in range(3 * window // BATCH)]
    jump = max(sharp["noise"] for _, sharp in after[: window // BATCH]) / normal["noise"]
    ratios = (jump, after[-1][1]["ratio"] / normal["ratio"])
    return [f"{age:,}", f"{level:.1f}", f"{after[4][0]:.1f}", *(f"{ratio:.2f} ×" for ratio in ratios)]


def drift_table() -> str:
    header = ["age at the change", "served mistakes before, %", "in the fifth 1,000 after, %"]
    header += ["noise term, within a window", "recent bound, after three"]
    return table(header, [_change_after(age) for age in (100_000, 5_000_000)])
