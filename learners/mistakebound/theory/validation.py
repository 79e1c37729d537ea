"""The estimator's edge: arrays as users pass them, checked and turned into rows.

scikit-learn is not required. Where it is installed, its own exceptions are raised, since callers catch those.
Several messages are worded as its estimator checks ask.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from mistakebound.encoding.examples import UNLABELLED, Rows
from mistakebound.encoding.rows import BALL_TOLERANCE


def sklearn_exception(name: str, otherwise: type[Exception]) -> Any:
    try:
        from sklearn import exceptions
    except ImportError:
        return otherwise
    return getattr(exceptions, name)


def as_matrix(X: Any) -> Any:
    """A sparse or dense matrix of floats, with no infinity."""
    X = X if sparse.issparse(X) else np.asarray(X)
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported.")
    if X.ndim != 2:
        raise ValueError(f"X must have 2 dimensions, not {X.ndim}. Reshape your data to one example a row.")
    for length, name in zip(X.shape, ("sample", "feature"), strict=True):
        if length == 0:
            raise ValueError(f"X has 0 {name}(s) (shape={X.shape}) while a minimum of 1 is required.")
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=float, copy=True)
        X.sum_duplicates()
    else:
        X = X.astype(float, copy=False)
    if np.isinf(X.data if sparse.issparse(X) else X).any():
        raise ValueError("X contains infinity. Use NaN for a missing value.")
    return X


def as_rows(X: Any, standard: bool) -> Rows:
    """A column is a field. NaN is missing, and so is an entry that a sparse matrix leaves out."""
    if sparse.issparse(X):
        present = ~np.isnan(X.data)
        (examples, columns), values = (at[present] for at in X.tocoo().coords), X.data[present]
    else:
        examples, columns = np.nonzero(~np.isnan(X))
        values = X[examples, columns]
    if not standard:
        with np.errstate(over="ignore"):
            outside = np.flatnonzero(np.bincount(examples, values**2) > 1 + BALL_TOLERANCE)
        if len(outside):
            raise ValueError(
                f"Row {outside[0]} of X is outside the unit ball. Shrink it, or use scale='standard'."
            )
    # The vocabulary takes keys to be well mixed.
    keys = (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    starts = np.searchsorted(examples, np.arange(X.shape[0] + 1))
    return Rows(starts, keys, values, np.full(X.shape[0], UNLABELLED, np.int32), np.ones(X.shape[0]))


def as_labels(y: Any, examples: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    y = np.asarray(y)
    if y.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warnings.warn(message, sklearn_exception("DataConversionWarning", UserWarning), stacklevel=3)
        y = y.ravel()
    if y.shape != (examples,):
        raise ValueError(f"y must have one label for each of X's {examples} rows, not the shape {y.shape}.")
    if y.dtype.kind == "f" and not (np.isfinite(y) & (y == np.round(y))).all():
        raise ValueError("Unknown label type: y holds NaN, infinity or continuous values, not classes.")
    return y


def two_classes(y: NDArray[Any]) -> NDArray[Any]:
    classes = np.unique(y)
    if len(classes) > 2:
        raise ValueError(f"Only binary classification is supported, and y has {len(classes)} classes.")
    if len(classes) < 2:
        raise ValueError("y has only one class. It needs two.")
    return classes


def column_names(X: Any) -> NDArray[np.object_] | None:
    names = list(getattr(X, "columns", []))
    return np.array(names, dtype=object) if names and all(isinstance(name, str) for name in names) else None
