"""Turns a batch's probabilities into decisions under a promise, and books their labels as they come."""

import math
from collections.abc import Iterable
from typing import Any

from mistakebound.encoding.examples import UNLABELLED
from mistakebound.numerics.arrays import Ints, Record, Records, fill, record
from mistakebound.numerics.compiler import entry_point
from mistakebound.promise import rule, start
from mistakebound.promise.rule import ERROR, FLAGS, NONE, PROMISE, RECALL
from mistakebound.promise.windows import Windows
from mistakebound.settings import PROMISES, Settings, read_promise

_ROUNDING = 1e-6


def adopt(promise: Record, settings: Settings, pasts: Iterable[start.Past] = ()) -> bool:
    """A promise that differs from the last starts afresh, but for its threshold. Returns whether it has."""
    name, target = read_promise(settings.promise) if settings.promise else (None, 0.0)
    kind, S = (PROMISES.index(name) + 1, float(settings.promise_slack)) if name else (NONE, 0.0)
    if (kind, target, S) == (promise.kind, promise.target, promise.S):
        return False
    number = promise.number + 1
    fill(promise, record(PROMISE))
    promise.number, promise.kind, promise.target, promise.S = number, kind, target, S
    if kind != NONE:
        promise.of_classes = settings.multiclass
        promise.epsilon = target if kind in (ERROR, FLAGS) else 1.0 - target
        promise.Q, promise.k = 0.75 * S, rule.FIRST_AGE
        promise.m = math.log(promise.epsilon / (1.0 - promise.epsilon)) + 1.0
        start.from_past(promise, pasts)
    return True


@entry_point
def run(
    promise: Record, forecasts: Records, steps: Records, labels: Ints, earlier: Ints, window: int
) -> None:
    """Complete the forecasts with decisions. Each step's label, and the one booked before it, is ±1 or 0."""
    for i in range(len(steps)):
        step, served = steps[i], forecasts[steps[i].served]
        p, label = 0.5 if served.blind else served.probability, labels[i]
        covered = step.waits or step.books or (step.serves and promise.kind == FLAGS)
        if step.answered:  # Its forecast has the promise's number, unless it was decided under another.
            if covered and served.promise == promise.number:
                rule.accept(promise, rule.z_of(promise, p), window, served.bold != 0)
        elif step.serves or (step.predicts and not step.learns):  # A record, or a question.
            z = rule.z_of(promise, p)
            if covered:
                served.bold, served.promise = rule.decide(promise, z, window), promise.number
            else:
                served.bold = rule.wants(promise, z) and rule.guard(promise)
            served.decision = rule.action(promise, served.bold != 0, p)
        if served.promise != promise.number:
            continue
        bold = served.bold != 0
        if step.shows and not promise.of_classes:
            rule.count_outcome(promise, served.decision > 0, label, step.shown)
        if promise.kind == FLAGS:  # It needs no label.
            if step.serves:
                rule.end_wait(promise, bold)
                rule.book(promise, step, bold, p, 1, UNLABELLED)
                rule.track(promise, p, 1, UNLABELLED)
            continue
        if step.ends:
            rule.end_wait(promise, bold)
        if step.books:
            promise.unverified += bold * (int(not label) - int(not (step.ends or earlier[i])))
            rule.book(promise, step, bold, p, label, earlier[i])
        # In the labels' order, a selective tracker would meet the positives long before the negatives.
        if rule.is_selective(promise) and step.learns:
            rule.track(promise, p, label, (earlier[i] or -1) if step.taught else UNLABELLED)
        elif not rule.is_selective(promise) and step.books and label:
            rule.track(promise, p, label, earlier[i])


def report(promise: Record, windows: Windows) -> dict[str, Any] | None:
    if promise.kind == NONE:
        return None
    risk = 1.0 / (1.0 + math.exp(-rule.limit.py_func(promise)))  # type: ignore[attr-defined]
    worst, corrections = windows.worst(promise), windows.corrections()
    slack = float(promise.S + 2 * promise.most_U + promise.K + corrections)
    return {
        "kind": PROMISES[promise.kind - 1],
        "target": float(promise.target),
        "epsilon": float(promise.epsilon),
        **{
            name: int(promise[name]) for name in ("records", "bold", "counted", "bad", "unverified", "vetoes")
        },
        "allowance": float(promise.S),
        "slack": slack,
        "corrections": corrections,
        "overdraft": float(promise.K),
        "debt": float(promise.Q),
        "forgiven": float(promise.F),
        "worst_window": worst,
        "kept": bool(worst <= slack + promise.F + _ROUNDING),
        "precision": float(promise.caught / promise.flagged) if promise.flagged > 0 else None,
        "recall": float(promise.caught / promise.positives) if promise.positives > 0 else None,
        "threshold": risk
        if promise.kind == RECALL
        else max(1.0 - risk, 0.5 if promise.kind == ERROR and not promise.of_classes else 0.0),
    }
