"""What a promise yields, against the best fixed threshold in hindsight, and how much slack it uses."""

import json
from typing import NamedTuple

import numpy as np

from benchmarks.late_labels import DELAY, served
from benchmarks.streams import Stream
from benchmarks.tables import table
from tests.support.promises import decide_all, judged, new_promise, worst_window

TARGETS = {"error": (0.03, 0.07), "precision": (0.7, 0.9), "recall": (0.7, 0.9), "flags": (0.01, 0.05)}


class Outcome(NamedTuple):
    stream: str
    share_of_best: float
    met: bool  # With no slack at all.
    worst: float
    slack: float


def outcome(name: str, kind: str, target: float, p: np.ndarray, y: np.ndarray, delay: int) -> Outcome:
    state = new_promise(f"{kind}={target}")
    if delay:  # Until a negative is learned, what is served is only a prior, which a promise reads as ½.
        p = np.where(np.arange(len(p)) <= delay + (y < 0).argmax(), 0.5, p)
    bold, bad, counted = judged(kind, decide_all(state, p, y, delay), y)
    useful = {"error": np.ones_like(bold), "recall": y < 0}.get(kind, y > 0)
    achieved = bad.sum() / max(counted.sum(), 1)
    best = _best_fixed(kind, max(achieved, state.epsilon), p, y, useful)
    return Outcome(
        name,
        (bold & useful).sum() / best if best else np.nan,
        achieved <= state.epsilon,
        worst_window(bad - state.epsilon * counted),
        state.S + 2 * state.most_U + state.F,
    )


def _best_fixed(kind: str, epsilon: float, p: np.ndarray, y: np.ndarray, useful: np.ndarray) -> int:
    """The most useful bold decisions that one threshold gives over the whole stream, within the target."""
    risk = {"error": np.minimum(p, 1 - p), "recall": p}.get(kind, 1 - p)
    if_bold = {"error": np.where(p > 0.5, 1, -1), "recall": -np.ones_like(y)}.get(kind, np.ones_like(y))
    order = np.argsort(risk, kind="stable")
    _, bad, counted = judged(kind, if_bold[order], y[order])
    allowed = epsilon * (counted.cumsum() if kind in ("error", "precision") else counted.sum())
    cuts = np.append(np.diff(risk[order]) > 0, True) & (bad.cumsum() <= allowed + 1e-9)
    return int(useful[order].cumsum()[cuts].max(initial=0))


def promises_table(streams: list[Stream]) -> str:
    """A promise changes no probability, so each stream is learned once for each delay."""
    rows = []
    for delay in (0, DELAY):
        runs = {}
        for stream in streams:
            labels = np.array([1 if json.loads(line)["label"] else -1 for line in stream.lines])
            predictions = served(stream, [delay] * len(labels), "all")
            runs[stream.name] = np.array([each["probability"] for each in predictions]), labels
        for kind, targets in TARGETS.items():
            found = [outcome(name, kind, at, *run, delay) for name, run in runs.items() for at in targets]
            shares, worst = [each.share_of_best for each in found], max(found, key=lambda each: each.worst)
            rows.append(
                [
                    f"`{kind}` {targets[0]}, {targets[1]}",
                    f"{delay:,}",
                    f"{np.nanmedian(shares):.2f}",
                    f"{np.nanmin(shares):.2f}",
                    f"{sum(each.met for each in found)} of {len(found)}",
                    f"{worst.worst:.0f} of {worst.slack:,.0f}, {worst.stream}",
                ]
            )
    header = ["promise", "labels late by", "median yield", "least", "met with no slack", "most slack used"]
    return table(header, rows)
