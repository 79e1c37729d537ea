"""The kernels. Each is a function of ⟨x, x'⟩ and the two squared norms."""

import math
from typing import NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import compiled

THEOREM10, DESIGNED, RBF = range(3)  # In the order of config.KERNELS.
Bx = 2.0  # K(x, x) ≤ Bx in the unit ball.


class Kernel(NamedTuple):
    kind: int
    coefficients: Floats  # Theorem 3's |βⱼ|, for the odd powers.
    norm1: float


def polynomial_kernel(coefficients: Floats) -> Kernel:
    magnitudes = np.abs(coefficients)
    return Kernel(DESIGNED, magnitudes, math.fsum(magnitudes))


@compiled
def equation5(inner: float) -> float:
    return 1.0 / (1.0 - 0.5 * inner)


@compiled
def odd_polynomial(coefficients: Floats, inner: float) -> float:
    value = 0.0
    for j in range(len(coefficients) - 1, -1, -1):
        value = value * inner * inner + coefficients[j]
    return value * inner


@compiled
def evaluate(kernel: Kernel, inner: float, squared_norm: float, other_squared_norm: float) -> float:
    if kernel.kind == DESIGNED:
        # Scaling a kernel changes no mistake of the Perceptron, and lets all three share their constants.
        return Bx / kernel.norm1 * odd_polynomial(kernel.coefficients, inner)
    if kernel.kind == RBF:
        return equation5(math.exp(-max(squared_norm + other_squared_norm - 2.0 * inner, 0.0)))
    return equation5(inner)


@compiled
def apply(kernel: Kernel, row: Floats, size: int, squared_norm: float, squared_norms: Floats) -> None:
    """Turn a row of inner products into a kernel row."""
    if kernel.kind == THEOREM10:  # A loop of its own vectorises.
        for i in range(size):
            row[i] = equation5(row[i])
    else:
        for i in range(size):
            row[i] = evaluate(kernel, row[i], squared_norm, squared_norms[i])
