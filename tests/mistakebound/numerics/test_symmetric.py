import numba
import numpy as np
import pytest

from mistakebound.numerics import symmetric
from mistakebound.numerics.arrays import zeros

CAPACITY = 24


@numba.njit
def step(matrix, size, weight, u, gone, product, row):
    symmetric.add_outer(matrix, weight, u, size)
    if gone >= 0:
        symmetric.remove(matrix, gone, size - 1)
        size -= 1
    u[size:] = 0
    symmetric.multiply(matrix, u, size, product)
    symmetric.read_row(matrix, size // 2, size, row)


@pytest.mark.parametrize("seed", range(3))
def test_tiles_and_delayed_products_equal_a_plain_matrix(seed):
    rng = np.random.default_rng(seed)
    matrix, plain = symmetric.new_symmetric(CAPACITY), np.zeros((1, 1))
    product, row = zeros(CAPACITY), zeros(CAPACITY)
    for _ in range(400):
        plain = np.pad(plain, (0, int(len(plain) < CAPACITY and rng.random() < 0.6)))
        size, weight, u = len(plain), rng.normal(), zeros(CAPACITY)
        u[:size] = rng.normal(size=size)
        gone = int(rng.integers(size)) if size > 1 and rng.random() < 0.45 else -1
        plain += weight * np.outer(u[:size], u[:size])
        if gone >= 0:
            order = [size - 1 if i == gone else i for i in range(size - 1)]
            plain = plain[np.ix_(order, order)]
        step(matrix, size, weight, u, gone, product, row)
        padded = np.pad(plain, (0, CAPACITY - len(plain)))
        np.testing.assert_allclose(product, padded @ u, atol=1e-9)
        np.testing.assert_allclose(row, padded[len(plain) // 2], atol=1e-9)
