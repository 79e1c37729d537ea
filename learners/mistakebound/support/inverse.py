"""What projection needs: Q = (G + λI)⁻¹, with G the Gram matrix of the support points.

The idea is that of Orabona, Keshet and Caputo's Projectron, and of Csató and Opper's sparse Gaussian
processes. Give each example a private coordinate of size √λ, and every eviction is an orthogonal projection.
"""

import math
from typing import NamedTuple

from mistakebound.kernels import Kernel
from mistakebound.numerics import symmetric, vectors
from mistakebound.numerics.arrays import Floats, zeros
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.symmetric import Symmetric, new_symmetric
from mistakebound.support import gram
from mistakebound.support.points import Points

LAMBDA = 1e-6


class Inverse(NamedTuple):
    Q: Symmetric
    diagonal: Floats  # Q's, kept beside it, as every eviction reads all of it.


def new_inverse(capacity: int) -> Inverse:
    return Inverse(new_symmetric(capacity), zeros(capacity))


@compiled
def residual(inverse: Inverse, row: Floats, self_kernel: float, size: int, e: Floats) -> float:
    """Write e = Q k, the coefficients of x's projection, and return r, the squared distance to it."""
    symmetric.multiply(inverse.Q, row, size, e)
    return max(self_kernel + LAMBDA - vectors.dot(row, e, size), LAMBDA)


@compiled
def add_outer(inverse: Inverse, weight: float, u: Floats, size: int) -> None:
    symmetric.add_outer(inverse.Q, weight, u, size)
    for i in range(size):
        inverse.diagonal[i] += weight * u[i] * u[i]


@compiled
def drop(inverse: Inverse, i: int, size: int, u: Floats) -> float:
    """Take point i out of Q. Write u = Q[i] / Qᵢᵢ, and return Qᵢᵢ."""
    symmetric.read_row(inverse.Q, i, size, u)
    Qii = u[i]
    vectors.assign(u, 1.0 / Qii, u)
    add_outer(inverse, -Qii, u, size)
    symmetric.remove(inverse.Q, i, size - 1)
    vectors.remove(inverse.diagonal, i, size - 1)
    return Qii


@compiled
def rebuild(inverse: Inverse, support: Points, kernel: Kernel, factors: Floats) -> None:
    """Clear Q of its rounding: with G + λI = L Lᵀ and W = L⁻¹, Q = Wᵀ W."""
    never_inline()
    L, W = factors[0], factors[1]
    symmetric.clear(inverse.Q)
    vectors.clear(inverse.diagonal)
    gram.write_rows(support, 0, support, kernel, W)
    for i in range(support.counts.points):
        row = W[i]
        vectors.clear(L[i])
        for j in range(i):
            L[i, j] = (row[j] - vectors.dot(L[i], L[j], j)) / L[j, j]
        L[i, i] = math.sqrt(max(row[i] + LAMBDA - vectors.dot(L[i], L[i], i), LAMBDA))
        vectors.clear(W[i])
        W[i, i] = 1.0 / L[i, i]
        for j in range(i):
            vectors.add_scaled(W[i], -L[i, j] / L[i, i], W[j], j + 1)
        add_outer(inverse, 1.0, W[i], i + 1)
