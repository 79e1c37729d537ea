"""A model's counts and bounds as plain data. The searches happen here, off the hot path."""

from typing import Any, TypedDict

from mistakebound import kernels
from mistakebound.bounds import sharp
from mistakebound.learner.shared.state import AnyModel
from mistakebound.learner.shared.tally import Counts
from mistakebound.monitoring import quality
from mistakebound.settings import Settings


class Span(TypedDict):
    examples: int
    rounds: int
    mistakes: int
    served_mistakes: int
    baseline_mistakes: dict[str, int]
    sharp: dict[str, float] | None


class Recent(Span, quality.Scores):
    evictions: int
    eviction_loss: float


class Report(Span, quality.Scores):
    """docs/reference.md describes each key."""

    mistake_ratio: float | None
    served_mistake_ratio: float | None
    outcomes: dict[str, int] | None
    budget: int | None
    kernel: str
    support_vectors: int
    evictions: int
    eviction_loss: float
    restarts: int
    features: int
    theorem10: dict[str, Any] | None
    promise: dict[str, Any] | None
    classes: list[dict[str, Any]] | None
    recent: Recent
    fields: list[dict[str, Any]]
    warnings: list[str]


def common(
    model: AnyModel, settings: Settings, open_terms: sharp.Terms, life: quality.Scores, recent: quality.Scores
) -> Report:
    """What holds for any number of classes. The other keys are left empty."""
    memory = model.memory
    counts, epoch_ago, budget_ago = (
        Counts(*at.item()) for at in (memory.tally, memory.marks[0], memory.budget_mark)
    )
    under_this_budget = counts - max(epoch_ago, budget_ago, key=lambda at: (at.rounds, at.evictions))
    return {
        **_span(counts, memory.epoch.closed + open_terms),
        "mistake_ratio": counts.mistakes / counts.rounds if counts.rounds else None,
        "served_mistake_ratio": counts.served_mistakes / counts.examples if counts.examples else None,
        "outcomes": None,
        **life,
        "budget": settings.budget,
        "kernel": settings.kernel,
        "support_vectors": int(model.points.counts.points),
        "evictions": counts.evictions,
        "eviction_loss": _eviction_loss(counts),
        "restarts": counts.restarts,
        "features": int(memory.features.vocabulary.counts.names),
        "theorem10": None,
        "promise": None,
        "classes": None,
        "fields": [],
        "warnings": [],
        "recent": {
            **_span(counts - epoch_ago, memory.epoch.last_closed + open_terms),
            **recent,
            "evictions": under_this_budget.evictions,
            "eviction_loss": _eviction_loss(under_this_budget),
        },
    }


def _eviction_loss(counts: Counts) -> float:
    return counts.evicted_weight / (kernels.Bx * max(counts.mistakes, 1))


def _span(counts: Counts, bound: Any) -> Span:
    return {
        "examples": counts.examples,
        "rounds": counts.rounds,
        "mistakes": counts.mistakes,
        "served_mistakes": counts.served_mistakes,
        "baseline_mistakes": {"majority": counts.majority_mistakes, "previous": counts.previous_mistakes},
        "sharp": _sharp(bound, counts.rounds),
    }


def _sharp(mistakes: Any, rounds: int) -> dict[str, float] | None:
    if not rounds:
        return None
    terms = dict(zip(sharp.Terms._fields, (mistakes / rounds).tolist(), strict=True))
    return {"ratio": sum(terms.values()), **terms}
