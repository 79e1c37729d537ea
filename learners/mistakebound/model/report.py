"""A model's counts and bounds as plain data. The searches happen here, off the hot path."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mistakebound import kernels
from mistakebound.bounds import sharp, theorem10, witnesses
from mistakebound.config import Config
from mistakebound.features.embedding import BIAS
from mistakebound.model import epochs
from mistakebound.model.state import Model
from mistakebound.numerics.arrays import Record

OUTCOMES = ("true_positive", "false_positive", "true_negative", "false_negative")
_NAMES_SHOWN = 20


def report(model: Model, config: Config, names: Sequence[str]) -> dict[str, Any]:
    memory, tally = model.memory, model.memory.tally
    lifetime = counts_since(tally, np.zeros_like(tally)[()])
    recent = counts_since(tally, memory.marks[0])
    rounds, open_terms = lifetime["examples"], epochs.open_terms(model)
    return {
        **lifetime,
        "mistake_ratio": lifetime["mistakes"] / rounds if rounds else None,
        "served_mistake_ratio": lifetime["served_mistakes"] / rounds if rounds else None,
        "outcomes": {outcome: int(tally[outcome]) for outcome in OUTCOMES},
        "log_loss": float(tally.log_loss) / rounds if rounds else None,
        "budget": config.budget,
        "kernel": config.kernel,
        "support_vectors": int(model.points.counts.points),
        "evictions": int(tally.evictions),
        "eviction_loss": float(tally.evicted_weight) / (kernels.Bx * max(lifetime["mistakes"], 1)),
        "restarts": int(tally.restarts),
        "features": int(memory.features.vocabulary.counts.names),
        "theorem10": _theorem10(model, config, names),
        "sharp": _sharp(memory.epoch.closed + open_terms, rounds),
        "recent": {**recent, "sharp": _sharp(memory.epoch.last_closed + open_terms, recent["examples"])},
    }


def counts_since(tally: Record, mark: Record) -> dict[str, Any]:
    def since(name: str) -> int:
        return int(tally[name] - mark[name])

    return {
        "examples": since("rounds"),
        "mistakes": since("mistakes"),
        "served_mistakes": since("false_positive") + since("false_negative"),
        "baseline_mistakes": {"majority": since("majority_mistakes"), "previous": since("previous_mistakes")},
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
