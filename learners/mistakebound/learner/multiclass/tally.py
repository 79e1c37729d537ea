"""The counts of a model of many classes, and each class's precision and recall."""

import math
from typing import Any

from mistakebound.learner.multiclass import blend
from mistakebound.learner.multiclass.state import Memory
from mistakebound.learner.shared import tally
from mistakebound.monitoring import quality
from mistakebound.monitoring.quality import LEAST_PROBABILITY, LIFE, OPEN_EPOCH
from mistakebound.numerics.arrays import Record
from mistakebound.numerics.compiler import compiled


@compiled
def judge(memory: Memory, step: Record, served: Record, weight: float, chance: float) -> None:
    """As for two classes. `chance` was served for the label, or is 0 if its class was not known."""
    classes, said, before = memory.classes, served.labels[0], tally.spans_before(memory.marks, step)
    commonest = 0
    for j in range(len(classes)):
        commonest = j if classes[j].judged > classes[commonest].judged else commonest
    for sign in range(-1, 2 if step.judges else -1, 2):
        label = int(step.label if sign > 0 else step.judged)
        if not 0 < label <= len(classes):
            continue
        own, share, given = (
            classes[label - 1],
            sign * weight,
            chance if sign > 0 else late_chance(served, label),
        )
        errs = commonest != label - 1 or not memory.tally.rounds, served.previous_label != label
        for k in range(before + 1):
            at = memory.marks[2 - k] if k else memory.tally
            # No log loss could be fair for a class that was not known.
            tally.count(at, sign, said == label, True, min(given, 1.0) if given else 1.0, errs[0], errs[1])
        own.judged += sign
        own.weight = max(own.weight + share, 0.0)
        if said == label:
            own.found = max(own.found + share, 0.0)
        elif 0 < said <= len(classes):
            classes[said - 1].mistaken = max(classes[said - 1].mistaken + share, 0.0)
            _count_confusion(own, said, sign)
        if given > 0.0:
            loss, epoch = -math.log(min(max(given, LEAST_PROBABILITY), 1.0)), OPEN_EPOCH - before
            for span in range(LIFE, epoch + 1, max(epoch, 1)):
                memory.log_loss[span] = max(memory.log_loss[span] + share * loss, 0.0)
                own.scored[span] = max(own.scored[span] + share, 0.0)


@compiled
def _count_confusion(own: Record, said: int, sign: int) -> None:
    """A label that finds no free place costs every other one a count."""
    free = -1
    for k in range(len(own.taken_for)):
        if own.taken_for[k] == said:
            own.times_taken[k] = max(own.times_taken[k] + sign, 0)
            return
        free = free if own.times_taken[k] else k
    if sign > 0 and free >= 0:
        own.taken_for[free], own.times_taken[free] = said, 1
    elif sign > 0:
        for k in range(len(own.taken_for)):
            own.times_taken[k] -= 1


@compiled
def late_chance(served: Record, label: int) -> float:
    """A receipt has only the sum of the unlikely classes' probabilities, so each gets an even share."""
    place = blend.place_of(served, label)
    return served.chances[place] / (max(served.classes - blend.LISTED, 1) if place == blend.OTHERS else 1)


def scores(memory: Memory, *spans: int) -> quality.Scores:
    weights = memory.classes["scored"][:, list(spans)].sum(axis=1)
    return {
        "auc": None,
        "average_precision": None,
        "log_loss": float(memory.log_loss[list(spans)].sum() / weights.sum()) if weights.any() else None,
        "baseline_log_loss": quality.entropy(weights),
        "positives": None,
        "thresholds": None,
    }


def by_class(memory: Memory, names: list[str]) -> list[dict[str, Any]]:
    """The commonest first."""
    listed = [
        {
            "name": name,
            "examples": int(own.judged),
            "precision": float(own.found / (own.found + own.mistaken)) if own.found + own.mistaken else None,
            "recall": float(own.found / own.weight) if own.weight else None,
            "mistaken_for": _mistaken_for(own, names),
        }
        for name, own in zip(names, memory.classes, strict=False)
        if own.judged
    ]
    return sorted(listed, key=lambda each: -each["examples"])


def _mistaken_for(own: Record, names: list[str]) -> list[str]:
    counted = sorted(zip((-own.times_taken).tolist(), own.taken_for.tolist(), strict=True))
    return [names[label - 1] for times, label in counted[:3] if times and 0 < label <= len(names)]
