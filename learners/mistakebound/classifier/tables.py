"""pandas, Polars and Arrow tables, and numpy and SciPy matrices, to records and back."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from river.utils import dataframe
from scipy import sparse

from mistakebound.classifier import plain
from mistakebound.encoding.encoder import LONGEST_RUN, Block, Table
from mistakebound.numerics.arrays import Floats
from mistakebound.rejection import Rejection, quoted


class Input:
    """The rows of an X. A matrix's columns are named 0, 1, …, and a series of strings is one column."""

    def __init__(self, X: Any) -> None:
        self._frame = nw.from_native(X, eager_only=True, allow_series=True, pass_through=True)
        if isinstance(self._frame, nw.Series) and self._frame.dtype == nw.String:
            self._frame = self._frame.alias(plain.TEXT).to_frame()
        self._index = _index_of(X)
        self._columns: dict[str, list[Any]] = {}
        self._matrix = None
        self._matrix_names: list[str] = []
        self._keeps_zeros = False
        if not isinstance(self._frame, nw.DataFrame):
            self._frame = None
        if sparse.issparse(X):
            self._matrix, self._matrix_names = sparse.csr_array(X), list(map(str, range(X.shape[1])))
        elif (gap := _gap_of(X)) is not None:
            self._matrix, self._matrix_names, self._keeps_zeros = (
                _stored_cells(X),
                list(map(str, X.columns)),
                gap != 0,
            )
        elif self._frame is not None:
            self._columns = {
                str(name): plain.cells(self._frame.get_column(name).to_list()) for name in self._frame.columns
            }
        else:
            X = X if isinstance(X, np.ndarray) else np.array(X, object)
            texts = X.ndim == 1 and all(isinstance(each, str) for each in X)
            if X.ndim != 2 and not (texts and len(X)):
                raise ValueError(
                    f"X must be a table, or a matrix with a row an example, not of shape {X.shape}"
                )
            self._columns = (
                {plain.TEXT: X.tolist()}
                if texts
                else {str(i): plain.cells(cells) for i, cells in enumerate(X.T.tolist())}
            )
        self.size = X.shape[0]

    @property
    def sparse_names(self) -> list[str]:
        """Where a zero stands for a word or a count that is absent."""
        return [] if self._keeps_zeros else self._matrix_names

    def beside(self, values: Any, name: str) -> list[Any]:
        """A value for each row. Another order is refused, since either index may have been reset."""
        listed, own, other = _column(values, name, self.size), self._index, _index_of(values)
        if not (own is None or other is None or own.equals(other)) and set(own) == set(other):
            raise ValueError(
                f"{name} has the index of X in another order; pass {name}.loc[X.index] to pair by index, "
                f"or {name}.to_numpy() to pair by position"
            )
        return listed

    def each(self, read: Callable[[Any], Any], values: Iterable[Any]) -> list[Any]:
        """A rejection names its row."""
        found = []
        try:
            for value in values:
                found.append(read(value))
        except Rejection as rejection:
            raise self.in_row(len(found), rejection) from None
        return found

    def in_row(self, position: int, rejection: Rejection) -> Rejection:
        label = position if self._index is None else self._index[position : position + 1].tolist()[0]
        row = f"row {position}" + (f", with the index {quoted(label)}" if label != position else "")
        return Rejection(rejection.reason, f"{row}: {rejection.cause}", rejection.mend)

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
        return {self._matrix_names[column]: value for column, value in cells if value or self._keeps_zeros}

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


def _index_of(table: Any) -> Any:
    """Only pandas has one."""
    return table.index if hasattr(table, "iloc") else None


def _gap_of(X: Any) -> float | None:
    """0 or NaN, if X is a sparse frame of numbers that leaves out just that."""
    if not (hasattr(X, "columns") and hasattr(X, "sparse")) or any(
        kind.subtype.kind not in "iuf" for kind in X.dtypes
    ):
        return None
    gaps = np.unique(np.array([kind.fill_value for kind in X.dtypes], float))
    return float(gaps[0]) if len(gaps) == 1 and not abs(gaps[0]) > 0 else None


def _stored_cells(X: Any) -> Any:
    columns = [column.array for _, column in X.items()]
    values = np.concatenate([each.sp_values for each in columns])
    rows = np.concatenate([each.sp_index.to_int_index().indices for each in columns])
    return sparse.csc_array(
        (values, rows, np.cumsum([0, *(each.npoints for each in columns)])), X.shape
    ).tocsr()


def _column(values: Any, name: str, size: int) -> list[Any]:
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
