"""Mistakes and speed beside River and Vowpal Wabbit, from the same bytes, interleaved, in CPU time."""

import json
import statistics
import time
from pathlib import Path

import numpy as np

from benchmarks.contenders import ARF, BATCH, CONTENDERS, LOGISTIC, NO_READOUT, OURS, PERCEPTRON
from benchmarks.quality import calibration_error
from benchmarks.streams import Stream
from benchmarks.tables import table
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline

Mistakes = dict[str, dict[str, float]]  # In %, by stream and contender.
Costs = dict[str, dict[str, list[float]]]  # CPU microseconds a record, in each pass.


def measure(streams: list[Stream], passes: int) -> tuple[Mistakes, Costs]:
    mistakes: Mistakes = {stream.name: {} for stream in streams}
    costs: Costs = {stream.name: {} for stream in streams}
    for stream in streams:
        for contender in CONTENDERS.values():  # Imports and first calls are nobody's steady cost.
            contender(stream._replace(lines=stream.lines[:200]))
        for number in range(passes):
            for name, contender in CONTENDERS.items():
                if number and name == ARF:  # One pass of it takes longer than all the others' together.
                    continue
                start = time.process_time()
                count = contender(stream)
                seconds = time.process_time() - start
                if count is not None:
                    mistakes[stream.name][name] = 100 * count / len(stream.lines)
                    costs[stream.name].setdefault(name, []).append(1e6 * seconds / len(stream.lines))
    return mistakes, costs


def mistakes_table(mistakes: Mistakes) -> str:
    def cell(row: dict[str, float], name: str) -> str:
        if name not in row:
            return ""
        return f"**{row[name]:.2f}**" if row[name] == min(row.values()) else f"{row[name]:.2f}"

    return table(
        ["stream", *CONTENDERS], [[s, *(cell(row, n) for n in CONTENDERS)] for s, row in mistakes.items()]
    )


def costs_table(costs: Costs) -> str:
    def cell(passes: list[float] | None) -> str:
        if not passes or len(passes) == 1:
            return f"{passes[0]:.1f}" if passes else ""
        return f"{statistics.median(passes):.1f} ± {(max(passes) - min(passes)) / 2:.1f}"

    return table(
        ["stream", *CONTENDERS], [[s, *(cell(row.get(n)) for n in CONTENDERS)] for s, row in costs.items()]
    )


def ratios_table(costs: Costs, streams: list[Stream]) -> str:
    rows = []
    for ours, peer in (
        (OURS, ARF),
        (OURS, LOGISTIC),
        (NO_READOUT, LOGISTIC),
        (OURS, PERCEPTRON),
        (NO_READOUT, PERCEPTRON),
    ):
        ratios = {
            s.name: statistics.median(costs[s.name][peer]) / statistics.median(costs[s.name][ours])
            for s in streams
            if peer in costs[s.name] and (s.numeric or peer != PERCEPTRON)
        }
        least, mean = min(ratios, key=ratios.__getitem__), statistics.geometric_mean(ratios.values())
        against = f"{peer}, numeric streams" if peer == PERCEPTRON else peer
        rows.append([ours, against, f"{mean:.1f} ×", f"{ratios[least]:.1f} × ({least})"])
    return table(["", "as fast as", "geometric mean", "least"], rows)


def bounds_table(streams: list[Stream]) -> str:
    rows = []
    for stream in streams:
        pipeline, probabilities = Pipeline(Settings(text=stream.text), predictions=True), []
        for start in range(0, len(stream.lines), BATCH):
            predictions = pipeline.process(stream.lines[start : start + BATCH]).predictions
            probabilities += [json.loads(text)["probability"] for _, text in predictions]
        p, y = np.array(probabilities), np.array([json.loads(line)["label"] for line in stream.lines])
        report = pipeline.report()
        bounds = (
            report["sharp"]["ratio"],
            report["theorem10"]["ratio"],
            report["eviction_loss"],
            calibration_error(p, y),
        )
        rows.append(
            [stream.name, f"{len(p):,}", f"{report['mistake_ratio']:.4f}", *(f"{b:.3f}" for b in bounds)]
        )
    return table(
        [
            "stream",
            "rows",
            "Perceptron",
            "sharp bound",
            "Theorem 10",
            "eviction loss",
            "calibration error",
        ],
        rows,
    )


def plot(mistakes: Mistakes, costs: Costs, path: Path) -> None:
    from matplotlib.figure import Figure

    shared = [stream for stream, row in mistakes.items() if len(row) == len(CONTENDERS)]
    axes = Figure(figsize=(7, 4.2), layout="constrained").subplots()
    for name in CONTENDERS:
        speed = statistics.geometric_mean(1e3 / statistics.median(costs[stream][name]) for stream in shared)
        errors = statistics.geometric_mean(mistakes[stream][name] for stream in shared)
        axes.scatter(speed, errors, s=60, color="#c2410c" if name in (OURS, NO_READOUT) else "#475569")
        offset, side = (8, "left") if name == NO_READOUT or name.startswith("VW") else (-8, "right")
        axes.annotate(name, (speed, errors), (offset, 0), textcoords="offset points", ha=side, va="center")
    axes.set(xscale="log", xlim=(2, 400), ylim=(0, None), ylabel="mistakes, %")
    axes.set(xlabel="thousands of records a CPU second", title=f"Geometric means over {len(shared)} streams")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(path, dpi=130)
