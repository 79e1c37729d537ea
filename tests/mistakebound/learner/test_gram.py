import numpy as np
import pytest

from mistakebound.kernels import THEOREM10, Kernel
from mistakebound.numerics.arrays import zeros
from mistakebound.support import gram, points
from tests.support import reference

CAPACITY, WIDTH = 48, 30


def held(X, dense):
    owners, coordinates = X.nonzero()
    starts = np.searchsorted(owners, np.arange(len(X) + 1))
    found = points.new_points(CAPACITY, WIDTH, dense, X.size)
    points.unpack(points.Packed(starts, coordinates.astype(np.int32), X[X != 0], (X * X).sum(axis=1)), found)
    return found


@pytest.mark.parametrize("dense", [1, 11, WIDTH])
def test_dense_and_listed_coordinates_give_what_plain_matrices_do(dense):
    rng = np.random.default_rng(dense)
    A, B = (rng.uniform(-0.18, 0.18, (n, WIDTH)) * (rng.random((n, WIDTH)) < 0.4) for n in (37, 21))
    functions, w = zeros(2, CAPACITY), rng.normal(size=WIDTH) * (rng.random(WIDTH) < 0.7)
    functions[:, : len(B)] = rng.normal(size=(2, len(B)))
    found = gram.values(held(A, dense), held(B, dense), Kernel(THEOREM10, np.zeros(0), 1.0), functions)
    np.testing.assert_allclose(found[:, : len(A)], functions[:, : len(B)] @ reference.equation5(B, A))
    assert not found[:, len(A) :].any()
    np.testing.assert_allclose(points.inner_products(held(A, dense), w), A @ w)
