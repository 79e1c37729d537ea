"""Turns a batch's probabilities into decisions under a promise, and books their labels as they come."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mistakebound.numerics.arrays import Ints, Record, Records, fill, record
from mistakebound.numerics.compiler import entry_point
from mistakebound.promise import rule
from mistakebound.promise.rule import ERROR, FLAGS, NONE, PROMISE, RECALL
from mistakebound.settings import PROMISES, Settings, read_promise

# What each example is to the promise.
QUESTION, RECORD, WAITS, LATE_LABEL, EXPIRES, TURN, LATE_TURN = range(7)


@dataclass
class Waits:
    """What a batch's examples have to do with late labels, beyond being served or learned."""

    begun: list[int] = field(default_factory=list)  # Records that now wait.
    expired: list[int] = field(default_factory=list)  # Waits that end with no label.
    # Where only positives get labels, those come out of order. This is each record's turn, with its label.
    turns: dict[int, int] | None = None
    late_turns: list[int] = field(default_factory=list)  # Positives whose first turn took them for negative.


def adopt(promise: Record, settings: Settings) -> None:
    """A promise that differs from the last starts afresh."""
    name, target = read_promise(settings.promise) if settings.promise else (None, 0.0)
    kind, S = (PROMISES.index(name) + 1, float(settings.promise_slack)) if name else (NONE, 0.0)
    if (kind, target, S) == (promise.kind, promise.target, promise.S):
        return
    number = promise.number + 1
    fill(promise, record(PROMISE))
    promise.number, promise.kind, promise.target, promise.S = number, kind, target, S
    if kind != NONE:
        promise.of_classes = settings.multiclass
        promise.epsilon = target if kind in (ERROR, FLAGS) else 1.0 - target
        promise.Q, promise.k = 0.75 * S, rule.FIRST_AGE
        promise.m = math.log(promise.epsilon / (1.0 - promise.epsilon)) + 1.0


def run(
    promise: Record,
    forecasts: Records,
    judged: Ints,
    labels: Ints,
    late: list[int],
    waits: Waits | None,
    window: int,
) -> None:
    """`judged` has each example's served forecast, which this completes. `late` lists those served earlier.

    Without `waits`, an example that has no label is only a question, and changes nothing.
    """
    parts = np.where(labels != 0, RECORD, QUESTION if waits is None else RECORD).astype(np.int8)
    labels = labels.copy()
    if waits is not None:
        parts[late], parts[waits.begun] = LATE_LABEL, WAITS
        parts[waits.expired] = EXPIRES
        if waits.turns:
            parts[list(waits.turns)], labels[list(waits.turns)] = TURN, list(waits.turns.values())
            parts[waits.late_turns] = LATE_TURN
    _run(promise, forecasts, judged, parts, labels, waits is not None and waits.turns is not None, window)


@entry_point
def _run(
    promise: Record, forecasts: Records, judged: Ints, parts: Ints, labels: Ints, has_turns: bool, window: int
) -> None:
    # In label order, a selective tracker would meet a record's positives long before its negatives.
    in_turn = has_turns and rule.is_selective(promise)
    for i in range(len(parts)):
        served, part, label = forecasts[judged[i]], parts[i], labels[i]
        p, settled = served.probability, part == LATE_LABEL
        if part in (QUESTION, RECORD, WAITS):
            z = rule.z_of(promise, p)
            settled = part != QUESTION and (label != 0 or promise.kind == FLAGS)
            if settled or part == WAITS:
                served.bold, served.promise = rule.decide(promise, z, window), promise.number
            else:
                served.bold = rule.wants(promise, z) and rule.guard(promise)
            served.decision = rule.action(promise, served.bold != 0, p)
        elif served.promise != promise.number or promise.kind == FLAGS:
            continue
        if settled:
            rule.book(promise, served.bold != 0, p, label)
        elif part == EXPIRES:
            rule.expire(promise, served.bold != 0)
        if part in (TURN, LATE_TURN) if in_turn else settled:
            rule.track(promise, p, label, part == LATE_TURN)


def report(promise: Record) -> dict[str, Any] | None:
    if promise.kind == NONE:
        return None
    risk = 1.0 / (1.0 + math.exp(-rule.limit.py_func(promise)))  # type: ignore[attr-defined]
    return {
        "kind": PROMISES[promise.kind - 1],
        "target": float(promise.target),
        "epsilon": float(promise.epsilon),
        **{
            name: int(promise[name]) for name in ("records", "bold", "counted", "bad", "unverified", "vetoes")
        },
        "allowance": float(promise.S),
        "slack": float(promise.S + 2 * promise.U),
        "debt": float(promise.Q),
        "forgiven": float(promise.F),
        "worst_window": float(promise.worst_window),
        "threshold": risk
        if promise.kind == RECALL
        else max(1.0 - risk, 0.5 if promise.kind == ERROR and not promise.of_classes else 0.0),
    }
