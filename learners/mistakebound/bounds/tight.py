"""Theorem 10 under the budget, with the least B. The proof is in docs/bounds.md, whose letters these are.

A polynomial p turns a witness w into the comparator v(x) = p(⟨w, x⟩). The sums of y⟨w, x⟩^(2j−1) over the
mistakes serve every p, so the choice among them waits for the report.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mistakebound.bounds.witnesses import GAMMAS, POOL, Witnesses
from mistakebound.numerics.arrays import Floats, Ints, zeros
from mistakebound.numerics.compiler import compiled

TABLE = Path(__file__).with_name("polynomials.json")
TERMS = 12
_POWERS = 2 * np.arange(TERMS) + 1


class Sums(NamedTuple):
    """By witness."""

    powers: Floats  # Σ y z^(2j−1) over the mistakes since t₀, with z = ⟨w, x⟩.
    unsummed: Ints  # The witness's histogram at t₀. Zero, unless it was frozen before these sums were kept.


class Polynomials(NamedTuple):
    gammas: Floats
    alphas: Floats
    betas: Floats
    B: Floats


class Bound(NamedTuple):
    """The terms are in mistakes."""

    noise: float
    learning: float
    budget: float
    witness: int
    t0: int
    margin_errors: int
    gamma: float
    alpha: float
    B: float
    polynomial: list[float]


def new_sums(gammas: int) -> Sums:
    return Sums(zeros(POOL, TERMS), zeros(POOL, gammas + 1, dtype=np.int64))


@compiled
def observe_mistake(sums: Sums, margins: Floats) -> None:
    """`margins` has each witness's y⟨w, x⟩. The powers are odd, so y goes inside them."""
    for w in range(POOL):
        power = margins[w] if abs(margins[w]) > 1e-12 else 0.0  # Subnormal numbers are slow.
        square = power * power
        for j in range(TERMS):
            sums.powers[w, j] += power
            power *= square


def restart(sums: Sums, witness: int) -> None:
    sums.powers[witness] = sums.unsummed[witness] = 0


def U(C: Floats, B: Floats, b: float, squared_norm: float) -> Floats:
    """The proof needs ‖f‖² ≤ bM. Should rounding or a change of budget break that, the norm itself serves."""
    return C + np.maximum(np.sqrt(b * B * C) + b * B, np.sqrt(B * squared_norm))


def D(on_mistakes: Floats, on_support: Floats, alpha_t0: Floats) -> Floats:
    return np.maximum(on_mistakes - on_support - alpha_t0, 0.0)


def least_bound(pool: Witnesses, sums: Sums, a: Floats, z: Floats, b: float, squared_norm: float) -> Bound:
    """Over the witnesses and the table. z[i, w] is ⟨w, sᵢ⟩, and `squared_norm` is at least ‖f‖²."""
    table, frozen = polynomials(), np.flatnonzero(pool.frozen_at)
    t0 = (pool.frozen_at + sums.unsummed.sum(axis=1))[frozen, None]
    bins = np.searchsorted(GAMMAS, table.gammas)
    E = t0 + (pool.histograms - sums.unsummed)[frozen].cumsum(axis=1)[:, bins]
    H, power, on_support = (1 + table.alphas) * E, z[:, frozen], np.empty((len(frozen), TERMS))
    square = power * power
    for j in range(TERMS):
        on_support[:, j], power = a @ power, power * square
    lost = D(sums.powers[frozen] @ table.betas.T, on_support @ table.betas.T, table.alphas * t0)
    without, whole = U(H, table.B, b, 0.0), U(H + lost, table.B, b, squared_norm)
    w, p = best = divmod(int(whole.argmin()), len(table.B))
    return Bound(
        float(H[best]),
        float(without[best] - H[best]),
        float(whole[best] - without[best]),
        int(frozen[w]),
        int(t0[w, 0]),
        int(E[best]),
        float(table.gammas[p]),
        float(table.alphas[p]),
        float(table.B[p]),
        np.trim_zeros(table.betas[p], "b").tolist(),
    )


@cache
def polynomials() -> Polynomials:
    """Each meets Equation 9 at its γ and α, as a test proves. `tools/polynomials.py` writes them."""
    entries = json.loads(TABLE.read_text())
    betas = np.array([entry["polynomial"] + [0.0] * (TERMS - len(entry["polynomial"])) for entry in entries])
    gammas, alphas = (np.array([entry[key] for entry in entries]) for key in ("gamma", "alpha"))
    return Polynomials(gammas, alphas, betas, betas**2 @ 2.0**_POWERS)
