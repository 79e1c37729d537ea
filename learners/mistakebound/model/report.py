"""A model's counts and bounds as plain data. The searches happen here, off the hot path."""

import math
from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np

from mistakebound import kernels
from mistakebound.bounds import sharp, theorem10, tight, witnesses
from mistakebound.config import Config
from mistakebound.features.embedding import BIAS
from mistakebound.model import epochs
from mistakebound.model.state import AnyModel, Model
from mistakebound.model.tally import Counts
from mistakebound.monitoring import quality
from mistakebound.predictors import decision
from mistakebound.support import inverse, points

OUTCOMES = ("true_positive", "false_positive", "true_negative", "false_negative")
_NAMES_SHOWN = 20


class Span(TypedDict):
    examples: int
    mistakes: int
    served_mistakes: int
    baseline_mistakes: dict[str, int]
    sharp: dict[str, float] | None


class Recent(Span, quality.Scores):
    evictions: int
    eviction_loss: float


class Report(Span, quality.Scores):
    """docs/library.md describes each key."""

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
    theorem10_tight: dict[str, Any] | None
    promise: dict[str, Any] | None
    classes: list[dict[str, Any]] | None
    recent: Recent
    fields: list[dict[str, Any]]
    warnings: list[str]


def report(model: Model, config: Config, names: Sequence[str]) -> Report:
    """For two classes."""
    squared_norm, histograms = epochs.squared_norm(model), model.memory.quality
    scores = quality.scores(histograms, quality.LIFE), quality.scores(histograms, *quality.RECENT)
    found = common(model, config, epochs.open_terms(model, squared_norm), *scores)
    found["outcomes"] = {outcome: int(model.memory.tally[outcome]) for outcome in OUTCOMES}
    found["theorem10"] = _theorem10(model, config, names)
    found["theorem10_tight"] = _theorem10_tight(model, names, squared_norm)
    return found


def common(
    model: AnyModel, config: Config, open_terms: sharp.Terms, life: quality.Scores, recent: quality.Scores
) -> Report:
    """What holds for any number of classes. The other keys are left empty."""
    memory = model.memory
    counts, epoch_ago, budget_ago = (
        Counts(*at.item()) for at in (memory.tally, memory.marks[0], memory.budget_mark)
    )
    under_this_budget = counts - max(epoch_ago, budget_ago, key=lambda at: (at.examples, at.evictions))
    rounds = counts.examples
    return {
        **_span(counts, memory.epoch.closed + open_terms),
        "mistake_ratio": counts.mistakes / rounds if rounds else None,
        "served_mistake_ratio": counts.served_mistakes / rounds if rounds else None,
        "outcomes": None,
        **life,
        "budget": config.budget,
        "kernel": config.kernel,
        "support_vectors": int(model.points.counts.points),
        "evictions": counts.evictions,
        "eviction_loss": _eviction_loss(counts),
        "restarts": counts.restarts,
        "features": int(memory.features.vocabulary.counts.names),
        "theorem10": None,
        "theorem10_tight": None,
        "promise": decision.report(memory.promise),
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
        "mistakes": counts.mistakes,
        "served_mistakes": counts.served_mistakes,
        "baseline_mistakes": {"majority": counts.majority_mistakes, "previous": counts.previous_mistakes},
        "sharp": _sharp(bound, counts.examples),
    }


def _sharp(mistakes: Any, rounds: int) -> dict[str, float] | None:
    if not rounds:
        return None
    terms = dict(zip(sharp.Terms._fields, (mistakes / rounds).tolist(), strict=True))
    return {"ratio": sum(terms.values()), **terms}


def _theorem10(model: Model, config: Config, names: Sequence[str]) -> dict[str, Any] | None:
    pool, rounds, Bx = model.memory.witnesses, int(model.memory.tally.rounds), kernels.Bx
    if not pool.frozen_at.any():
        return None
    if config.kernel == "designed":  # Lemma 9: B = Bx = ‖β‖₁, at the kernel's own γ and α.
        assert config.gamma is not None and config.alpha is not None
        Bx = model.rules.kernel.norm1
        (best,), (errors,) = witnesses.fewest_errors(pool)
        choice = witnesses.Choice(int(best), config.gamma, config.alpha, math.log(Bx), int(errors))
    else:
        choice = witnesses.least_bound(pool, rounds)
    L = choice.margin_errors / rounds
    noise, learning = map(float, theorem10.terms(choice.alpha, math.log(Bx) + choice.log_B, L, rounds))
    return {
        "ratio": noise + learning,
        "noise": noise,
        "learning": learning,
        "applies": not model.memory.tally.evictions,
        "gamma": choice.gamma,
        "alpha": choice.alpha,
        "B": math.exp(choice.log_B),
        "Bx": Bx,
        "margin_errors": choice.margin_errors,
        "margin_error_ratio": L,
        "frozen_at": int(pool.frozen_at[choice.witness]),
        "witness": _named(
            pool.frozen[:, choice.witness], names, _NAMES_SHOWN if model.rules.standard else None
        ),
    }


def _theorem10_tight(model: Model, names: Sequence[str], squared_norm: float) -> dict[str, Any] | None:
    memory, pool, rounds = model.memory, model.memory.witnesses, int(model.memory.tally.rounds)
    if model.rules.kernel.kind != kernels.THEOREM10 or not pool.frozen_at.any():
        return None
    starts, coordinates, values, norms = points.pack(model.points)
    owners = np.repeat(np.arange(len(norms)), np.diff(starts))
    z = np.zeros((len(norms), witnesses.POOL))
    for w in np.flatnonzero(pool.frozen_at):
        z[:, w] = np.bincount(owners, values * pool.frozen[coordinates, w], len(norms))
    b = kernels.Bx + inverse.LAMBDA
    bound = tight.least_bound(pool, memory.sums, memory.support.a[: len(z)], z, b, squared_norm)
    terms = {name: getattr(bound, name) / rounds for name in ("noise", "learning", "budget")}
    return {
        "ratio": sum(terms.values()),
        **terms,
        **{name: getattr(bound, name) for name in ("gamma", "alpha", "B", "polynomial", "margin_errors")},
        "margin_error_ratio": bound.margin_errors / rounds,
        "frozen_at": bound.t0,
        "witness": _named(
            pool.frozen[:, bound.witness], names, _NAMES_SHOWN if model.rules.standard else None
        ),
    }


def _named(w: Any, names: Sequence[str], most: int | None) -> dict[str, float]:
    """The heaviest weights by name. With no limit, every name of a small vocabulary, weightless or not."""
    listed = w != 0
    if most is None and len(names) <= witnesses.MAX_WEIGHTS:
        listed[2 : 2 * len(names) : 2] = True
    coordinates = np.flatnonzero(listed)
    heaviest = coordinates[np.argsort(-np.abs(w[coordinates]), kind="stable")[:most]].tolist()
    return {
        "(bias)" if c == BIAS else names[c // 2] + (" (present)" if c % 2 else ""): float(w[c])
        for c in heaviest
    }
