"""The search for a halfspace w with few margin errors, which is all that Theorem 10 asks for.

A linear model trains beside the Perceptron. Its margin errors are not a valid L, since it keeps changing.
So copies of it are frozen, and each counts every round before its freezing as a margin error.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mistakebound.bounds.theorem10 import LEAST_ALPHA, log_B, terms
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, layout, record, zeros
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.simd import LANES, fma, load, splat, store
from mistakebound.numerics.vectors import Vector

_FIRST_FREEZE = 32
GAMMAS = np.arange(1, 100) / 200
POOL = 12
_RADIUS = 3.0
MAX_WEIGHTS = 8192  # Any w in the ball is a witness, and a sparse one keeps snapshots small.
_ALPHAS = np.geomspace(LEAST_ALPHA, 2000.0, 96)

_WEIGHT = layout(current=np.float64, average=np.float64)
_TRAINING = layout(rounds=np.int64, rounds_since_sweep=np.int64, work_since_sweep=np.int64)


class Witnesses(NamedTuple):
    training: Record
    weights: Records  # By coordinate.
    frozen: Any  # By coordinate, then witness. As float32: the rounded vector is the witness.
    frozen_at: Ints  # 0 for an empty place.
    histograms: Ints  # Bin j counts the margins in (γⱼ₋₁, γⱼ]. The last counts those above every γ.


class Choice(NamedTuple):
    """The witness, γ and α that give the least bound."""

    witness: int
    gamma: float
    alpha: float
    log_B: float
    margin_errors: int


def new_witnesses(coordinates: int, gammas: int) -> Witnesses:
    return Witnesses(
        record(_TRAINING),
        zeros(coordinates, dtype=_WEIGHT),
        zeros(coordinates, POOL, dtype=np.float32),
        zeros(POOL, dtype=np.int64),
        zeros(POOL, gammas + 1, dtype=np.int64),
    )


@compiled
def project(witnesses: Witnesses, x: Vector, label: int, margins: Floats) -> None:
    """Write each witness's y⟨w, x⟩."""
    first = last = splat(0.0)  # They overlap.
    for k in range(len(x.values)):
        at, value = x.coordinates[k] * POOL, splat(label * x.values[k])
        first = fma(load(witnesses.frozen, at), value, first)
        last = fma(load(witnesses.frozen, at + POOL - LANES), value, last)
    store(margins, 0, first)
    store(margins, POOL - LANES, last)


@compiled
def observe(witnesses: Witnesses, gammas: Floats, x: Vector, label: int, margins: Floats) -> None:
    """Put y⟨w, x⟩ in each frozen witness's histogram."""
    project(witnesses, x, label, margins)
    per_step = 1.0 / gammas[0]
    for w in range(POOL):
        if witnesses.frozen_at[w]:
            # The γ are evenly spaced, so this is the bin or the one before; comparing makes it exact.
            position = margins[w] * per_step - 0.5
            j = int(min(position, len(gammas) - 1)) if position > 0.0 else 0
            witnesses.histograms[w, j + (margins[w] > gammas[j])] += 1


@compiled
def train(witnesses: Witnesses, x: Vector, label: int, coordinates: int) -> None:
    """A gradient step on the hinge loss."""
    training, weights = witnesses.training, witnesses.weights
    training.rounds += 1
    score = 0.0
    for k in range(len(x.values)):
        score += weights[x.coordinates[k]].current * x.values[k]
    if label * score < 1.0:
        step = label * _RADIUS / math.sqrt(training.rounds)
        for k in range(len(x.values)):
            weights[x.coordinates[k]].current += step * x.values[k]
    # A sweep reads every coordinate, so sparse records share one.
    training.rounds_since_sweep += 1
    training.work_since_sweep += 8 + 2 * len(x.values)
    if training.work_since_sweep >= coordinates:
        _project_and_average(witnesses, coordinates)
        training.rounds_since_sweep = training.work_since_sweep = 0


@compiled
def _project_and_average(witnesses: Witnesses, coordinates: int) -> None:
    training, weights = witnesses.training, witnesses.weights
    squared_norm = 0.0
    for c in range(coordinates):
        squared_norm += weights[c].current ** 2
    shrink = _RADIUS / max(math.sqrt(squared_norm), _RADIUS)
    share = min(4.0 * training.rounds_since_sweep / (training.rounds + 3), 1.0)
    for c in range(coordinates):
        weight = weights[c]
        # The weight of a name that never returns would shrink into the slow, subnormal numbers.
        weight.current = weight.current * shrink if abs(weight.current) > 1e-100 else 0.0
        weight.average += share * (weight.current - weight.average)


def next_freeze(rounds: int) -> int:
    """A witness is frozen at rounds 32, 64, 128, …"""
    return max(_FIRST_FREEZE, 1 << rounds.bit_length())


def freeze(witnesses: Witnesses, gammas: Floats, rounds: int) -> int:
    """Add the averaged model to the pool, normalised. Returns its place."""
    w = witnesses.weights["average"].copy()
    if np.count_nonzero(w) > MAX_WEIGHTS:
        w[np.argsort(np.abs(w), kind="stable")[:-MAX_WEIGHTS]] = 0.0
    norm = math.sqrt(math.fsum((w[w != 0] ** 2).tolist()))
    place = _least_promising(witnesses, gammas)
    # Rounding to float32 must not carry it out of the ball.
    witnesses.frozen[:, place] = w * ((1 - 2.0**-23) / norm) if norm > 1e-100 else 0.0
    witnesses.frozen_at[place] = rounds
    witnesses.histograms[place] = 0
    return place


def _least_promising(witnesses: Witnesses, gammas: Floats) -> int:
    """An empty place, or that of the worst in the older half: the younger have yet to repay their start."""
    by_age = np.argsort(witnesses.frozen_at, kind="stable")
    if witnesses.frozen_at[by_age[0]] == 0:
        return int(by_age[0])
    older = by_age[: POOL // 2]
    errors = margin_errors(witnesses)[older]
    # At α = 1/γ the noise term is about L/γ.
    return int(older[(errors / gammas).min(axis=1).argmax()])


def margin_errors(witnesses: Witnesses) -> Ints:
    """By witness and γ, the rounds with y⟨w, x⟩ ≤ γ, and all those before w was frozen."""
    return witnesses.frozen_at[:, None] + witnesses.histograms[:, :-1].cumsum(axis=1)


def fewest_errors(witnesses: Witnesses) -> tuple[Ints, Ints]:
    """For each γ, the best frozen witness and its margin errors."""
    frozen = np.flatnonzero(witnesses.frozen_at)
    errors = margin_errors(witnesses)[frozen]
    return frozen[errors.argmin(axis=0)], errors.min(axis=0)


def least_bound(witnesses: Witnesses, rounds: int) -> Choice:
    """Minimise Theorem 10's bound over the pool, γ and α."""
    best, errors = fewest_errors(witnesses)

    def bound(alpha: Floats, log_b: Floats, count: Any) -> Floats:
        return np.add(*terms(alpha, math.log(2) + log_b, count / rounds, rounds))

    coarse = bound(_ALPHAS, _log_B_table(), errors[:, None])
    near = np.argsort(coarse.min(axis=1), kind="stable")[:8]
    ratio = _ALPHAS[1] / _ALPHAS[0]
    alphas = np.maximum(
        _ALPHAS[coarse[near].argmin(axis=1), None] * ratio ** np.linspace(-1, 1, 33), LEAST_ALPHA
    )
    log_bs = log_B(GAMMAS[near, None], alphas)
    row, column = divmod(int(bound(alphas, log_bs, errors[near, None]).argmin()), alphas.shape[1])
    j = near[row]
    return Choice(
        int(best[j]), float(GAMMAS[j]), float(alphas[row, column]), float(log_bs[row, column]), int(errors[j])
    )


@cache
def _log_B_table() -> Floats:
    return log_B(GAMMAS[:, None], _ALPHAS)
