"""Kernel values between a fixed set of points and any others, a block at a time."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from mistakebound import kernels
from mistakebound.numerics.arrays import Floats
from mistakebound.numerics.compiler import entry_point

_BLOCK_ROWS = 256
_DENSE_FROM = 0.1  # The share of values that are not 0 from which BLAS beats a sparse product.


class KernelColumns:
    def __init__(self, kernel: kernels.Kernel, points: csr_array) -> None:
        self._kernel = kernel
        self._squared_norms = _squared_norms(points)
        self._used = np.unique(points.indices)
        columns = points[:, self._used].T
        self._dense = columns.nnz >= _DENSE_FROM * columns.shape[0] * columns.shape[1]
        self._columns = columns.toarray() if self._dense else columns.tocsr()

    def matrix(self, vectors: csr_array) -> Floats:
        matrix = np.empty((vectors.shape[0], len(self._squared_norms)))
        for rows, block in self._blocks(vectors):
            matrix[rows] = block
        return matrix

    def scores(self, vectors: csr_array, a: Floats) -> Floats:
        """Σ aᵢ K(sᵢ, x) for each vector x."""
        scores = np.empty(vectors.shape[0])
        for rows, block in self._blocks(vectors):
            scores[rows] = block @ a
        return scores

    def _blocks(self, vectors: csr_array) -> Iterator[tuple[slice, Floats]]:
        for start in range(0, vectors.shape[0], _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            shared = vectors[rows][:, self._used]
            block = shared.toarray() @ self._columns if self._dense else (shared @ self._columns).toarray()
            _apply(self._kernel, block, _squared_norms(vectors[rows]), self._squared_norms)
            yield rows, block


def _squared_norms(vectors: csr_array) -> Floats:
    return np.asarray(vectors.power(2).sum(axis=1), dtype=float)


@entry_point
def _apply(kernel: kernels.Kernel, block: Floats, row_norms: Floats, column_norms: Floats) -> None:
    for i in range(len(block)):
        kernels.apply(kernel, block[i], len(column_norms), row_norms[i], column_norms)
