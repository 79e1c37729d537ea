"""pandas, Polars and Arrow tables, and numpy and SciPy matrices, to records and back."""

from collections.abc import Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from river.utils import dataframe
from scipy import sparse

from mistakebound.encoding.encoder import LONGEST_RUN, Block, Table
from mistakebound.numerics.arrays import Floats


class Input:
    """The rows of an X. A matrix's columns are named 0, 1, …"""

    def __init__(self, X: Any) -> None:
        self._frame = nw.from_native(X, eager_only=True, pass_through=True)
        self._columns: dict[str, list[Any]] = {}
        self._matrix = None
        self.sparse_names: list[str] = []  # Where a zero stands for a word or a count that is absent.
        if not isinstance(self._frame, nw.DataFrame):
            self._frame = None
        if sparse.issparse(X):
            self._matrix, self.sparse_names = sparse.csr_array(X), list(map(str, range(X.shape[1])))
        elif (
            hasattr(X, "sparse") and len(X.columns) and not any(kind.subtype.kind == "b" for kind in X.dtypes)
        ):
            self._matrix, self.sparse_names = X.sparse.to_coo().tocsr(), list(map(str, X.columns))
        elif self._frame is not None:
            self._columns = {
                str(name): self._frame.get_column(name).to_list() for name in self._frame.columns
            }
        else:
            X = X if isinstance(X, np.ndarray) else np.array(X, object)
            if X.ndim != 2:
                raise ValueError(
                    f"X must be a table, or a matrix with a row an example, not of shape {X.shape}"
                )
            self._columns = dict(zip(map(str, range(X.shape[1])), X.T.tolist(), strict=True))
        self.size = X.shape[0]

    def declared_categories(self) -> dict[str, set[Any]]:
        """The values of each column whose type says that they are categories."""
        schema = {} if self._frame is None or not self._columns else self._frame.schema
        return {
            str(name): set(self._columns[str(name)])
            for name in schema
            if schema[name] in (nw.Categorical, nw.Enum)
        }

    def blocks(self) -> Iterator[Block]:
        for start in range(0, self.size, LONGEST_RUN):
            rows = range(start, min(start + LONGEST_RUN, self.size))
            yield (
                self._table(rows)
                if self._matrix is None
                else [self._sparse_row(self._matrix, i) for i in rows]
            )

    def records(self) -> Iterator[Any]:
        for block in self.blocks():
            yield from block.records() if isinstance(block, Table) else block

    def _table(self, rows: range) -> Table:
        columns = {name: cells[rows.start : rows.stop] for name, cells in self._columns.items()}
        return Table(
            len(rows),
            dict(columns),
            lambda: ({name: cells[i] for name, cells in self._columns.items()} for i in rows),
        )

    def _sparse_row(self, matrix: Any, i: int) -> dict[str, Any]:
        span = slice(*matrix.indptr[i : i + 2])
        cells = zip(matrix.indices[span].tolist(), matrix.data[span].tolist(), strict=True)
        return {self.sparse_names[column]: value for column, value in cells if value}

    def series(self, values: list[Any]) -> Any:
        """Of the same library as X."""
        return (
            np.array(values)
            if self._frame is None
            else dataframe.to_native_series(values, name=None, like=self._frame)
        )

    def frame(self, columns: dict[Any, Floats]) -> Any:
        if self._frame is None:
            return np.array(list(columns.values())).reshape(len(columns), self.size).T
        return dataframe.to_native_frame(columns, like=self._frame)


def column(values: Any, name: str, size: int) -> list[Any]:
    """From a series, a table of one column, an array or a list."""
    values = nw.from_native(values, eager_only=True, allow_series=True, pass_through=True)
    if len(shape := getattr(values, "shape", ())) > 1:
        if shape[1:] != (1,):
            raise ValueError(f"{name} must have one column, not the shape {shape}")
        values = values.get_column(values.columns[0]) if isinstance(values, nw.DataFrame) else values[:, 0]
    listed = values.to_list() if isinstance(values, nw.Series) else values.tolist() if shape else list(values)
    if len(listed) != size:
        raise ValueError(
            f"X has {size} rows, but {name} has {len(listed)} {'labels' if name == 'y' else 'weights'}"
        )
    return listed
