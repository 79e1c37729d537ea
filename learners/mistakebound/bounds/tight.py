"""Theorem 10 under any budget. The proof is in docs/internals/bounds.md, whose letters these are.

A polynomial p turns a witness w into the comparator v(x) = p(⟨w, x⟩). The accounts are kept for each odd
power of ⟨w, x⟩, which serves every p, so the choice among them waits for the report.
"""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mistakebound.bounds.witnesses import POOL, Witnesses
from mistakebound.numerics.arrays import Floats, Ints, zeros
from mistakebound.numerics.compiler import compiled

TABLE = Path(__file__).with_name("polynomials.json")
TERMS = 16
_POWERS = 2 * np.arange(TERMS) + 1


class Sums(NamedTuple):
    """By witness."""

    powers: Floats  # D for each z^(2j−1), with z = ⟨w, x⟩, but for what is booked on the support points.
    unsummed: Ints  # The witness's histogram at t₀. Zero, unless it was frozen before these sums were kept.


class Polynomials(NamedTuple):
    gammas: Floats
    alphas: Floats
    betas: Floats
    B: Floats


class Accounts(NamedTuple):
    """What the Perceptron's own books say of its life."""

    lost: Floats  # Σ ⟨δ, z^(2j−1)⟩ over the evictions since t₀, less ⟨f, z^(2j−1)⟩ at t₀. By witness.
    lost_norm: float  # At least ‖Σ δ‖, over all evictions.
    b: float
    X: float  # ‖f‖² ≤ bM + X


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
def book(sums: Sums, z: Floats, coefficient: float) -> None:
    """Evictions have taken so much of K(x, ·), and x is not in the support set. `z` has each ⟨w, x⟩."""
    for w in range(POOL):
        if abs(z[w]) > 1e-9:  # Subnormal numbers are slow.
            power, square = coefficient * z[w], z[w] * z[w]
            for j in range(TERMS):
                sums.powers[w, j] += power
                power *= square


def powers_of(coefficients: Floats, z: Floats) -> Floats:
    """Σᵢ cᵢ zᵢ^(2j−1) by witness and j, where z[i, w] is ⟨w, sᵢ⟩."""
    found, power, square = np.empty((POOL, TERMS)), z, z * z
    for j in range(TERMS):
        found[:, j], power = coefficients[: len(z)] @ power, power * square
    return found


def U(C: Floats, B: Floats, b: float, X: float) -> Floats:
    return C + np.sqrt(B * (b * C + X)) + b * B


def D(booked: Floats, capped: Floats) -> Floats:
    return np.maximum(np.concatenate([booked, capped]), 0.0)


def least_bound(
    pool: Witnesses, gammas: Floats, unsummed: Ints, table: Polynomials, books: Accounts
) -> Bound:
    """Over the witnesses, the table, and the two accounts of D. The cap covers unsummed rounds too."""
    frozen = np.flatnonzero(pool.frozen_at)
    both, left_out = np.tile(frozen, 2), np.concatenate([unsummed[frozen], 0 * unsummed[frozen]])
    t0 = (pool.frozen_at[both] + left_out.sum(axis=1))[:, None]
    E = t0 + (pool.histograms[both] - left_out).cumsum(axis=1)[:, np.searchsorted(gammas, table.gammas)]
    H = (1 + table.alphas) * E
    booked = books.lost[frozen] @ table.betas.T - table.alphas * t0[: len(frozen)]
    lost = D(booked, np.broadcast_to(books.lost_norm * np.sqrt(table.B), booked.shape))
    without, whole = U(H, table.B, books.b, 0.0), U(H + lost, table.B, books.b, books.X)
    w, p = best = divmod(int(whole.argmin()), len(table.B))
    return Bound(
        float(H[best]),
        float(without[best] - H[best]),
        float(whole[best] - without[best]),
        int(both[w]),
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
    betas = np.array([_padded(entry["polynomial"]) for entry in entries])
    gammas, alphas = (np.array([entry[key] for entry in entries]) for key in ("gamma", "alpha"))
    return Polynomials(gammas, alphas, betas, betas**2 @ 2.0**_POWERS)


def designed(gamma: float, alpha: float, beta: list[float]) -> Polynomials:
    """The one row of the kernel (2 / ‖β‖₁) Σ |βⱼ| ⟨x, x'⟩^(2j−1), in whose space ‖v‖² ≤ ‖β‖₁² / 2."""
    betas = np.array([_padded(beta)])
    return Polynomials(np.array([gamma]), np.array([alpha]), betas, abs(betas).sum(axis=1) ** 2 / 2)


def _padded(beta: list[float]) -> list[float]:
    return beta + [0.0] * (TERMS - len(beta))
