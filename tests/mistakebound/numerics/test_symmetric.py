import numba
import numpy as np
import pytest

from mistakebound.numerics import symmetric
from mistakebound.numerics.arrays import zeros


@numba.njit
def step(matrix, size, weight, u, gone, product, row):
    symmetric.add_outer(matrix, weight, u, size)
    if gone >= 0:
        symmetric.remove(matrix, gone, size - 1)
        size -= 1
    u[size:] = 0
    symmetric.multiply(matrix, u, size, product)
    symmetric.read_row(matrix, size // 2, size, row)


@pytest.mark.parametrize("capacity", [8, 24, 328, 2048])  # The larger, the more products wait.
def test_tiles_and_delayed_products_equal_a_plain_matrix(capacity):
    rng = np.random.default_rng(capacity)
    matrix, plain = symmetric.new_symmetric(capacity), np.zeros((1, 1))
    product, row = zeros(capacity), zeros(capacity)
    for _ in range(400):
        plain = np.pad(plain, (0, int(len(plain) < capacity and rng.random() < 0.6)))
        size, weight, u = len(plain), rng.normal(), zeros(capacity)
        u[:size] = rng.normal(size=size)
        gone = int(rng.integers(size)) if size > 1 and rng.random() < 0.45 else -1
        plain += weight * np.outer(u[:size], u[:size])
        if gone >= 0:
            order = [size - 1 if i == gone else i for i in range(size - 1)]
            plain = plain[np.ix_(order, order)]
        step(matrix, size, weight, u, gone, product, row)
        spare = 0, capacity - len(plain)
        np.testing.assert_allclose(product, np.pad(plain @ u[: len(plain)], spare), atol=1e-9)
        np.testing.assert_allclose(row, np.pad(plain[len(plain) // 2], spare), atol=1e-9)
