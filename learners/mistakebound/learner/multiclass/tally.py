"""The counts of a model of many classes, and each class's precision and recall."""

import math
from typing import Any

from mistakebound.learner.multiclass import blend
from mistakebound.learner.multiclass.state import Memory
from mistakebound.monitoring import quality
from mistakebound.monitoring.quality import LEAST_PROBABILITY, LIFE, OPEN_EPOCH
from mistakebound.numerics.arrays import Record
from mistakebound.numerics.compiler import compiled


@compiled
def count(memory: Memory, served: Record, label: int, weight: float, chance: float, mistake: bool) -> None:
    """`chance` was served for the label, or is 0 if its class was not known: no log loss could be fair."""
    tally, classes, said, commonest = memory.tally, memory.classes, served.labels[0], 0
    for j in range(len(classes)):
        commonest = j if classes[j].examples > classes[commonest].examples else commonest
    tally.majority_mistakes += commonest != label - 1 or not tally.rounds
    tally.previous_mistakes += served.previous_label != label
    tally.rounds += 1
    tally.mistakes += mistake
    tally.true_positive += said == label
    tally.false_positive += said != label
    own = classes[label - 1]
    own.examples += 1
    own.weight += weight
    if said == label:
        own.found += weight
    elif 0 < said <= len(classes):
        classes[said - 1].mistaken += weight
    if chance > 0.0:
        loss = -math.log(min(max(chance, LEAST_PROBABILITY), 1.0))
        tally.log_loss += loss
        for span in (LIFE, OPEN_EPOCH):
            memory.log_loss[span] += weight * loss
            own.scored[span] += weight


@compiled
def late_chance(served: Record, place: int) -> float:
    """A receipt has only the sum of the unlikely classes' probabilities, so each gets an even share."""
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
    columns = (memory.classes[key].tolist() for key in ("examples", "weight", "found", "mistaken"))
    listed = [
        {
            "name": name,
            "examples": examples,
            "precision": found / (found + mistaken) if found + mistaken else None,
            "recall": found / weight if weight else None,
        }
        for name, examples, weight, found, mistaken in zip(names, *columns, strict=False)
        if examples
    ]
    return sorted(listed, key=lambda each: -each["examples"])
